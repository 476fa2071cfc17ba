"""A lesson or a snippet before an audience, moved on by a clicker."""

import pytest
from playwright.sync_api import expect

from tensor_explorer.course.judging.verdicts import expected_answer, question_for_page
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.locations import LESSONS
from tests.browser.framing import violations
from tests.browser.test_screens import HALF, at_rest, resize, seen
from tests.sweeps import swept

COURSE = read_course(LESSONS)
PRESS = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }))"
SOLVED = "Object.values(localStorage).flatMap((x) => Object.keys(JSON.parse(x).solved ?? {}))"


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
    for name in ("p", "Space", "r", "ArrowLeft"):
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


def test_the_picture_that_was_set_up_stays_unless_it_shows_an_answer(presenter):
    for step in ("convolution.html#sum", "debugging.html#picture", "puzzles.html#outer"):
        usual = presenter.go(f"lesson/{step}").selection.inner_text()
        set_up = presenter.press("Next element").selection.inner_text()
        assert presenter.press("Present").selection.inner_text() == set_up != usual
        assert presenter.press("Stop presenting").selection.inner_text() == set_up

    presenter.go("lesson/convolution.html#sum").press("Hint").press("Show solution")
    presenter.step.locator(".solution .show").first.click()
    expect(presenter.settle().selection).to_contain_text("Y[1, 2] = 40")
    expect(presenter.press("Present").selection).to_have_text("Y[1, 2] = ?")

    key(presenter, "Escape").go("lesson/debugging.html#picture").answer(
        "picture", "mine = np.eye(2)"
    )
    expect(presenter.selection).to_contain_text("mine[")
    expect(presenter.press("Present").page.locator("main")).not_to_contain_text("mine[")
    expect(presenter.press("Stop presenting").selection).to_contain_text("mine[")


@swept("name", [".", "PageUp", "ArrowLeft"])
@pytest.mark.parametrize(
    ("step", "field", "text", "enter"),
    [
        ("convolution.html#sum", ".answer", "1", "Enter"),
        ("puzzles.html#mirror", ".cm-content", "def mirror(x): return 1", "Control+Enter"),
    ],
)
def test_the_clicker_works_after_a_wrong_answer(presenter, step, field, text, enter, name):
    presenter.go(f"lesson/{step}").press("Present").step.locator(field).click()
    presenter.page.keyboard.press("ControlOrMeta+a")  # An editor may not replace its text on fill.
    presenter.page.keyboard.insert_text(text)
    expect(key(presenter, enter).step.locator(".feedback")).to_contain_text("Not quite")
    if name == ".":
        expect(key(presenter, name).step.locator(".solution")).to_be_visible()
    else:
        for _ in range(presenter.page.locator(".steps.more-above").count() + 1):
            key(presenter, name)
        assert not presenter.page.url.endswith(step)


def test_code_typed_before_an_audience_lasts_until_presenting_ends(presenter):
    step, code = "lesson/puzzles.html#differences", "def differences(x): return 'typed'"
    presenter.go(step).press("Present").answer("differences", code)
    editor = presenter.step.locator(".cm-content")
    for elsewhere in ("lesson/puzzles.html#outer", "index.html"):
        presenter.go(elsewhere).go(step)
        expect(editor).to_have_text(code)
    presenter.press("Stop presenting")
    expect(editor).not_to_contain_text("typed")
    presenter.press("Present").page.wait_for_function("document.fullscreenElement")
    expect(editor).not_to_contain_text("typed")


def test_a_wrong_answer_can_still_be_corrected(presenter):
    field = presenter.go("lesson/convolution.html#sum").press("Present").step.locator(".answer")
    field.fill("1")
    for name in ("Enter", "Backspace", "4", "0", "ArrowLeft", ".", "Backspace", "Enter"):
        key(presenter, name)
    expect(presenter.step.locator(".feedback")).to_contain_text("Correct")


def test_the_clicker_runs_on_into_the_next_lesson_and_back(presenter):
    first, second, *_, last = COURSE
    page = presenter.go(f"lesson/{second.slug}.html").press("Present").page
    with presenter.expect_new_pane():
        # The second press comes while the lesson loads.
        page.evaluate(f"for (const _ of [1, 2]) ({PRESS})('PageUp')")
    expect(presenter.settle().step).to_have_attribute("data-id", first.steps[-1].id)
    with presenter.expect_new_pane():
        key(at_rest(presenter), "PageDown")
    expect(presenter.settle().step).to_have_attribute("data-id", second.steps[0].id)
    expect(page.locator("#presenter")).to_be_visible()

    for lesson, place, name in ((first, 0, "PageUp"), (last, -1, "PageDown")):
        presenter.go(f"lesson/{lesson.slug}.html#{lesson.steps[place].id}")
        for _ in range(4):
            key(presenter, name)
        expect(presenter.step).to_have_attribute("data-id", lesson.steps[place].id)


def first_of(kind):
    """The address of the course's first exercise of a kind, and its question."""
    return next(
        (f"lesson/{lesson.slug}.html#v=1&exercise={each.id}", make_question(each, 0))
        for lesson in COURSE
        for each in lesson.exercises
        if each.kind == kind
    )


def prepare_right_answer(learner, asked):
    """Put the right answer in place, and return the button that submits it."""
    form, solution = learner.exercise(asked.id), question_for_page(asked)["solution"]
    if asked.kind in ("choice", "outcome"):
        return form.locator(f'.check[value="{solution}"]')
    if asked.kind == "click":
        learner.page.locator(f"#grid-{asked.block}").press("Control+Home")
        for arrow, count in zip(("ArrowDown", "ArrowRight"), expected_answer(asked), strict=True):
            for _ in range(count):
                key(learner, arrow)
    elif asked.starter:
        learner.write_code(solution, form)
    else:
        form.locator(".answer").fill(solution)
    return form.locator(".check")


@swept("kind", ["predict", "outcome", "choice", "click", "repair", "function"])
def test_nothing_is_saved_or_reported_as_solved(presenter, kind):
    address, asked = first_of(kind)
    page, form = presenter.go(address).press("Present").page, presenter.exercise(asked.id)
    page.evaluate("document.addEventListener('tensor:answer', () => (window.wasReported = true))")
    page.evaluate("window.wasReported = false")
    prepare_right_answer(presenter, asked).click()
    expect(form.locator(".feedback")).to_contain_text("Correct")
    # This time, Present is left before the verdict comes.
    form.locator(".chosen").evaluate(f"button => (button.click(), ({PRESS})('Escape'))")
    expect(presenter.settle().page.locator("#presenter")).to_be_hidden()
    expect(form.locator(".feedback")).to_be_empty()
    expect(form.locator(".tick")).to_be_hidden()
    assert page.evaluate(SOLVED) == [] and not page.evaluate("wasReported")

    prepare_right_answer(presenter, asked).click()
    expect(form.locator(".tick")).to_be_visible()
    assert len(page.evaluate(SOLVED)) == 1 and page.evaluate("wasReported")
