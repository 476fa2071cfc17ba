"""An exercise that is embedded alone keeps its step's text folded away."""

import re

from playwright.sync_api import expect

from tests.browser.framing import violations
from tests.browser.test_embed import opened


def test_the_steps_text_unfolds_and_folds_again(visitor):
    learner = opened(visitor, "lesson=gradients&exercise=bias")
    button = learner.page.get_by_role("button", name="Lesson text")
    sentence = learner.page.get_by_text("is stretched over both rows")
    expect(learner.exercise("bias")).to_contain_text("G is the gradient of y")
    expect(sentence).to_be_hidden()
    button.click()
    expect(sentence).to_be_visible()
    expect(button).to_have_attribute("aria-expanded", "true")
    expect(learner.page.locator("h2:visible")).to_have_text("A broadcast goes back as a sum")
    assert violations(learner.page) == []
    button.click()
    expect(sentence).to_be_hidden()
    expect(learner.exercise("bias")).to_be_visible()


def test_a_step_without_text_has_no_button(visitor, site):
    html = (site / "lesson/views.html").read_text("utf-8")
    bare = re.sub("<p>Read on in.*?</p>", "", html, flags=re.DOTALL)
    learner = visitor()
    learner.page.route("**/views.html", lambda it: it.fulfill(body=bare, content_type="text/html"))
    learner.page.goto(
        f"{learner.base}embed.html?start=wait&lesson=views&exercise=keep-the-original"
    )
    expect(learner.page.locator(".one-exercise .exercise")).to_be_visible()
    expect(learner.page.get_by_role("button", name="Lesson text")).to_have_count(0)
