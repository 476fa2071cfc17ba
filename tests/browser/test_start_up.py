"""What the page does before Python has started, and when the start fails."""

import gzip
import threading
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.hosts import Faulty, serving
from tests.browser.learner import START_MS, moved_share, stage_pixels

# Notes how many readouts can be seen, of how many, while Panel draws its own beside the first.
COUNT_READOUTS = """() => {
  const within = (root) => [...root.querySelectorAll("*")].flatMap((each) =>
    each.matches(".readout") ? [each] : each.shadowRoot ? within(each.shadowRoot) : []);
  window.counts = new Set();
  setInterval(() => {
    const all = within(document.querySelector(".words"));
    const options = { opacityProperty: true, visibilityProperty: true };
    counts.add(`${all.filter((each) => each.checkVisibility(options)).length} of ${all.length}`);
  }, 4);
}"""


def still_cell(learner, text, within=".still"):
    box = learner.page.locator(f"{within} .cells text:visible").get_by_text(text, exact=True)
    box = box.first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_front_page_answers_before_python_which_takes_over_without_a_jump(site, visitor):
    gate = threading.Event()
    with serving(site, Faulty, faults={}, gates={"/interpreter-": gate}) as address:
        learner = visitor(address)
        page = learner.page
        page.goto(address)
        expect(page.locator("#status")).to_contain_text("MB")
        for act, text in [
            (page.get_by_role("button", name="Next element").click, "X[0, 1, 2, 2] = 17"),
            (page.get_by_role("button", name="Reset example").click, "X[0, 1, 2, 1] = 16"),
            (page.get_by_role("radio", name="NCHW").click, "logical offset 11"),
            (lambda: page.mouse.click(*still_cell(learner, "26")), "Y[1, 2, 0, 2] = 26"),
            (page.get_by_role("button", name="Previous element").click, "Y[1, 2, 0, 1] = 23"),
        ]:
            act()
            expect(learner.selection).to_contain_text(text)
        assert learner.state == "loading"
        page.evaluate("document.fonts.ready")
        before, place = stage_pixels(learner), learner.selection.bounding_box()
        gate.set()
        expect(learner.settle().selection).to_contain_text("Y[1, 2, 0, 1] = 23")
        assert learner.selection.bounding_box() == pytest.approx(place, abs=1)
        assert moved_share(before, stage_pixels(learner)) < 0.003
        assert learner.problems == []


def test_a_link_shows_a_placeholder_then_svg_and_then_panel_without_a_jump(site, visitor):
    python, panel = threading.Event(), threading.Event()
    gates = {"/interpreter-": python, "/panel-": panel}
    with serving(site, Faulty, faults={}, gates=gates) as address:
        page = (learner := visitor(address, reduced_motion="reduce")).page
        page.goto(address + "embed.html?explorer=image-batch#v=1&n=1&layout=NCHW&index=0,1,1,2")
        expect(page.locator("#status")).to_contain_text("MB")
        expect(page.locator(".stage svg:visible")).to_have_count(0)
        expect(learner.selection).to_be_hidden()

        python.set()
        expect(learner.settle("svg").selection).to_contain_text("Y[0, 1, 1, 2] = 16")
        page.mouse.click(*still_cell(learner, "11", ".drawn"))
        expect(learner.settle("svg").selection).to_contain_text("Y[0, 2, 1, 0] = 11")
        before, place = stage_pixels(learner), learner.selection.bounding_box()

        page.evaluate(COUNT_READOUTS)
        panel.set()
        expect(learner.settle().selection).to_contain_text("Y[0, 2, 1, 0] = 11")
        assert page.evaluate("[...counts].sort()") == ["1 of 1", "1 of 2"]
        assert learner.selection.bounding_box() == pytest.approx(place, abs=1)
        assert moved_share(before, stage_pixels(learner)) < 0.003
        expect(learner.click_cell(4).selection).to_contain_text("Y[0, 1, 0, 1] = 4")
        assert learner.problems == []


def test_the_front_page_is_small(site):
    assert len(gzip.compress((site / "index.html").read_bytes(), 6)) < 100_000


def test_a_lesson_reads_whole_without_javascript(visitor):
    page = (learner := visitor(java_script_enabled=False)).page
    page.goto(learner.base + "index.html")
    for step in page.locator(".step").all():
        expect(step).to_be_visible()
    assert page.locator(".step figure svg:visible").count() >= 10
    expect(page.get_by_role("button", name="Next")).to_have_count(0)


def test_printing_shows_every_step_with_its_picture(learner):
    learner.page.emulate_media(media="print")
    assert learner.page.locator(".step:visible").count() == learner.page.locator(".step").count()
    assert learner.page.locator("figure svg:visible").count() >= 10
    expect(learner.page.locator(".explorer")).to_be_hidden()


