"""Measures how soon a page answers: on a first visit, on a second, and while the rest loads."""

import shutil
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


def memory_of_embeds(playwright, folder, count):
    """The bytes that so many iframes on a teacher's page add to the browser, with all running."""
    profile = tempfile.mkdtemp()
    with serving(folder) as base, opened(playwright, profile) as context:
        page, frame = context.new_page(), f'<iframe src="{base}{EMBED}" width=860 height=500>'
        with course_page("") as address:
            page.goto(address)
        before = _memory_of(profile)
        with course_page(f"{frame}</iframe>" * count) as address:
            page.goto(address)
        for iframe in page.locator("iframe").all():
            iframe.scroll_into_view_if_needed()
            ready(iframe.content_frame)
        time.sleep(15)  # For the garbage of start-up to be collected.
        added = _memory_of(profile) - before
    shutil.rmtree(profile)
    return added
