"""What a learner and a teacher do most, in Firefox and in Safari's engine."""

import base64
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_lesson
from tensor_explorer.locations import LESSONS
from tests.browser.framing import course_page
from tests.browser.hosts import BLOCKING_POLICIES, WORKING_POLICY, Faulty, WithPolicy, serving
from tests.browser.test_later_visits import ANSWER, EMBED, OPEN
from tests.browser.test_screens import GEOMETRY

DROP = """const [name, content] = arguments, dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
# A download would open a dialog, so the file is taken from the link that offers it.
CATCH_DOWNLOADS = """const create = URL.createObjectURL;
URL.createObjectURL = (blob) => {
  const reader = new FileReader();
  reader.onload = () => (window.saved = reader.result.split(",")[1]);
  reader.readAsDataURL(blob);
  return create(blob);
};
HTMLAnchorElement.prototype.click = () => {};"""


@pytest.fixture(scope="module")
def base(site):
    """Under the policy that the manual gives, which shows that to work as well."""
    with serving(site, WithPolicy, policy=WORKING_POLICY) as address:
        yield address


def test_the_whole_lesson(driver, base):
    driver.open(base).reads("X[0, 1, 2, 1] = 16")
    driver.press("[value=NCHW]").reads("logical offset 11")
    driver.press("[data-step='1']").reads("Y[0, 2, 0, 0] = 2")
    driver.press("#reset").click_cell("26").reads("X[1, 0, 2, 2] = 26")
    driver.find(".aria-grids :focus").send_keys(Keys.ARROW_LEFT)
    driver.reads("X[1, 0, 2, 1] = 25")

    lesson = read_lesson(LESSONS / "image-batch.md")
    for step in lesson.steps:
        assert driver.text(".step.current h2") == step.title
        found = driver.script(f"const measure = {GEOMETRY} return measure()")
        assert found["heading"] == found["picture"] == found["readout"] == 1, step.id
        for exercise in (part for part in step.parts if part in lesson.exercises):
            form, shown = (
                f"[data-exercise={exercise.id}]",
                verdicts.question_for_page(make_question(exercise, 0)),
            )
            driver.find(f"{form} .answer").send_keys(shown["solution"], Keys.ENTER)
            assert driver.text(f"{form} .feedback:not(:empty) strong") == "Correct."
        if step.id == "program":
            assert driver.press(".current .run").text(".current .fresh").startswith("16\n11\n")
        if step is not lesson.steps[-1]:
            driver.press("[data-turn='1']")
    driver.reads("X[1, 0, 2, 2] = 26")


@pytest.mark.in_every_sample
def test_a_run_a_dropped_picture_and_an_export(driver, base):
    driver.open(base + "playground.html")
    assert "my own" not in driver.text("#examples")
    editor = driver.find(".cm-content")
    editor.send_keys(Keys.CONTROL, "a")
    editor.send_keys("x = torch.arange(6).view(2, 3).t().reshape(6); print(x)")
    assert driver.press(".run").text(".output") == "tensor([0, 3, 1, 4, 2, 5])"

    pixels, file = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8), io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    driver.script(DROP, "cat.png", base64.b64encode(file.getvalue()).decode())
    driver.reads(f"cat[10, 15, 1] = {pixels[10, 15, 1]}")

    def saved(kind):
        driver.script("window.saved = null")
        driver.press(f"[data-save={kind}]")
        return base64.b64decode(driver.wait(lambda _: driver.script("return window.saved")))

    driver.script(CATCH_DOWNLOADS)
    driver.press("#open-export")
    assert "import torch" in driver.find("#code-0").get_property("value")
    assert ElementTree.fromstring(saved("svg")).find(".//{*}image") is not None
    drawn = np.array(Image.open(io.BytesIO(saved("png"))).convert("RGB"))
    assert len(np.unique(drawn.reshape(-1, 3), axis=0)) > 500


def test_an_element_on_another_site(driver, base):
    body = f"""<script src="{base}tensor-explorer.js"></script>
      <script>addEventListener("tensor-select", ({{ detail }}) => (window.heard = detail))</script>
      <tensor-explorer settings="layout=NCHW; index=0, 1, 1, 2"></tensor-explorer>"""

    def hears(text):
        driver.wait(lambda _: text in driver.script("return window.heard?.selection ?? ''"), text)

    with course_page(body) as address:
        driver.browser.get(address)
        hears("Y[0, 1, 1, 2] = 16")
        frame = "return document.querySelector('tensor-explorer').shadowRoot.lastChild"
        driver.browser.switch_to.frame(driver.script(frame))
        driver.press("[data-step='1']")
        driver.browser.switch_to.default_content()
        hears("Y[0, 2, 0, 0] = 2")


def test_two_frames_share_a_python_and_one_outlives_the_other(driver, base):
    frame = f'<iframe src="{base}{EMBED}" width=700 height=400></iframe>'
    browser = driver.browser
    with course_page(frame) as address:
        browser.get(address)
        browser.switch_to.frame(0)
        driver.settle()
        browser.switch_to.default_content()
        driver.script("document.body.insertAdjacentHTML('beforeend', arguments[0])", frame)
        browser.switch_to.frame(1)
        driver.settle("svg").script("document.querySelector(`[data-step='1']`).click()")
        assert "= 29" in driver.settle("svg").text("[data-testid=selection]")
        # Only a frame with a Python of its own downloads one.
        fetched = "return performance.getEntriesByType('resource').map(({ name }) => name).join()"
        assert "/packages-" not in driver.script(fetched)
        browser.switch_to.default_content()
        driver.script("document.querySelector('iframe').remove()")
        browser.switch_to.frame(0)
        driver.script("document.querySelector(`[data-step='1']`).click()")
        driver.settle().reads("= 32")
        browser.switch_to.default_content()


def test_after_one_visit_it_works_without_its_server(driver, site):
    with serving(site, Faulty, faults={}) as address:
        driver.open(address).wait(
            lambda _: driver.script("return navigator.serviceWorker.controller?.state")
        )
    driver.open(address + "playground.html")
    assert driver.press(".run").text(".cards")


def test_a_second_visit_starts_from_the_kept_copy_and_answers_with_svg(driver, site):
    faults = {}
    with serving(site, Faulty, faults=faults) as address:
        driver.open(address + EMBED).reads(ANSWER)
        driver.browser.get("about:blank")
        faults[".bin"] = "missing"
        driver.open(address + EMBED, "svg").find("[data-step='1']").click()
        assert "Y[1, 2, 1, 0] = 29" in driver.settle("svg").text("[data-testid=selection]")
        assert "29" in driver.text(".picture .drawn svg")
        # A snapshot that does not restore would have been thrown away.
        names = driver.script(f"return (async () => {{ {OPEN} return keys.map((k) => k.url) }})()")
        assert any("/snapshot-" in name for name in names)


@pytest.mark.parametrize("policy", BLOCKING_POLICIES)
def test_a_policy_that_blocks_python_is_named(driver, site, policy):
    with serving(site, WithPolicy, policy=policy) as address:
        driver.browser.get(address)
        driver.find("html:not([data-python=loading])")
        said = driver.text("#failure") + driver.text("#blocked")
        assert "Content-Security-Policy" in said
