"""Measures start-up, clicks and memory in a real browser, against a server on loopback."""

import threading
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median

from tensor_explorer.site.rendering.pages import playground_examples
from tests.browser.chromium import find_chromium
from tests.browser.hosts import Handler, serving
from tests.browser.learner import Learner

PROBES = Path(__file__).with_name("probes.js")
LAPTOP = {"width": 1280, "height": 720}
CLICKS = 40


class Metered(Handler):
    """A handler that logs (time, path, bytes), and may limit the bandwidth of all requests."""

    log: list
    bytes_a_second = 0
    line = threading.Lock()

    def copyfile(self, source, output):
        content = source.read()
        self.log.append((time.time(), self.path, len(content)))
        if not self.bytes_a_second:
            output.write(content)
            return
        for start in range(0, len(content), 2**16):
            chunk = content[start : start + 2**16]
            with self.line:
                time.sleep(len(chunk) / self.bytes_a_second)
            output.write(chunk)


@contextmanager
def visit(browser, folder, script="", megabits=0):
    """A started page in a new profile, and the log of its server."""
    log = []
    with (
        serving(folder, Metered, log=log, bytes_a_second=megabits * 125_000) as address,
        browser.new_context(viewport=LAPTOP) as context,
    ):
        context.add_init_script(PROBES.read_text() + script)
        learner = Learner(context.new_page(), address).start()
        yield learner, log
        assert learner.problems == []


def with_bytes(marks, log):
    return marks | {"bytes": sum(size for at, _, size in log if at < marks["readyAt"])}


def opened(playwright, profile):
    """Start a browser that keeps its profile in the folder `profile`."""
    return playwright.chromium.launch_persistent_context(
        profile, executable_path=find_chromium(playwright), viewport=LAPTOP
    )


def start_up(browser, folder, script="", megabits=0):
    with visit(browser, folder, script, megabits) as (learner, log):
        marks = learner.page.evaluate("marks")
    return with_bytes(marks, log)


def click_time(page, *buttons, pause=60):
    """The median time from a click to the canvas's next repaint. The buttons take turns."""
    chance, times = Random(0), []
    for number in range(CLICKS):
        # An uneven pause keeps clicks from falling in step with the screen's frames.
        page.wait_for_timeout(pause + chance.random() * 17)
        times.append(buttons[number % len(buttons)].evaluate("clickToRepaint"))
    return median(times)


def next_element_time(page):
    return click_time(page, page.get_by_role("button", name="Next element"))


def layout_switch_time(page):
    options = (page.get_by_role("radio", name=name) for name in ("NCHW", "NHWC"))
    return click_time(page, *options, pause=500)


def line_time(learner, code):
    """The median time of a click on a line of code. Two lines near its end take turns."""
    learner.go("playground.html").run(code)
    marks = learner.page.locator('.cm-line .result:not([data-operation=""])')
    return click_time(learner.page, marks.nth(-2), marks.nth(-3), pause=300)


def worker_memory(learner, runs):
    """The WebAssembly heap's bytes and Python's live objects, before and after many runs."""
    probe = (
        "import gc, pyodide_js\ngc.collect()\n"
        "print(pyodide_js._module.HEAP8.length, len(gc.get_objects()))"
    )
    learner.go("playground.html")
    examples = learner.page.get_by_label("Examples")
    count, readings = len(playground_examples()), []
    for stretch in (2 * count, runs):  # The first stretch fills the caches.
        for number in range(stretch):
            examples.select_option(label=playground_examples()[number % count]["title"])
            learner.settle()
        readings.append([*map(int, learner.run(probe).inner_text().split())])
    return readings


def fetched_again(playwright, folder, rebuild):
    """The files that a returning visitor asks for after `rebuild`."""
    log = []
    with serving(folder, Metered, log=log) as address:
        for _ in range(2):
            log.clear()
            with opened(playwright, folder.with_name("profile")) as context:
                Learner(context.new_page(), address).start("playground.html").go("index.html")
            rebuild()
    return [path for _, path, _ in log]
