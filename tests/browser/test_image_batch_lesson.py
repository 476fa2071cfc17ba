"""The front page's lesson, from its first step to its last."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.framing import withhold_python
from tests.browser.learner import CELLS


def reads(learner, *texts):
    for text in texts:
        expect(learner.selection).to_contain_text(text)


def turn(learner, title):
    learner.press("Next")
    expect(learner.step.get_by_role("heading")).to_have_text(title)


def solve(learner, name, right, wrong=None, advice=None):
    if wrong:
        expect(learner.answer(name, wrong)).to_contain_text(advice)
    expect(learner.answer(name, right)).to_contain_text("Correct.")


def test_the_whole_lesson(learner):
    page = learner.page
    reads(learner, "X[0, 1, 2, 1] = 16", "logical offset 16", "image 0, row 1, column 2, green")
    expect(learner.step).to_contain_text("2 × 2 × 3 × 3 = 36")
    reads(learner.click_cell(29), "X[1, 1, 0, 2] = 29")

    turn(learner, "One element")
    reads(learner.press("X[-1, 0, 0, -1]"), "X[1, 0, 0, 2] = 20")
    solve(learner, "read-a-value", "23", "25", "swapped")

    turn(learner, "A flat slice")
    cells = page.locator("#grid-slice [role=gridcell]")
    assert [text.split("= ")[1].split(",")[0] for text in cells.all_text_contents()] == [
        *("1", "4", "7", "10", "13", "16")
    ]
    reads(learner.choose("blue").choose("1"), "X[1, 1, 2, 2] = 35")
    reads(learner.click_cell(23, nth=1), "X[1, 0, 1, 2] = 23")

    turn(learner, "Counting along")
    reads(learner, "logical offset 16 = ((0×2 + 1)×3 + 2)×3 + 1")
    reads(learner.click_cell(7, nth=1), "X[0, 0, 2, 1] = 7")
    solve(learner, "offset", "29", "30", "off by one")

    turn(learner, "A place is not a value")
    reads(learner, "X[0, 1, 2, 1] = 68", "logical offset 16")

    turn(learner, "Channels last, channels first")
    solve(learner, "nchw-shape", "2x3x2x3", "(3, 2, 2, 3)", "wrong order")
    reads(learner.press("switch to NCHW"), "Y[0, 1, 1, 2] = 16", "logical offset 11")

    turn(learner, "Same element, new address")
    reads(learner.press("Next element"), "Y[0, 2, 0, 0] = 2")
    reads(learner.press("Previous element").choose("NHWC"), "X[0, 1, 2, 1] = 16")
    reads(learner.press("Next element"), "X[0, 1, 2, 2] = 17")
    reads(learner.press("Reset example"), "Y[0, 1, 1, 2] = 16")
    solve(learner, "next-in-nchw", "2", "17", "next one in NHWC")

    turn(learner, "Nothing moved")
    reads(learner, "storage position 16 = 0×18 + 1×9 + 2×3 + 1×1")
    reads(learner.choose("NCHW"), "storage position 16 = 0×18 + 1×1 + 1×9 + 2×3")

    turn(learner, "Drop an axis, or keep it")
    for expression, shape in {
        "X[0]": (2, 3, 3),
        "X[0, :, :, 1]": (2, 3),
        "X[0, 1, 2, :]": (3,),
    }.items():
        learner.press(expression, learner.step)
        expect(learner.readout).to_contain_text(f"{expression} has shape {shape}")
    reads(learner, "= 15")
    solve(learner, "keep-the-batch", "torch.Size([1, 2, 3, 3])", "2, 3, 3", "shape of X[0]")

    turn(learner, "Reshape is not transpose")
    reads(learner.click_cell(3, nth=2), "X[1, 0] = 3", "reshape puts it at [1, 1]", "at [0, 1]")
    solve(learner, "misplaced", "32", "36", "Nearly")

    turn(learner, "The silent scramble")
    expect(learner.readout).to_contain_text("32 of 36 elements differ")
    turn(learner, "What it does to a picture")
    reads(learner, "X[0, 72, 32] = 228")

    turn(learner, "Do it by hand")
    learner.press("Run")
    output = learner.step.locator(".output")
    expect(output).to_have_text("16\n11\n[[0, 1], [2, 3], [4, 5]]\n[[0, 3], [1, 4], [2, 5]]")
    learner.write_code("print(6 * 7)", learner.step)
    learner.press("Run")
    expect(output).to_have_text("42")

    turn(learner, "Practice: shapes")
    solve(learner, "size", "1,200", "26", "added the sizes")
    solve(learner, "integer-index", "(8, 10, 3)", "(1, 8, 10, 3)", "an integer drops the axis")
    solve(learner, "range-index", "[1 8 10 3]", "8×10×3", "a range keeps the axis")
    for name in ("integer-index", "range-index"):
        expect(learner.exercise(name).locator(".feedback")).to_contain_text("240 elements")

    turn(learner, "Practice: follow an element")
    reads(learner, "X[1, 0, 2, 2] = 26")
    solve(learner, "moved-index", "Y[1, 2, 0, 2]", "1, 0, 2, 2", "its index in X")
    solve(learner, "moved-offset", "32", "26", "its offset in X")
    solve(learner, "reshaped-value", "32", "banana", "one number")
    expect(page.locator(".menu li small").first).to_have_text("12 of 12 solved")


def test_a_hint_comes_before_the_solution(learner):
    exercise = learner.go("index.html#practice-shapes").exercise("size")
    learner.press("Hint", exercise)
    expect(exercise.locator(".helped")).to_have_text("Multiply all four sizes.")
    learner.press("Show solution", exercise)
    expect(exercise.locator(".solution pre")).to_have_text("1200")


def test_the_browsers_back_button_returns_to_the_step(learner):
    learner.press("Next").press("Next")
    assert learner.page.url.endswith("#slice")
    learner.page.go_back()
    expect(learner.step.get_by_role("heading")).to_have_text("One element")
    learner.press("Back")
    expect(learner.step.get_by_role("heading")).to_have_text("Numbers in a box")


def test_stepping_wraps_and_play_advances(learner):
    learner.type("Index", "0 0 0 0")
    reads(learner.press("Previous element"), "X[1, 1, 2, 2] = 35")
    reads(learner.press("Next element"), "X[0, 0, 0, 0] = 0")
    learner.press("Play")
    reads(learner, "= 2")
    learner.press("Pause")
    shown = learner.selection.inner_text()
    learner.page.wait_for_timeout(900)
    assert learner.selection.inner_text() == shown


def test_arrow_keys_follow_the_picture(learner):
    learner.click_cell(4)
    for key, value in [
        ("ArrowRight", 5),
        ("ArrowRight", 6),
        ("ArrowDown", 15),
        ("ArrowDown", 24),
        ("End", 26),
        ("ArrowRight", 26),
        ("Control+Home", 0),
        ("ArrowUp", 0),
        ("Control+End", 35),
    ]:
        learner.page.keyboard.press(key)
        reads(learner.settle(), f"] = {value}")


def test_a_hundred_rapid_clicks_advance_a_hundred_elements(learner):
    learner.explore("image-batch", n=9, index="0, 0, 0, 0")
    box = learner.page.get_by_role("button", name="Next element").bounding_box()
    for _ in range(100):
        learner.page.mouse.click(box["x"] + 20, box["y"] + 10)
    reads(learner.settle(), "] = 100", "logical offset 100 ")


@pytest.mark.parametrize(
    ("explorer", "label", "text", "sentence"),
    [
        ("image-batch", "Index", "0, 5, 0, 0", "axis 1 (row) has size 2, so use 0 to 1"),
        ("image-batch", "Index", "<b>what</b>", "“<b>what</b>” is not an index"),
        ("image-batch", "N", "0", "from 1 to 9,999"),
        ("slicing", "Expression", "X[0, 0, 0, 0, 0]", "indexes 5 axes"),
        ("reshape-vs-transpose", "Reshape to", "4x2", "holds 8 elements"),
        ("reshape-vs-transpose", "Permutation", "0, 0", "Axis 0 is repeated"),
        ("reshape-vs-transpose", "Shape", "two by three", "“two” is not a whole number"),
    ],
)
def test_a_mistake_gets_a_sentence_and_loses_nothing(learner, explorer, label, text, sentence):
    before = learner.explore(explorer).selection.inner_text()
    good = learner.page.get_by_label(label, exact=True).input_value()
    field = learner.type(label, text)
    expect(field).to_have_accessible_description(re.compile(re.escape(sentence)))
    expect(field).to_have_value(text)
    assert learner.selection.inner_text() == before
    learner.type(label, good)
    expect(learner.page.locator("#mistake")).to_have_count(0)


def test_a_refused_field_is_accepted_once_its_cause_is_gone(learner):
    mistake = learner.go("index.html#practice-shapes").page.locator("#mistake")
    field = learner.type("Expression", "X[2]")
    expect(mistake).to_contain_text("size 2")
    shape = learner.type("Shape of X", "(5, eight)")
    expect(mistake).to_contain_text(re.compile("Shape of X: .*eight.* Expression: .*size 2"))
    expect(learner.page.locator(".controls [aria-invalid]")).to_have_count(2)
    learner.type("Shape of X", "5 8 10 3")
    expect(mistake).to_have_count(0)
    expect(learner.page.locator(".controls [aria-invalid]")).to_have_count(0)
    expect(field).to_have_value("X[2]")
    expect(shape).to_have_value("(5, 8, 10, 3)")
    expect(learner.selection).to_contain_text("X[2, 0, 0, 0]")


def test_an_edit_that_is_undone_does_not_hold_a_field_back(learner):
    field = learner.explore("image-batch").page.get_by_label("Index", exact=True)
    field.press("End")
    field.press("9")
    field.press("Backspace")
    learner.press("Next element")
    expect(field).to_have_value("0, 1, 2, 2")


def test_a_mistake_does_not_follow_to_the_next_step(learner):
    learner.page.get_by_label("Index", exact=True).fill("9, 9")
    learner.press("Next")
    expect(learner.page.locator("#mistake")).to_have_count(0)
    expect(learner.page.get_by_label("Index", exact=True)).to_have_value("0, 1, 2, 1")


def test_nhwc_is_drawn_as_pixels_in_their_places_and_nchw_as_planes(learner):
    def table():
        places = {value: learner.cells(value)[0] for value in range(36)}
        rows = sorted({y for _, y in places.values()})
        return [sorted((v for v in places if places[v][1] == y), key=places.get) for y in rows]

    batch = np.arange(36).reshape(2, 2, 3, 3)
    assert table() == batch.reshape(4, 9).tolist()
    learner.choose("NCHW")
    assert table() == batch.transpose(0, 1, 3, 2).reshape(4, 9).tolist()


def test_cells_glide_between_the_layouts(learner):
    [before] = learner.cells(1)
    learner.page.emulate_media(reduced_motion="no-preference")
    # The glide's clock moves on by one frame at a time, however few frames the machine draws.
    watch = f"""async () => {{
      const seen = new Set();
      let now = performance.now();
      performance.now = () => now;
      document.querySelector("[value=NCHW]").click();
      for (let frames = 0; frames < 15; ) {{
        await new Promise(requestAnimationFrame);
        seen.add(Math.round(({CELLS})("1")[0][0]));
        if (!document.querySelector("[data-busy]")) [now, frames] = [now + 50, frames + 1];
      }}
      delete performance.now;
      return [...seen];
    }}"""
    places = learner.page.evaluate(watch)
    assert len(places) > 3 and places == sorted(places)
    assert places[-1] == round(learner.cells(1)[0][0]) > before[0]


# One that has ended cannot be wound back, and a busy machine lets it end before the test looks.
HOLD_ANIMATIONS = """
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { animation-play-state: paused !important }");
  document.adoptedStyleSheets.push(sheet);
