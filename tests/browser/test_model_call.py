"""The form that builds and calls a model, in the page."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.framing import violations
from tests.live.test_model_call import MLP


def field(learner, label):
    return learner.page.get_by_label(label, exact=True)


def test_a_press_uses_what_was_just_typed_and_can_be_undone(learner):
    learner.go("playground.html").run(MLP)
    page = learner.page
    page.get_by_text("Arguments with defaults").click()
    field(learner, "act").fill("'tanh'")
    field(learner, "in_dim").fill("5")
    learner.press("Build and call it")
    expect(page.locator(".cm-content")).to_contain_text("Net(in_dim=5, act='tanh')")
    expect(page.locator(".cm-content")).to_contain_text("x = torch.randn(2, 5)")
    expect(learner.selection).to_contain_text("model: ")
    page.locator(".cm-content").press("Control+z")
    expect(page.locator(".cm-content")).not_to_contain_text("randn")
    expect(field(learner.press("Run"), "in_dim")).to_have_value("5")


@pytest.mark.sweep
def test_enter_on_a_phone_leads_to_a_mistake_and_then_runs(learner):
    page = learner.page
    page.set_viewport_size({"width": 390, "height": 720})
    learner.go("playground.html").run(MLP)
    shape = field(learner, "Shape of x")
    field(learner, "in_dim").fill("16")
    shape.fill("2, B")
    field(learner, "in_dim").press("Enter")
    expect(shape).to_be_focused()
    expect(shape).to_have_value("2, B")
    expect(shape).to_have_accessible_description(
        "“B” is not a whole number: write something like (2, 3)."
    )
    assert violations(page) == []
    shape.fill("3, 16")
    shape.press("Enter")
    expect(learner.selection).to_contain_text("model: ")


@pytest.mark.sweep
def test_a_links_code_gains_no_trust(learner):
    field(learner.go(f"playground.html#{urlencode({'v': 1, 'code': MLP})}"), "in_dim").fill(
        "len(dir())"
    )
    expect(learner.press("Build and call it").selection).to_contain_text("Waiting for Run")


@pytest.mark.sweep
def test_edited_code_must_be_run_first(learner):
    learner.go("playground.html").run(MLP)
    page = learner.page
    learner.write_code(f"{MLP}# Edited.")
    expect(page.get_by_text("The code has changed, so run it first.")).to_be_visible()
    field(learner, "in_dim").fill("5")
    field(learner, "in_dim").press("Enter")
    expect(field(learner.press("Run"), "in_dim")).to_have_value("5")
    expect(page.locator(".cm-content")).not_to_contain_text("randn")