@pytest.mark.sweep
def test_each_fault_is_named_and_retry_recovers_with_nothing_lost(site, visitor):
    faults = {"interpreter-": "cut"}
    with serving(site, Faulty, faults=faults) as address:
        learner = visitor(address)
        page, failure = learner.page, learner.page.locator("#failure")
        page.goto(address + "index.html#offset")
        expect(failure).to_contain_text("interpreter")
        expect(failure).to_contain_text("cut off or damaged")
        assert learner.state == "failed"
        # The step has its picture, and input waits for Python.
        expect(learner.selection).to_contain_text("logical offset 16 = ")
        page.get_by_role("button", name="Next element").click()
        learner.exercise("offset").locator(".answer").fill("29")

        for name, fault, words in [
            ("library-", "missing", "HTTP 404"),
            ("packages-", "corrupt", "cut off or damaged"),
        ]:
            faults.clear()
            faults[name] = fault
            failure.get_by_role("button", name="Retry").click()
            expect(failure).to_contain_text(name)
            expect(failure).to_contain_text(words)

        faults.clear()
        faults["rest-"] = "missing"  # It is not needed until code runs.
        failure.get_by_role("button", name="Retry").click()
        expect(learner.settle("svg").selection).to_contain_text("X[0, 1, 2, 2] = 17")
        page.get_by_role("button", name="Check").click()
        expect(failure).to_contain_text("rest-")
        faults.clear()
        faults["view-"] = "missing"  # Without Bokeh, the SVG stays.
        failure.get_by_role("button", name="Retry").click()
        expect(learner.settle("svg").exercise("offset")).to_contain_text("Correct.")
        expect(learner.selection).to_contain_text("X[0, 1, 2, 2] = 17")


@pytest.mark.sweep
def test_a_first_snippet_with_layers_waits_for_the_rest_of_python(site, visitor):
    faults = {"rest-": "missing"}
    with serving(site, Faulty, faults=faults) as address:
        learner = visitor(address)
        page, failure = learner.page, learner.page.locator("#failure")
        page.goto(address + "playground.html")
        learner.write_code(
            "from torch import nn\nfrom einops.layers.torch import Rearrange\n"
            "net = nn.Sequential(nn.Linear(2, 3), Rearrange('a -> 1 a'))\n"
            "for _ in range(95): net = nn.Sequential(net)\n"
            "print(net(torch.ones(2)).shape, repr(net).count('Sequential'))"
        )
        page.keyboard.press("Control+Enter")
        expect(failure).to_contain_text("rest-", timeout=START_MS)
        faults.clear()
        failure.get_by_role("button", name="Retry").click()
        expect(learner.settle().page.locator(".output")).to_have_text("torch.Size([1, 3]) 96")


@pytest.mark.sweep
def test_a_links_code_has_random_numbers_before_the_worker_has_had_idle_time(visitor):
    code = "print(np.random.rand(2).round(2), torch.nn.Linear(2, 3)(torch.randn(2)).shape)"
    learner = visitor().start("playground.html#" + urlencode({"v": 1, "code": code}))
    expect(learner.page.locator(".output")).to_have_text("[0.55 0.72] torch.Size([3])")
    assert learner.problems == []


@pytest.mark.sweep
def test_a_killed_worker_is_replaced_and_the_click_still_counts(learner):
    learner.go("index.html#nchw").press("Next element")
    learner.answer("next-in-nchw", "2")
    [worker] = learner.pythons
    worker.evaluate("setTimeout(close)")
    learner.press("Next element")
    assert learner.pythons != [worker]
    expect(learner.selection).to_contain_text("Y[0, 2, 0, 1] = 5")
    expect(learner.exercise("next-in-nchw")).to_contain_text("Solved")
    expect(learner.click_cell(35).selection).to_contain_text("Y[1, 2, 1, 2] = 35")


def test_without_its_script_the_page_says_so_and_reads_whole(site, visitor):
    with serving(site, Faulty, faults={"main-": "missing"}) as address:
        learner = visitor(address)
        learner.page.goto(address)
        expect(learner.page.get_by_role("link", name="Retry")).to_be_visible()
        expect(learner.page.locator(".step").last).to_be_visible()
        assert learner.state == "failed"


def test_a_page_that_does_not_load_leaves_the_lesson_working(learner):
    page = learner.page
    page.route("**/playground.html", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Playground").click()
    expect(page.locator("#notices")).to_contain_text("playground.html did not load")
    expect(learner.press("Next").step.get_by_role("heading")).to_have_text("One element")
    learner.press("Retry")
    expect(page.get_by_role("heading", name="Playground")).to_be_visible()
    learner.problems.remove("Failed to load resource: net::ERR_FAILED")
