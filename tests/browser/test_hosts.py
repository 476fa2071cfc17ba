"""The site works on awkward hosts. Starting Python is slow, so each test combines several."""

import pytest
from playwright.sync_api import expect

from tests.browser.framing import course_page, ready, steps_on
from tests.browser.hosts import WithCors, WithWrongTypes, serving

BLOCK_STORAGE = """for (const name of ["localStorage", "sessionStorage", "indexedDB", "caches"]) {
  Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
}"""


def answer(frame, text):
    frame.locator(".current .answer").fill(text)
    frame.get_by_role("button", name="Check", exact=True).click()
    return frame.locator(".current .feedback")


@pytest.mark.sweep
def test_other_origin_sub_path_wrong_types_no_compression_no_storage_and_late_query(visitor, site):
    page, errors = visitor().page, []
    page.on("pageerror", errors.append)
    page.add_init_script(BLOCK_STORAGE)
    link = "#v=1&step=nchw&explorer=image-batch&layout=NCHW&index=1,2,0,1?utm=1&theme=dark"
    with (
        serving(site, WithWrongTypes, prefix="/pluginfile.php/7/my%20course/") as base,
        course_page(
            f'<iframe src="{base}embed.html?lesson=image-batch{link}" width=1100 height=700>'
        ) as address,
    ):
        page.goto(address)
        frame = page.frame_locator("iframe")
        steps_on(frame, "Y[1, 2, 0, 1] = 23", "Y[1, 2, 0, 2] = 26")
        expect(frame.locator("html")).to_have_attribute("data-theme", "dark")
        expect(frame.locator("#notices")).to_be_empty()
        expect(answer(frame, "2")).to_contain_text("Correct.")
        expect(frame.locator("#notices")).to_contain_text("not being saved")
    assert errors == []


@pytest.mark.sweep
def test_a_sandbox_without_same_origin_at_320_by_200(visitor, site):
    page, errors = visitor().page, []
    page.on("pageerror", errors.append)
    with (
        serving(site, WithCors) as base,
        course_page(
            f'<iframe sandbox="allow-scripts" src="{base}embed.html?lesson=image-batch#index" '
            "width=320 height=200>"
        ) as address,
    ):
        page.goto(address)
        frame = page.frame_locator("iframe")
        assert frame.locator("html").evaluate("() => origin") == "null"
        steps_on(frame, "X[0, 1, 2, 1] = 16", "X[0, 1, 2, 2] = 17")
        expect(answer(frame, "23")).to_contain_text("Correct.")
        assert frame.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")

        entries = page.evaluate("history.length")
        frame.get_by_role("button", name="Next", exact=True).click()
        expect(ready(frame).locator(".current h2")).to_have_text("A flat slice")
        assert page.evaluate("history.length") == entries
    assert errors == []


def test_from_a_file_the_lesson_reads_and_says_how_to_serve_it(visitor, site):
    learner = visitor(site.as_uri() + "/")
    learner.page.goto(learner.base + "index.html")
    expect(learner.page.locator("#failure")).to_contain_text("python3 -m http.server")
    expect(learner.selection).to_contain_text("X[0, 1, 2, 1] = 16")
    learner.page.get_by_role("button", name="Next", exact=True).click()
    expect(learner.step.get_by_role("heading")).to_have_text("One element")
    assert learner.problems == []
