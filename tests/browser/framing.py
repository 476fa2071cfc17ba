"""Helpers for pages and frames: a teacher's page on another site, waiting, and axe-core."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from tests.browser.hosts import serving
from tests.browser.learner import START_MS, settled

NODE_MODULES = Path(__file__).parents[2] / "node_modules"
FIRST_DOWNLOAD = "**/assets/wasm-*"
_AXE = """async (selector) => {
  const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
  const { violations } = await axe.run(selector, { runOnly: tags, iframes: false });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`));
}"""


@contextmanager
def course_page(body):
    """Serve a page with this body on another site than ours, and yield its address."""
    with TemporaryDirectory() as folder:
        html = f'<!doctype html><meta charset="utf-8"><title>Course</title><body>{body}'
        Path(folder, "index.html").write_text(html, "utf-8")
        with serving(folder) as address:
            yield address.replace("127.0.0.1", "localhost")


def ready(frame, view="live"):
    """Wait until the Python of this frame locator has answered all input."""
    frame.locator(settled(view)).wait_for(state="attached", timeout=START_MS)
    expect(frame.locator("#failure span")).to_be_empty(timeout=1)
    return frame


def steps_on(frame, before, after, view="live"):
    selection = ready(frame, view).get_by_test_id("selection")
    expect(selection).to_contain_text(before)
    frame.get_by_role("button", name="Next element").click()
    expect(selection).to_contain_text(after)


def withhold_python(page):
    """Make Python's first download fail, for a test that does not need Python.

    The notice of that moves the picture, so wait for `#failure` before measuring the page.
    """
    page.route(FIRST_DOWNLOAD, lambda route: route.abort())


def violations(page, selector="html"):
    """What axe-core finds against WCAG 2.2 AA."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text("utf-8"))
    return page.evaluate(_AXE, selector)
