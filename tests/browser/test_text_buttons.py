"""A button in a lesson's text and the editor beside it speak of the same code."""

from playwright.sync_api import expect

LINKS = "lesson/gradients.html#links"


def scaled(factor):
    start = "x = torch.arange(4.).requires_grad_()"
    return f"{start}\ny = x * {factor}\ny.sum().backward()\nprint({factor})"


def test_a_button_draws_the_code_in_the_editor_whether_or_not_it_has_run(learner):
    learner.go(LINKS).write_code(scaled(7), learner.step)
    output = learner.press("Run").step.locator(".output")
    expect(learner.press("x.grad[1]").selection).to_contain_text("x.grad[1] = 7")
    expect(output).to_have_text("7")

    learner.write_code(scaled(9), learner.step)
    expect(learner.press("x.grad[1]").selection).to_contain_text("x.grad[1] = 9")
    expect(output).to_be_hidden()
    expect(learner.page.locator("#outdated")).to_be_hidden()

    learner.press("Next").press("Back").write_code(scaled(5), learner.step)
    expect(learner.press("x.grad[1]").selection).to_contain_text("x.grad[1] = 5")
    learner.press("Restore code")
    expect(learner.press("x.grad[1]").selection).to_contain_text("x.grad[1] = 30")


def test_a_button_that_does_not_fit_the_edit_says_so_beside_the_edits_picture(learner):
    learner.go(LINKS).write_code("x = torch.tensor([61, 62])", learner.step)
    expect(learner.press("x.grad[1]").selection).to_contain_text("x[1] = 62")
    expect(learner.page.locator("#mistake")).to_contain_text("It has no tensor x.grad.")


def test_a_button_is_no_consent_to_run_a_links_code(learner):
    learner.go("lesson/gradients.html#v=1&step=links&explorer=playground&code=import os")
    expect(learner.press("x.grad[1]").selection).to_contain_text("Waiting for Run")
    expect(learner.page.locator("#mistake")).to_contain_text("has not been run")
