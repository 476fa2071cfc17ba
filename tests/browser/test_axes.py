"""Shapes beside the code, the code as the way through a run, and traps with their fixes."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.framing import violations
from tests.browser.learner import PLOT
from tests.sweeps import swept

HEADS = """B, T, nh, hs = 1, 4, 3, 2
x = torch.randn(B, T, nh * hs)
q = x.view(B, nh, T, hs)
y = q.transpose(1, 2).reshape(B, T, -1)"""
FIXED = "q = x.view(B, T, nh, hs).transpose(1, 2)"
_MARKS = """(marks) => marks.map((mark) =>
  [...mark.querySelectorAll("[data-text]")]
    .map(({ dataset, className }) => dataset.text + (className === "flag" ? " " : "")).join(""))"""


@pytest.fixture
def playground(learner):
    return learner.go("playground.html")


def marks(learner):
    return learner.page.locator(".cm-line .result").evaluate_all(_MARKS)


def source_on_screen(learner):
    return "".join(learner.settle().page.locator(".step-source").all_text_contents())


def test_each_line_ends_in_its_shape_which_fades_on_an_edit(playground):
    playground.run(HEADS)
    assert marks(playground) == [
        "(B=1, T=4, nh·hs=6)",
        "trap (B=1, nh=3, T=4, hs=2)",
        "copy (B=1, T=4, nh·hs=6)",
    ]
    page = playground.page
    colours = page.locator('.result [data-text="T=4"]').evaluate_all(
        "all => all.map((each) => getComputedStyle(each).color)"
    )
    assert len(colours) == 3 and len({*colours}) == 1
    expect(page.locator(".cm-editor.stale")).to_have_count(0)
    page.keyboard.insert_text(" ")
    expect(page.locator(".cm-editor.stale")).to_have_count(1)
    playground.press("Run")
    expect(page.locator(".cm-editor.stale")).to_have_count(0)


def test_a_click_or_a_key_in_the_code_shows_its_step(playground):
    playground.run(HEADS)
    page = playground.page
    page.locator(".cm-line").last.click(position={"x": 95, "y": 8})  # On "transpose".
    assert source_on_screen(playground).endswith("transpose(1, 2)")
    page.locator(".cm-line .result").first.click()
    assert source_on_screen(playground) == "torch.randn(B, T, nh * hs)"
    page.keyboard.press("Control+End")
    page.keyboard.press("Alt+Enter")
    assert source_on_screen(playground).endswith("reshape(B, T, -1)")


def test_the_shapes_follow_the_chosen_turn(playground):
    playground.run("for n in (2, 3, 5):\n    x = np.ones(n)")
    menu = playground.page.get_by_label("Call or turn", exact=True)
    menu.select_option(index=0)
    assert marks(playground.settle()) == ["(n=2,)"]
    assert marks(playground.press("Next call or turn")) == ["(n=3,)"]
    playground.page.locator(".cm-line").last.click()
    assert marks(playground.settle()) == ["(n=3,)"]


@swept("size", [(390, 720), (900, 700), (1280, 720)])
def test_a_trap_is_opened_fixed_and_undone_by_keyboard(playground, size):
    page = playground.page
    page.set_viewport_size({"width": size[0], "height": size[1]})
    playground.run(HEADS)
    trap = page.get_by_role("button", name="Line 3 This reshape cuts across T")
    expect(trap).to_be_in_viewport(ratio=0.99)
    trap.press("Enter")
    expect(playground.settle().readout).to_contain_text("Was T meant to move?")
    expect(trap).to_be_focused()
    assert violations(page) == []
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Fix and run")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".cm-line").nth(2)).to_have_text(FIXED)
    expect(page.locator(".traps")).to_have_count(0)
    page.locator(".cm-content").press("ControlOrMeta+z")
    assert page.locator(".cm-line").all_text_contents() == HEADS.splitlines()


def test_a_fix_lands_in_its_place_after_wide_characters(playground):
    playground.run(f"# 🙂 naïve 🙂\n{HEADS}")
    playground.page.get_by_role("button", name="Line 4").click()
    playground.settle().press("Fix and run")
    expect(playground.page.locator(".cm-line").nth(3)).to_have_text(FIXED)


def test_an_open_trap_is_kept_in_a_link(playground):
    playground.run(HEADS)
    playground.page.get_by_role("button", name="Line 3").click()
    link = playground.settle().shared_link()
    playground.run("np.ones(2)")
    playground.go("index.html").go(link)
    expect(playground.page.get_by_role("button", name="Fix and run")).to_be_visible()


def test_an_exercise_offers_no_fix_before_its_hint(learner):
    learner.go("lesson/debugging.html#mend-heads")
    page, exercise = learner.page, learner.exercise("heads")
    learner.press("Check", exercise)
    page.get_by_role("button", name="Line 3").click()
    expect(learner.settle().readout).to_contain_text("Ask for the hint")
    expect(page.locator(".explorer")).not_to_contain_text("transpose")
    learner.press("Hint", exercise).press("Fix and run")
    expect(exercise.locator(".cm-content")).to_contain_text("x.view(T, H, D).transpose(0, 1)")


def test_the_axes_that_clash_are_marked_in_a_colour(playground):
    playground.run("np.zeros((2, 3)) + np.zeros(4)")
    labels = playground.page.evaluate(f"{PLOT}.model.document.get_model_by_name('labels').data")
    inks = [ink for text, ink in zip(labels["text"], labels["ink"], strict=True) if "≠" in text]
    assert len(inks) == 2 and all(ink.startswith(("#", "rgb")) for ink in inks)


@pytest.mark.sweep
def test_an_embed_has_the_panels_that_the_teacher_chose(visitor):
    learner = visitor(viewport={"width": 390, "height": 720}, has_touch=True, is_mobile=True)
    settings = {"v": 1, "explorer": "playground", "code": HEADS, "panels": "traps,shapes,inputs"}
    page = learner.start(f"embed.html?explorer=playground#{urlencode(settings)}").page
    expect(page.locator(".cards")).to_have_count(0)
    page.get_by_role("button", name="Line 3").tap()
    learner.settle().page.get_by_role("button", name="Fix and run").tap()
    expect(page.locator(".cm-line").nth(2)).to_have_text(FIXED)
    expect(page.locator(".traps")).to_have_count(0)
    assert marks(learner.settle())[1] == "(B=1, nh=3, T=4, hs=2)"
    assert learner.problems == []
