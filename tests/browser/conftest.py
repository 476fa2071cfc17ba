"""Fixtures for the tests in Chromium. Most share one page, since Python takes seconds to start."""

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.chromium import launch
from tests.browser.hosts import serving
from tests.browser.learner import Learner

LAPTOP = {"width": 1280, "height": 720}
# Playwright cannot route what a service worker fetches. test_offline.py turns it on.
DEFAULTS = {"viewport": LAPTOP, "service_workers": "block"}


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="session")
def base(site):
    """The site's address. It is under a sub-path, so every test shows that those work."""
    with serving(site, prefix="/courses/ml-101/") as address:
        yield address


@pytest.fixture(scope="session")
def _started(browser, base):
    page = browser.new_page(**DEFAULTS, reduced_motion="reduce")
    return Learner(page, base).start()


@pytest.fixture
def learner(_started):
    """The shared page, at the start of the course with no progress. It must log no error."""
    page = _started.page
    page.set_viewport_size(LAPTOP)
    page.emulate_media(color_scheme="light", media="screen", reduced_motion="reduce")
    page.evaluate("document.querySelector('dialog[open]')?.close()")
    _started.go("index.html")
    page.evaluate("document.querySelector('#notices').replaceChildren()")
    with _started.expect_new_pane():
        page.evaluate("for (const _ of [1, 2]) document.querySelector('#clear-progress').click()")
    _started.settle().problems.clear()
    yield _started
    assert _started.problems == []


@pytest.fixture
def visitor(browser, base):
    """A function that makes a learner with a new browser profile and a blank page."""
    contexts = []

    def make(address=base, **options):
        contexts.append(browser.new_context(**DEFAULTS | options))
        return Learner(contexts[-1].new_page(), address)

    yield make
    for context in contexts:
        context.close()
