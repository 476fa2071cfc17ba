"""`make bench`: measures the site and a stock Panel app in one run. See docs/performance.md."""

import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tensor_explorer.locations import LESSONS
from tensor_explorer.site.build import site_files
from tensor_explorer.site.output.folder import write_site
from tests.bench import arriving, checking, maps, measures, naming, simulation
from tests.bench.stock import build_baseline
from tests.browser.chromium import find_chromium

STARTS, SLOW_STARTS, RUNS = 5, 3, 500


def report(figure, ours, baseline=None, target="", unit="ms"):
    ratio = f"{ours / baseline:.3f} of {baseline:,.0f} {unit}" if baseline else ""
    print(f"{figure:<46}{ours:>11,.0f} {unit:<7}{ratio:<28}{target}", flush=True)


def medians(rounds):
    """Return the median timings of each kind of visit, given the timings of each round."""
    return [
        {name: median(marks[name] for marks in kind) for name in kind[0]}
        for kind in zip(*rounds, strict=True)
    ]


def starts(browser, site, stock, count, megabits=0):
    """Medians for the site and the baseline, which take turns so that drift affects both."""
    runs = [
        (
            measures.start_up(browser, site, "firstAnswer();", megabits),
            measures.start_up(browser, stock, "", megabits),
        )
        for _ in range(count)
    ]
    return medians(runs)


def start_up_figures(browser, site, stock):
    size = len(gzip.compress((site / "index.html").read_bytes(), 6))
    report("Front page HTML, gzip", size, target="< 100,000", unit="bytes")
    ours, theirs = starts(browser, site, stock, STARTS)
    report("First answer to a click", ours["answered"], theirs["ready"], "<= 0.05")
    report("Python ready", ours["ready"], theirs["ready"], "<= 0.5")
    report("Bytes until ready", ours["bytes"], theirs["bytes"], "<= 6.5 MB", "bytes")
    ours, theirs = starts(browser, site, stock, SLOW_STARTS, megabits=10)
    report("First answer at 10 Mbit/s", ours["answered"], theirs["ready"])
    report("Python ready at 10 Mbit/s", ours["ready"], theirs["ready"])


def arrival_figures(playwright, site, stock):
    rounds = [
        (
            *arriving.visits(playwright, stock, "index.html"),
            *arriving.visits(playwright, site, arriving.EMBED, 2),
            *arriving.visits(playwright, site, arriving.PLAYGROUND_LINK, 2),
            *arriving.visits(playwright, site, arriving.EMBED, script="keepClicking();"),
        )
        for _ in range(STARTS)
    ]
    theirs, embed, embed_again, link, link_again, clicked = medians(rounds)
    report("An embed with its own settings", embed["ready"], theirs["ready"], "<= 0.3")
    report("The same, second visit", embed_again["ready"], theirs["ready"], "<= 0.18")
    report("A playground link", link["ready"], theirs["ready"], "<= 0.36")
    report("The same, second visit", link_again["ready"], theirs["ready"])
    report("The embed's Panel view takes over", embed["live"], theirs["ready"])
    report("Longest wait for a click until then", clicked["longestWait"], target="<= 300")
    report("Bytes until the embed's answer", embed["bytes"], theirs["bytes"], "<= 6.5 MB", "bytes")
    report("Bytes until the link's result", link["bytes"], unit="bytes")
    for kind in ("iframes", "elements"):
        one, five = (arriving.embeds_in_turn(playwright, site, kind, count) for count in (1, 5))
        report(f"Memory of five {kind}, against one", five[0] / 1e6, one[0] / 1e6, "<= 1.5", "MB")
        report(f"Longest wait for a click on five {kind}, against one", five[1], one[1])


