"""A seeded run of random input, in bursts, over every explorer."""

from random import Random

from tensor_explorer.explorers import EXPLORERS
from tensor_explorer.live.session import Session
from tensor_explorer.scene.text import plain_text
from tests.sweeps import swept

BURST = 10
TEXTS = [
    *("2", "3", "1", "0", "-1", "7", "", "()", "(3,)", "2x3", "3, 2", "(0, 3)", "1, 0", "2, 0, 1"),
    *("2, 3, 4", "4, 1, 5", "(2, 2, 3, 3)", "0, 1, 1, 0", "(32, 3, 24, 24)", "2,2,2,2,2,2,2,2"),
    *(
        "(10, 3600, 3, 1080, 1920)",
        "X[0]",
        "X[..., None]",
        "X[::-1, 1:]",
        "[[1, 2], [2, 4]]",
        "<b>",
    ),
]
# Each pair of random numbers picks a control, and then a text, a key or a place.
_ACT = """([draws, texts]) => {
  const keys = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home", "End"];
  const controls =
    ".controls :is(input, select, button), .pickers input, [data-step], #reset, .aria-grids > *";
  const canvas = Bokeh.index.roots.findLast((root) => root.canvas_view).el;
  for (const [first, second] of draws) {
    const pick = (options, share = second) => options[Math.floor(share * options.length)];
    const control = pick([...document.querySelectorAll(controls), canvas, canvas], first);
    const fire = (event) => control.dispatchEvent(event);
    const options = { bubbles: true, composed: true };
    if (control === canvas) {
      const { x, y, width, height } = canvas.getBoundingClientRect();
      const place = { clientX: x + second * width, clientY: y + ((second * 97) % 1) * height };
      fire(new MouseEvent("click", { ...options, ...place }));
    } else if (control.role === "grid") {
      fire(new KeyboardEvent("keydown", { ...options, key: pick(keys) }));
    } else if (control.matches("button, [type=radio]")) {
      control.click();
    } else {
      if (control.type === "range") control.value = Math.round(second * control.max);
      else control.value = control.options ? pick(control.options).value : pick(texts);
      for (const type of ["input", "change"]) fire(new Event(type, options));
    }
  }
}"""
_WATCH = "document.addEventListener('tensor:frame', ({ detail }) => (window.lastFrame = detail))"


@swept("bursts", [range(45), range(45, 100), range(100, 150), range(150, 200)])
def test_random_actions_raise_no_error_and_leave_no_stale_readout(learner, bursts):
    chance, names = Random(7), list(EXPLORERS)
    draws = [[chance.random(), chance.random()] for _ in range(bursts.stop * BURST)]
    learner.page.evaluate(_WATCH)
    for burst in bursts:
        if burst % 5 == 0:
            learner.explore(names[burst // 5 % len(names)])
        learner.page.evaluate(_ACT, [draws[burst * BURST : (burst + 1) * BURST], TEXTS])
        learner.settle()
        # A fresh explorer with the same settings, outside the browser, must say the same.
        frame = learner.page.evaluate(
            "({ explorer: lastFrame.explorer, settings: lastFrame.settings })"
        )
        readout = Session(frame["explorer"], frame["settings"]).explorer.scene().readout
        assert learner.selection.locator("p").all_text_contents() == [*map(plain_text, readout)], (
            frame
        )
        assert learner.problems == [], frame
