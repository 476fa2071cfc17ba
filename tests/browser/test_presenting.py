"""A lesson or a snippet before an audience, moved on by a clicker."""

import pytest
from playwright.sync_api import expect

from tests.browser.framing import violations
from tests.browser.test_screens import HALF, at_rest, resize, seen


@pytest.fixture
def presenter(learner):
    yield learner
    learner.page.keyboard.press("Escape")
    learner.page.wait_for_function("!document.fullscreenElement")


def key(learner, name):
    learner.page.keyboard.press(name)
    return learner.settle()


def type_size(learner):
    text = learner.step.locator("> p").first
    return text.evaluate("e => parseFloat(getComputedStyle(e).fontSize)")


def test_one_key_gives_a_lesson_the_screen_and_a_clicker_moves_through_it(presenter):
    page, counter = presenter.page, presenter.page.locator(".counter")
    usual = type_size(key(presenter.go("lesson/convolution.html#sum"), "PageDown"))
    expect(counter).to_contain_text("Step 2 ")
    at_rest(key(presenter, "p"))
    expect(page.locator(".masthead")).to_be_hidden()
    assert page.evaluate("document.fullscreenElement !== null") and violations(page) == []
    assert type_size(presenter) > 1.4 * usual and seen(presenter)["picture"] == 1
    turns = {"PageDown": 3, "Space": 4, "ArrowRight": 5, "ArrowDown": 6}
    turns |= {"PageUp": 5, "Shift+Space": 4, "ArrowLeft": 3, "ArrowUp": 2}
    for name, number in turns.items():
        expect(key(presenter, name).page.locator(".counter")).to_contain_text(f"Step {number} ")
    assert type_size(key(presenter, "p")) == usual


def test_the_type_is_large_on_a_narrow_projector_too(presenter):
    usual = type_size(resize(presenter.go("lesson/convolution.html#sum"), HALF))
    assert type_size(at_rest(key(presenter, "p"))) > 1.4 * usual


def test_fields_and_grids_keep_their_keys(presenter):
    page = key(presenter.go("lesson/convolution.html#sum"), "p").page
    field = presenter.step.get_by_label("Your answer")
    field.click()
    for name in ("p", "Space", "r", "ArrowLeft", "PageDown"):
        key(presenter, name)
    expect(field).to_have_value("p r")
    key(at_rest(presenter).click_cell(13), "ArrowLeft")
    expect(page.locator("#grid-input [aria-selected=true]")).to_contain_text("= 12")
    expect(presenter.step).to_have_attribute("data-id", "sum")
    expect(key(presenter, "PageDown").step).to_have_attribute("data-id", "flip")


def test_the_presenters_own_answers_are_hidden_and_come_back(presenter):
    presenter.go("lesson/puzzles.html#mirror").answer("mirror", "def mirror(x): return 'mine'")
    presenter.go("lesson/puzzles.html#outer").page.locator("h1").focus()
    key(presenter, "p").go("lesson/puzzles.html#mirror")
    expect(presenter.step).not_to_contain_text("mine")
    expect(presenter.step.locator(".feedback")).to_be_empty()
    expect(key(presenter, "Escape").step.locator(".cm-content")).to_contain_text("mine")

    presenter.go("lesson/convolution.html#sum").answer("window-sum", "40")
    presenter.press("Present")
    for hidden in (".tick", ".feedback"):
        expect(presenter.step.locator(hidden)).to_be_hidden()
    expect(presenter.step.get_by_label("Your answer")).to_have_value("")
    expect(presenter.selection).to_have_text("Y[1, 2] = ?")
    expect(key(presenter, "r").step.locator(".solution")).to_contain_text("40")
    expect(presenter.selection).to_contain_text("Y[1, 2] = 40")
    presenter.press("Stop presenting")
    expect(presenter.step.get_by_label("Your answer")).to_have_value("40")
    expect(presenter.step.locator(".tick")).to_be_visible()


def test_a_snippet_is_presented_step_by_step(presenter):
    presenter.go("playground.html").run("x = torch.arange(6)\ny = x.view(2, 3)\ny.t()")
    presenter.press("Present")
    for name, step in (("PageUp", "2"), ("ArrowLeft", "1"), ("PageUp", "1"), ("Space", "2")):
        expect(key(presenter, name).page.locator(".cards :checked")).to_have_value(step)


@pytest.mark.sweep
@pytest.mark.parametrize("slug", ["gradients", "convolution", "attention"])
def test_no_step_needs_scrolling_before_an_audience(presenter, slug):
    page = key(presenter.go(f"lesson/{slug}.html"), "p").page
    for _ in range(page.locator(".step").count()):
        text = at_rest(presenter).page.locator(".steps")
        hidden = text.evaluate("e => e.scrollHeight - e.clientHeight")
        assert hidden <= 0, presenter.step.get_attribute("data-id")
        key(presenter, "PageDown")
