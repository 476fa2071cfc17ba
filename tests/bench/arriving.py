"""Measures how soon a page answers: on a first visit, on a second, and while the rest loads."""

import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from tests.bench.measures import PROBES, Metered, opened, with_bytes
from tests.browser.framing import course_page, ready
from tests.browser.hosts import serving
from tests.browser.learner import Learner

EMBED = "embed.html?explorer=image-batch#v=1&n=3&h=4&w=5&layout=NCHW"
_CODE = "import numpy as np\nx = np.arange(24).reshape(2, 3, 4)\ny = x.transpose(0, 2, 1)"
PLAYGROUND_LINK = "playground.html#" + urlencode({"v": 1, "explorer": "playground", "code": _CODE})
EMBEDS = [
    {"explorer": "image-batch"},
    {"explorer": "playground"},
    {"lesson": "broadcasting"},
    {"lesson": "image-batch", "exercise": "offset"},
    {"explorer": "convolution"},
]
_CLICK_TO_FRAME = """(button) => new Promise((resolve) => {
  const start = performance.now();
  document.addEventListener("tensor:frame", () => resolve(performance.now() - start));
  button.click();
})"""


def visits(playwright, folder, address, count=1, script=""):
    """Return the timings of visits that share a profile. The browser is closed between them."""
    log, found = [], []
    with tempfile.TemporaryDirectory() as profile, serving(folder, Metered, log=log) as base:
        for _ in range(count):
            log.clear()
            with opened(playwright, profile) as context:
                context.add_init_script(PROBES.read_text() + script)
                learner = Learner(context.new_page(), base)
                learner.page.wait_for_timeout(1000)  # The browser has work of its own at first.
                learner.page.goto(base + address)
                learner.page.wait_for_function("marks.live", timeout=120_000, polling=250)
                marks = learner.page.evaluate("marks")
                if count > 1:  # A later visit goes through the service worker.
                    learner.page.evaluate("navigator.serviceWorker.ready.then(() => {})")
                assert learner.problems == []
            found.append(with_bytes(marks, log))
    return found


def _memory_of(profile):
    """The proportional set size of the browser's processes. Linux only."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if profile.encode() in (process / "cmdline").read_bytes():
                sizes = (process / "smaps_rollup").read_text()
                total += 1024 * int(sizes.split("\nPss:")[1].split()[0])
        except OSError:
            continue  # It has ended meanwhile.
    return total


def _embeds(base, kind, count):
    """The HTML of the first few of five embeds, as "iframes" or as "elements"."""
    if kind == "iframes":
        frames = (f"{base}embed.html?{urlencode(each)}" for each in EMBEDS[:count])
        return "".join(f'<iframe src="{src}" width=860 height=500></iframe>' for src in frames)
    attributes = (" ".join(map("=".join, each.items())) for each in EMBEDS[:count])
    elements = "".join(f"<tensor-explorer {each}></tensor-explorer>" for each in attributes)
    return f'<script src="{base}tensor-explorer.js"></script><div style="width: 860px">{elements}'


def embeds_in_turn(playwright, folder, kind, count):
    """Use each of some embeds on a teacher's page in turn, twice over.

    Returns the bytes that they add to the browser, and the longest wait for a click, in ms.
    """
    waits = []
    with (
        tempfile.TemporaryDirectory() as profile,
        serving(folder) as base,
        opened(playwright, profile) as context,
    ):
        page = context.new_page()
        with course_page("") as address:
            page.goto(address)
        time.sleep(5)  # The browser has work of its own at first.
        before = _memory_of(profile)
        with course_page(_embeds(base, kind, count)) as address:
            page.goto(address)
        for iframe in 2 * page.locator("iframe").all():
            iframe.scroll_into_view_if_needed()
            button = ready(iframe.content_frame, None).get_by_role("button", name="Next element")
            waits.append(button.evaluate(_CLICK_TO_FRAME))
        time.sleep(25)  # For Panel to load, and the garbage of start-up to be collected.
        return _memory_of(profile) - before, max(waits[count:])