def click_figures(browser, site, stock):
    with measures.visit(browser, stock) as (baseline, _):
        click = measures.next_element_time(baseline.page)
    with measures.visit(browser, site) as (learner, _):
        page = learner.page
        report("Next element, opening step", measures.next_element_time(page), click, "<= 3")
        report("Layout switch, opening step", measures.layout_switch_time(page), click, "<= 6")
        small = measures.next_element_time(learner.explore("image-batch").page)
        report("Next element, all panels", small, click, "<= 3")
        report("Layout switch, all panels", measures.layout_switch_time(page), click, "<= 6")
        learner.explore("image-batch", n=32, h=224, w=224)
        report("Next element on (32, 224, 224, 3)", measures.next_element_time(page), small, "<= 2")
        (heap, objects), (later_heap, later_objects) = measures.worker_memory(learner, RUNS)
        report(f"Worker's heap after {RUNS} playground runs", later_heap, heap, "level", "bytes")
        report("Python's live objects after them", later_objects, objects, "level", "objects")
        for name, code in naming.PROGRAMS.items():
            report(f"A click on a line, {name}", measures.line_time(learner, code), click, "<= 6")


def returning_figure(playwright, site):
    lessons = shutil.copytree(LESSONS, site.with_name("lessons"))

    def edit_and_rebuild():
        with (lessons / "image-batch.md").open("a") as lesson:
            lesson.write("\nOne more sentence.\n")
        write_site(site_files(lessons), site)

    again = measures.fetched_again(playwright, site, edit_and_rebuild)
    report(
        "Archives fetched again after a lesson edit",
        sum(".bin" in p for p in again),
        None,
        "0",
        "files",
    )


def simulation_figures(browser, site):
    for name, model in simulation.MODELS.items():
        report(f"{name} in explain, against meta", *simulation.process_times(model), "<= 1")
        took, heap = simulation.in_the_worker(browser, site, model)
        report(f"{name} in the playground", took, target="< 3,000")
        report("Worker's heap after it", heap, target="< 500 MB", unit="bytes")
    for name, code in naming.PROGRAMS.items():
        own, engine, picture = naming.times(code)
        report(f"Naming and checking, {name}", own, engine + picture, "<= 0.25", "µs")
        report("The same, against the engine alone", own, engine, unit="µs")
    for operation in simulation.OPERATIONS:
        report(f"{operation} in a loop", *simulation.operation_times(operation), "<= 12", "ns")


def checking_figures(browser, site):
    for name, code in checking.PROGRAMS.items():
        own, bare = checking.run_times(browser, site, code)
        target = "< 3,000" if name == "GPT-2" else "<= 1.1"
        report(f"Picture of {name}, against no checks", own["picture"], bare["picture"], target)
        target = "< 1,000" if name == "a small model" else ""
        report(
            "Dependence after it, against the picture", own["dependence"], own["picture"], target
        )
        report("Longest click meanwhile, against later", own["during"], own["after"])


def map_figures(browser, site, stock):
    with measures.visit(browser, stock) as (baseline, _):
        click = measures.next_element_time(baseline.page)
    for name, model in maps.MODELS.items():
        took, opening = maps.map_times(browser, site, model)
        report(f"The map of {name}", took, target="< 3,000")
        report("Opening one of its boxes", opening, click, "< 6")


def watching_figures():
    command = [simulation.REAL_PYTHON, "-m", "tests.bench.watching", "--json"]
    for title, own, other, most, unit in json.loads(subprocess.check_output(command)):
        report(title, own, other, f"<= {most}", unit)


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        site = Path(scratch, "site")
        write_site(site_files(LESSONS), site)
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright))
        print(f"Chromium {browser.version}. Columns: figure, ours, ratio, target.")
        if sys.argv[1:] == ["checks"]:
            checking_figures(browser, site)
            return
        stock = build_baseline(Path(scratch, "stock"))
        map_figures(browser, site, stock)
        if sys.argv[1:] == ["maps"]:
            return
        checking_figures(browser, site)
        start_up_figures(browser, site, stock)
        arrival_figures(playwright, site, stock)
        click_figures(browser, site, stock)
        simulation_figures(browser, site)
        returning_figure(playwright, site)
    watching_figures()


if __name__ == "__main__":
    main()
