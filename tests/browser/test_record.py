"""A learner can print a record of the exercises that they solved."""

from playwright.sync_api import expect

from tests.browser.framing import violations


def test_the_record_lists_what_was_solved_and_prints_alone(learner):
    page = learner.page
    learner.go("index.html#index").answer("read-a-value", "23")
    learner.go("index.html#offset").answer("offset", "30")
    page.locator(".menu summary").press("Enter")
    page.get_by_role("button", name="Print my record").press("Enter")

    row = page.locator("#record tr", has_text="The image batch")
    expect(row.locator("small")).to_have_text("read a value")
    expect(row.get_by_role("cell")).to_have_text("1 of 12")
    expect(page.locator("#record tfoot")).to_contain_text("1 of ")
    assert violations(page, "#record") == []

    page.evaluate("() => { window.print = () => (window.printed = true) }")
    page.get_by_label("Name", exact=True).fill("Zoë <b>")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("printed")

    page.emulate_media(media="print")
    expect(row).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    expect(page.locator("#print-record")).to_be_hidden()
    page.emulate_media(media="screen")
    page.keyboard.press("Escape")
    expect(page.locator(".menu summary")).to_be_focused()
