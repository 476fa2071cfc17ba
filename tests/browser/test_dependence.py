"""Who sees whom on the page, and the checks that follow a run's picture without blocking it."""

import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.framing import violations
from tests.browser.learner import PLOT
from tests.browser.test_axes import FIXED, HEADS
from tests.browser.test_shared_python import BATCH, SNIPPET, embeds, run
from tests.explorers.dependence_programs import CONVOLUTIONS, DECODER, LEAKY
from tests.sweeps import swept

LINE = "B independent · T causal · C mixed"
SIZES = [(390, 720), (900, 700), (1280, 720)]
_TO_TOP = "(parts) => parts.forEach((each) => (each.scrollTop = 0))"
PADDING = "#\n" * 40
# Code that replaces its own checks, once, with endless pieces of so many seconds each. It goes
# through exec, since a snippet's own functions and assignments do not outlast its run.
CHECKS = """
import sys
mock = '''
import time
from tensor_explorer.running import checks
def once(*_, usual=checks.find_dependences):
    checks.find_dependences = usual
    while True:
        end = time.monotonic() + {}
        while time.monotonic() < end: pass
        yield
checks.find_dependences = once
'''
exec(mock, dict(__builtins__=sys.modules["builtins"]))
"""
_MARKED = f"""() => {{
  const plot = {PLOT};
  const {{ x, y, fill }} = plot.model.document.get_model_by_name("cells").data;
  const box = plot.canvas_view.el.getBoundingClientRect();
  const scale = box.width / plot.model.x_range.end;
  return fill.flatMap((each, row) =>
    each === "#c4183c" ? [[box.left + x[row] * scale, box.top + y[row] * scale]] : []);
}}"""
_WATCH_BOXES = """() => {
  window.boxes = [];
  const note = () => boxes.push([
    document.querySelector(".summaries")?.textContent,
    JSON.stringify(document.querySelector(".box").getBoundingClientRect()),
  ]);
  const options = { attributeFilter: ["data-checking"] };
  new MutationObserver(note).observe(document.documentElement, options);
}"""


@pytest.fixture
def playground(learner):
    return learner.go("playground.html")


def resized(learner, size):
    learner.page.set_viewport_size({"width": size[0], "height": size[1]})
    return learner.page


@swept("size", SIZES)
def test_the_line_follows_the_picture_and_moves_nothing(playground, size):
    page = resized(playground, size)
    playground.run("np.ones(2)")
    page.evaluate(_WATCH_BOXES)
    playground.run(DECODER)
    (first, before), (last, after) = page.evaluate("[boxes[0], boxes.at(-1)]")
    assert "checking" in first and LINE in last and before == after
    line = page.get_by_role("button", name=LINE)
    expect(line).to_be_in_viewport(ratio=0.99)
    line.press("Enter")
    playground.settle()
    page.get_by_role("grid", name="T causal").press("ArrowRight")
    expect(playground.selection).to_have_text("result at T=3 does not see input at T=4")
    expect(page.get_by_role("gridcell", selected=True)).to_contain_text("T=3 does not see")
    assert violations(playground.settle().page) == []


@swept("size", SIZES)
def test_a_leak_opens_on_its_grid_and_a_marked_cell_leads_to_its_line(playground, size):
    page = resized(playground, size)
    playground.run(PADDING + LEAKY + PADDING)
    page.get_by_role("button", name="Line 53").click()
    expect(playground.settle().page.locator(".traps")).to_contain_text("future-leak")
    expect(page.locator(".step-source").first).to_be_in_viewport()
    page.locator(".steps, .cm-scroller").evaluate_all(_TO_TOP)
    page.mouse.click(*page.evaluate(_MARKED)[2])
    expect(playground.settle().selection).to_contain_text("result at T=2 sees input at T=3")
    expect(playground.readout).to_contain_text("The leak starts on line 53")
    expect(page.locator(".step-source").first).to_be_in_viewport()
    page.locator(".cards label", has_text="softmax").click()
    expect(playground.settle().readout).to_contain_text("The cause was on line 53")
    assert violations(page) == []
    link, readout = playground.shared_link(), playground.readout.inner_text()
    playground.run("np.ones(2)")
    assert playground.go("index.html").go(link).readout.inner_text() == readout


@swept("size", SIZES)
def test_a_trap_opens_on_its_line_with_the_changed_line_in_view(playground, size):
    page = resized(playground, size)
    playground.run(f"{PADDING}{HEADS}\n{PADDING}")
    expect(page.locator(".step-source")).to_be_in_viewport()
    page.locator(".steps, .cm-scroller").evaluate_all(_TO_TOP)
    page.get_by_role("button", name="Line 43").click()
    expect(page.locator(".fix del")).to_have_text("q = x.view(B, nh, T, hs)")
    expect(page.locator(".fix ins")).to_have_text(FIXED)
    for part in (".fix", ".step-source"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_an_error_offers_the_fix_that_was_tried(playground):
    cases = tomllib.loads((Path(__file__).parents[1] / "errors/layer_errors.toml").read_text())
    output = playground.run("import torch.nn as nn\n" + cases["lenet-on-mnist"]["code"])
    expect(playground.page.locator(".fix ins")).to_have_count(2)
    assert violations(playground.page) == []
    playground.press("Fix and run")
    expect(output).not_to_contain_text("Error")
    expect(playground.page.locator(".cm-content")).to_contain_text("Linear(256, 10)")


def test_a_selected_result_shows_its_receptive_field(playground):
    playground.run(CONVOLUTIONS)
    playground.press("Steps")
    expect(playground.press("Next element").selection).to_contain_text("sees x[0, 0, 3:10, 4:11]")
    expect(playground.page.get_by_role("grid", name="x, shape")).to_be_attached()
    expect(playground.press("What it sees").selection).to_contain_text("from weight")


def test_clicks_are_answered_during_the_checks_and_another_run_ends_them(playground):
    page, workers = playground.page, playground.pythons
    playground.write_code(DECODER + CHECKS.format(0.02))
    page.keyboard.press("Control+Enter")
    expect(page.locator(".summaries")).to_contain_text("checking")
    page.get_by_role("button", name="Next element").click()
    expect(playground.selection).to_contain_text("qkv: Linear")
    expect(page.locator("html")).to_have_attribute("data-checking", "")
    playground.run(DECODER)
    expect(page.locator(".summaries")).to_contain_text(LINE)
    assert playground.pythons == workers


@pytest.mark.sweep
def test_a_check_that_hangs_is_given_up_and_the_run_comes_back(visitor):
    learner = visitor().start("playground.html")
    workers = learner.pythons
    learner.run(DECODER + CHECKS.format(600))
    assert learner.pythons != workers
    expect(learner.page.locator(".summaries")).to_contain_text("not checked")
    expect(learner.press("Next element").selection).to_contain_text("qkv: Linear")


@pytest.mark.sweep
def test_embeds_that_share_a_python_are_answered_and_checked_beside_an_endless_check(visitor):
    addresses = {"a": SNIPPET.format("1"), "b": BATCH.format(0), "c": SNIPPET.format("2")}
    with embeds(visitor(), **addresses) as [first, second, third]:
        run(first, DECODER + CHECKS.format(0.02))
        expect(first.locator(".summaries")).to_contain_text("checking")
        second.get_by_role("button", name="Next element").click()
        expect(second.get_by_test_id("selection")).to_contain_text("] = 1")
        run(third, DECODER)
        expect(third.locator(".summaries")).to_contain_text(LINE)
        expect(first.locator(".summaries")).to_contain_text("checking")
