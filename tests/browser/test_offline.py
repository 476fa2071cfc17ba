"""After one visit the site works without its server, and with it the site is never stale."""

import shutil
import threading
import zipfile

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tensor_explorer.locations import LESSONS
from tensor_explorer.site.offline import SERVICE_WORKER
from tests.browser.hosts import Faulty, Handler, serving
from tests.browser.learner import START_MS

LESSON = "# Über\n\n## One\n\n```explorer strides\n```\n\n{} ![A dot](dot.svg)\n"
_UPDATE = """async () => {
  const registration = await navigator.serviceWorker.ready;
  await registration.update();
  while (registration.installing || registration.active.state !== "activated")
    await new Promise((resolve) => setTimeout(resolve, 50));
}"""


class CachedForAnHour(Handler):
    def end_headers(self):
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()


def saved(learner):
    learner.page.wait_for_function("navigator.serviceWorker.controller", timeout=START_MS)
    return learner


def publish(folder, words, *options, to="site/course"):
    lessons = folder / "lessons"
    lessons.mkdir(exist_ok=True)
    (lessons / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9"/>')
    (lessons / "über.md").write_text(LESSON.format(words), "utf-8")
    assert main(["build", str(folder / to), "--lessons", str(lessons), *options]) == 0


def test_every_lesson_and_the_playground_work_offline(site, visitor):
    # This server forbids caching, so nothing comes from the browser's own cache.
    with serving(site, Faulty, faults={}, prefix="/ml%20101/") as address:
        learner = saved(visitor(address, service_workers="allow").start("lesson/views.html"))
    page = learner.page
    page.evaluate("caches.delete('tensor-explorer-start')")
    output = learner.start("playground.html?from=mail").run("print(torch.arange(4).sum())")
    expect(output).to_have_text("tensor(6)")
    for lesson in LESSONS.glob("*.md"):
        expect(learner.go(f"lesson/{lesson.stem}.html").step).to_be_visible()
    expect(learner.go("index.html#offset").answer("offset", "29")).to_contain_text("Correct.")
    page.get_by_text("Lessons", exact=True).click()
    expect(page.locator(".menu")).to_contain_text("works without a network")
    for address in ("", "contents.html", "embed.html?lesson=shapes", "lesson/views"):
        assert page.goto(learner.base + address).ok
    assert learner.problems == []


@pytest.mark.sweep
def test_a_republished_course_is_never_stale_and_its_neighbours_are_left_alone(visitor, tmp_path):
    publish(tmp_path, "First edition.")
    (tmp_path / "site/index.html").write_text("The department")
    (tmp_path / "site/course/notes.html").write_text("The teacher's own")
    with serving(tmp_path / "site", CachedForAnHour) as host:
        learner = saved(visitor(host + "course/", service_workers="allow").start(""))
        page = learner.page
        assert not page.goto(learner.base + "notes.html").from_service_worker
        page.goto(host)
        assert page.evaluate("navigator.serviceWorker.controller") is None

        publish(tmp_path, "Second edition.")
        for address in ("", "lesson/über.html"):
            page.goto(learner.base + address)
            expect(learner.step).to_contain_text("Second edition.")
        page.evaluate(_UPDATE)
    page.goto(learner.base + "index.html")
    expect(learner.step).to_contain_text("Second edition.")
    assert learner.step.locator("img").evaluate("img => img.decode().then(() => img.width)") == 9


@pytest.mark.sweep
def test_a_half_published_site_does_not_replace_the_copy(visitor, tmp_path):
    publish(tmp_path, "First edition.")
    publish(tmp_path, "Second edition.", to="next")
    with serving(tmp_path / "site/course", Faulty, faults={}) as address:
        learner = saved(visitor(address, service_workers="allow").start(""))
        shutil.copy(tmp_path / "next" / SERVICE_WORKER, tmp_path / "site/course")
        (tmp_path / "site/course/index.html").write_text("Please sign in to the wifi.")
        learner.page.evaluate(_UPDATE)
    expect(learner.start("").step).to_contain_text("First edition.")


@pytest.mark.sweep
def test_a_server_that_says_nothing_counts_as_offline(site, visitor):
    gates = {}
    with serving(site, Faulty, faults={}, gates=gates) as address:
        learner = saved(visitor(address, service_workers="allow").start())
        gates["/"] = threading.Event()
        expect(learner.start("lesson/shapes.html").step).to_be_visible()
        gates["/"].set()


def test_a_scorm_package_has_no_service_worker(tmp_path):
    publish(tmp_path, "Text.", "--scorm", to="course.zip")
    assert SERVICE_WORKER not in zipfile.ZipFile(tmp_path / "course.zip").namelist()
