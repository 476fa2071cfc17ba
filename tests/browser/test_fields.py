"""Fields get what is typed into them key by key, and line numbers belong to an editor."""

import pytest
from playwright.sync_api import expect


def typed(learner, label, keys):
    field = learner.page.locator(".explorer").get_by_label(label, exact=True)
    field.select_text()
    field.press_sequentially(keys)
    field.press("Enter")
    learner.settle()
    return field


@pytest.mark.parametrize(("keys", "side"), [("3x3", "3"), ("1x1", "1"), ("1+2", "3")])
def test_a_kernel_is_typed_as_a_square(learner, keys, side):
    expect(typed(learner.explore("convolution"), "Kernel", keys)).to_have_value(side)


def test_two_sides_are_refused_where_one_is_wanted(learner):
    expect(typed(learner.explore("image-batch"), "H", "4x4")).to_have_value("4x4")
    expect(learner.page.locator("#mistake")).to_contain_text("two sides")


def test_a_number_steps_by_its_keys_and_arrows_within_its_limits(learner):
    page = learner.explore("convolution", kernel=2).page
    field = page.get_by_role("spinbutton", name="Kernel")
    for _ in range(3):
        field.press("ArrowDown")
    learner.settle()
    expect(field).to_have_attribute("aria-valuenow", "1")
    page.locator("#set-kernel + .spin").click(position={"x": 6, "y": 4}, click_count=2)
    learner.settle()
    expect(field).to_have_attribute("aria-valuenow", "3")
    assert "kernel=3" in learner.shared_link()


def test_line_numbers_are_shown_only_for_code_in_an_editor(learner):
    learner.go("lesson/gradients.html#write").press("Hint").press("Show solution").press("See it")
    expect(learner.readout).to_contain_text("y += 10 changed that in place", use_inner_text=True)
    assert "line 1" not in learner.readout.inner_text().lower()

    learner.go("lesson/gradients.html#practice-loop")
    learner.answer("loop", "w = torch.ones(2)\nw.view(3)")
    expect(learner.readout).to_contain_text("Line 2: RuntimeError", use_inner_text=True)
