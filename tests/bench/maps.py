"""Times the maps of five models: from Run to the map, and from a click on a box to its inside."""

from itertools import cycle
from pathlib import Path
from statistics import median

from tests.bench import measures

FILES = {"GPT-2": "gpt2", "ResNet-50": "resnet50", "U-Net": "unet", "ViT": "vit", "LSTM": "lstm"}
MODELS = {name: Path(__file__).with_name("models") / f"{x}.py" for name, x in FILES.items()}
BOXES = "[data-testid=model-map] button"
RUNS = 3


def map_times(browser, site, model):
    """Milliseconds to a page's first map, and the median to open each box for the first time."""
    with measures.visit(browser, site) as (learner, _):
        page, pauses, clicks = learner.go("playground.html").page, cycle(range(100, 117)), []
        learner.run("print(1)")
        learner.write_code(model.read_text())
        took = page.evaluate("timeRun()")["picture"]
        for _ in range(RUNS):
            learner.settle()
            for number in range(page.locator(BOXES).count()):
                page.wait_for_timeout(next(pauses))
                clicks.append(page.locator(BOXES).nth(number).evaluate("x => clickToRepaint(x)"))
                learner.settle().page.locator("#breadcrumb button").first.click()
                learner.settle()
            learner.press("Run")
    return took, median(clicks)