"""


def test_the_front_page_opens_on_pixels_that_come_apart_and_offers_the_playground(visitor):
    page = (learner := visitor()).page
    withhold_python(page)
    page.add_init_script(HOLD_ANIMATIONS)
    page.goto(learner.base)
    expect(page.locator("#failure")).to_be_visible()
    pieces, pictures = (
        page.locator(".still .moving-pixel:visible"),
        page.locator(".still image:visible"),
    )
    expect(pieces).to_have_count(36)
    wind = "(time) => document.getAnimations().forEach((each) => (each.currentTime = time))"

    def centre(box):
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    page.evaluate(wind, 365)
    left, top, width, height = pictures.first.bounding_box().values()
    # Element 16 is the middle third of the first picture's last pixel.
    start = (left + width * 5 / 6, top + height * 3 / 4)
    assert centre(pieces.nth(16).bounding_box()) == pytest.approx(start, abs=2)
    page.evaluate(wind, 1800)
    cell = page.locator(".still .cells g:visible").nth(16)
    assert cell.text_content() == "16"
    assert centre(pieces.nth(16).bounding_box()) == pytest.approx(
        centre(cell.bounding_box()), abs=1
    )

    page.mouse.click(left + width / 6, top + height / 4)
    reads(learner, "X[0, 0, 0, 1] = 1")
    page.get_by_role("link", name="paste your own code").click()
    expect(page.get_by_role("heading", name="Playground")).to_be_visible()
