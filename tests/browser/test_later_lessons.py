"""The contents, multiple choice, two grids, and the explorers of the later lessons."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_access import COURSE, assert_accessible
from tests.browser.test_progress import VERSION_1, store


def test_the_contents_show_each_lesson_with_a_returning_students_progress(learner):
    store(learner, VERSION_1)
    learner.go("lesson/gradients.html#own").answer("weighted", "[10, 0, -5]")
    python, page = learner.pythons, learner.go("contents.html").page
    cards = page.locator(".contents li")
    expect(cards.locator(".cover svg")).to_have_count(len(COURSE))
    expect(cards.first).to_contain_text("2 of 12 solved")
    expect(cards.nth(6)).to_contain_text("1 of ")
    expect(cards.nth(6)).to_contain_text("You should know views and broadcasting")
    assert_accessible(learner)
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 320
    cards.nth(7).click(position={"x": 60, "y": 60})
    expect(learner.settle().selection).to_contain_text("Y[0, 0] = 10")
    page.go_back()
    expect(cards).to_have_count(len(COURSE))
    assert learner.pythons == python


@pytest.mark.sweep
def test_a_visit_can_start_at_the_contents(visitor):
    learner = visitor().start("contents.html")
    learner.page.get_by_role("link", name="Attention", exact=True).click()
    expect(learner.selection).to_contain_text("Y[0, 0] = 38")
    expect(learner.settle().click_cell(113).selection).to_contain_text("4×3 + 5×7 + 6×11")
    assert learner.problems == []


def test_a_wrong_option_gets_its_own_advice(learner):
    exercise = learner.go("lesson/gradients.html#matmul").exercise("matmul")
    for option, said in {
        "C G.T @ X": "(4, 3)",
        "D X @ G": "3 meets 2",
        "B X.T @ G": "Correct",
    }.items():
        learner.press(option, exercise)
        expect(exercise.locator(".feedback")).to_contain_text(said)
        expect(exercise.locator(".chosen")).to_have_text(option)
    expect(learner.press("See it").selection).to_contain_text("W.grad[1, 2] = 26.")
    assert_accessible(learner)


def test_a_puzzle_rules_out_an_alias_and_draws_a_wrong_result(learner):
    learner.go("lesson/puzzles.html#outer")
    expect(learner.answer("outer", "outer = torch.ger")).to_contain_text("uses outer")
    feedback = learner.answer("outer", "def outer(a, b): return a[:, None] + b")
    expect(feedback.get_by_role("img")).to_contain_text("expected")
    assert_accessible(learner)


def test_an_edited_block_keeps_the_tensors_side_by_side(learner):
    learner.go("lesson/gradients.html#slope")
    learner.write_code("x = torch.ones(2).requires_grad_()\n(7 * x).sum().backward()", learner.step)
    expect(learner.press("Run").selection).to_contain_text("x.grad[1] = 7.")
    expect(learner.readout).to_contain_text("This run has no y.")


def test_the_new_explorers_take_typed_settings_and_their_links_restore_them(learner):
    learner.explore("convolution").type("Stride", "2")
    expect(learner.press("Next element").selection).to_contain_text("Y[0, 1] = 18")
    link = learner.shared_link()
    learner.explore("einsum").type("Pattern", "ij->j")
    expect(learner.selection).to_contain_text("Y[0] = 5")
    expect(learner.go(link).selection).to_contain_text("Y[0, 1] = 18")


@pytest.mark.sweep
def test_an_edited_block_keeps_its_grids_and_their_words(learner):
    learner.go("lesson/dependence.html#leak").press("“cat” sees “sat”")
    expect(learner.readout).to_contain_text("The leak starts on line 6")
    code = "T, C = 5, 2\nx = torch.randn(T, C)\ny = x.cumsum(0)"
    learner.write_code(code, learner.step)
    expect(learner.press("Run").selection).to_have_text("“sat” sees “cat”")
    learner.write_code(code.replace("5", "7"), learner.step)
    expect(learner.press("Run").selection).to_have_text("result at T=3 sees input at T=3")


@pytest.mark.sweep
def test_a_repair_is_judged_by_its_grids_which_come_back_with_it(learner):
    [asked] = [x for lesson in COURSE for x in lesson.exercises if x.id == "window"]
    learner.go("lesson/dependence.html#mend-window")
    feedback = learner.answer("window", asked.starter.replace("(1, 1)", "(0, 2)"))
    expect(feedback).to_contain_text("“The” sees “cat”, but should not.")
    expect(learner.answer("window", asked.solution)).to_contain_text("Correct.")
    learner.go("lesson/dependence.html#checklist").go("lesson/dependence.html#mend-window")
    expect(learner.page.get_by_role("grid", name="T causal")).to_contain_text("“sat” sees “The”")
    assert_accessible(learner)
