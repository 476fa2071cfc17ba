"""Exercises without ids keep their marks and links through a teacher's edits."""

import json
import re
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.site.packing.assets import Assets
from tensor_explorer.site.rendering.pages import render_pages
from tests.browser.framing import FIRST_DOWNLOAD, withhold_python
from tests.browser.hosts import serving
from tests.course.editions import edited, lesson_text, new_draft
from tests.sweeps import swept

FIXTURES = Path(__file__).parents[1] / "fixtures"
LESSON = (FIXTURES / "lesson-without-ids.md").read_text("utf-8")
MARKS = json.loads((FIXTURES / "marks-without-ids.json").read_text("utf-8"))
TWIN = (
    "```exercise\nkind: choice\nask: And a transpose?\nright: A view\nwrong: A copy => No.\n```\n"
)
# It gives no student id, so that the browser stores nothing and the marks are the LMS's alone.
LMS = """window.cmi = JSON.parse(window.name || "{}");
window.API = new Proxy({
  LMSGetValue: (name) => cmi[name] ?? "",
  LMSSetValue: (name, value) => ((cmi[name] = value), "true"),
}, { get: (api, name) => api[name] ?? (() => "true") });"""
NAMES = """() => Object.values(JSON.parse(document.querySelector(".page-data").text).exercises)
  .map(({ name }) => name)"""
SOLVE = """(keys) => {
  const progress = JSON.parse(localStorage["tensor-explorer:/"] ?? '{"version": 1, "solved": {}}');
  for (const key of keys) progress.solved[key] = true;
  localStorage["tensor-explorer:/"] = JSON.stringify(progress);
}"""


class Course:
    """One lesson, published again and again at one address, and a student who opens it."""

    def __init__(self, learner, folder):
        self.page, self.base, self.folder, self.files = learner.page, learner.base, folder, {}
        self.assets = Assets()
        self.page.route("**/*.html*", self._serve)
        withhold_python(self.page)

    def _serve(self, route):
        route.fulfill(
            body=self.files[urlsplit(route.request.url).path[1:]], content_type="text/html"
        )

    def publish(self, text, scorm=False):
        (self.folder / "lesson-without-ids.md").write_text(text, "utf-8")
        pages = render_pages(read_course(self.folder), self.assets, scorm)
        self.files = {address: html.encode() for address, html in pages.items()}

    def open(self, address="lesson/lesson-without-ids.html"):
        self.page.goto("about:blank")
        self.page.goto(self.base + address)
        self.page.wait_for_selector(".step.current")

    def asks(self, which=""):
        return [
            text.strip() for text in self.page.locator(f".exercise{which} .ask").all_text_contents()
        ]

    def numbers(self, which=""):
        return [int(re.search(r"\((\d+)\)", ask)[1]) for ask in self.asks(which)]

    def solve(self, names):
        self.page.evaluate(SOLVE, [f"lesson-without-ids/{name}" for name in names])

    def launch(self, suspend_data):
        """Open a SCORM package on a computer that has not seen it, and return what the LMS gets."""
        self.page.evaluate(
            "text => { name = text }", json.dumps({"cmi.suspend_data": suspend_data})
        )
        self.page.goto(self.base + "index.html")
        self.page.wait_for_selector(".step.current")
        return self.page.evaluate("cmi")


@pytest.fixture
def course(visitor, site, tmp_path):
    with serving(site) as address:
        learner = visitor(address)
        learner.page.add_init_script(LMS)
        yield Course(learner, tmp_path)


@swept("seed", range(4))
def test_editing_one_exercise_changes_nothing_of_another(course, seed):
    chance = Random(seed)
    drafts = sorted((new_draft(chance) for _ in range(5)), key=lambda draft: draft.step)
    course.publish(lesson_text(drafts))
    course.open()
    solved = set()
    for _ in range(8):
        names = dict(zip(course.numbers(), course.page.evaluate(NAMES), strict=True))
        solved.add(latest := chance.choice([*names]))
        course.solve([names[latest]])
        seeds = {each.number: chance.randrange(2) for each in drafts if each.step == 0}
        listed = ",".join(f"{names[number]}:{seed}" for number, seed in seeds.items())

        drafts, changed = edited(drafts, chance)
        course.publish(lesson_text(drafts))
        embed = "embed.html?start=wait&lesson=lesson-without-ids"
        course.open(f"{embed}#v=1&step=step-0&seed={listed}")
        # Python has not started, so each further question is still waiting to be posed.
        assert course.numbers("[inert]") == [
            each.number for each in drafts if each.step == 0 and seeds.get(each.number)
        ]
        assert course.numbers(".solved") == [
            each.number for each in drafts if each.number in solved
        ]
        now = dict(zip(course.numbers(), course.page.evaluate(NAMES), strict=True))
        assert {**now, changed: ""} == {**names, changed: ""}


@swept("seed", range(2))
def test_marks_that_only_an_lms_has_follow_their_exercises(course, seed):
    chance = Random(seed)
    drafts = sorted((new_draft(chance) for _ in range(6)), key=lambda draft: draft.step)
    course.publish(lesson_text(drafts), scorm=True)
    course.open("index.html")
    codes = course.page.evaluate("JSON.parse(document.querySelector('#site-data').text).scorm")
    solved = {draft.number for draft in drafts[::2]}
    reported = course.launch(f"1;{''.join([*codes.values()][::2])};")
    for _ in range(6):
        drafts, _ = edited(drafts, chance)
        course.publish(lesson_text(drafts), scorm=True)
        reported = course.launch(reported["cmi.suspend_data"])
        kept = [draft.number for draft in drafts if draft.number in solved]
        assert course.numbers(".solved") == kept
        assert reported["cmi.core.score.raw"] == str(100 * len(kept) // len(drafts))


@pytest.mark.parametrize("stored", MARKS.values(), ids=MARKS)
def test_marks_and_links_of_each_release_count_after_a_twin_is_added(course, stored):
    wanted = ["What does slicing give?", "How many columns has np.ones((1, 2))?"]
    course.publish(LESSON + TWIN)
    course.open()
    course.page.evaluate("localStorage.clear()")
    course.solve(stored["solved"])
    course.open()
    assert course.asks(".solved") == wanted
    for name, ask in zip(stored["solved"], wanted, strict=True):
        course.open(f"embed.html?start=wait&lesson=lesson-without-ids&exercise={name}")
        assert course.asks() == [ask]
    course.publish(LESSON + TWIN, scorm=True)
    assert course.launch(stored["suspend_data"])["cmi.core.score.raw"] == "40"
    assert course.asks(".solved") == wanted


def test_a_reworded_option_keeps_its_mark_and_link_from_one_that_takes_its_words(course):
    course.publish(LESSON)
    course.open()
    name = course.page.evaluate(NAMES)[0]
    course.solve([name])
    first = LESSON[LESSON.index("```exercise") : LESSON.index("```exercise\nvary")]
    reworded = first.replace("A view", "A view of it")
    course.publish(LESSON.replace(first, first.replace("slicing", "a transpose") + reworded))
    course.open()
    assert course.asks(".solved") == ["What does slicing give?"]
    course.open(f"embed.html?start=wait&lesson=lesson-without-ids&exercise={name}")
    assert course.asks() == ["What does slicing give?"]


def test_the_mark_of_a_removed_or_changed_exercise_waits_for_it_alone(course):
    course.publish(LESSON)
    course.open()
    course.solve(course.page.evaluate(NAMES)[3:])
    changed = LESSON.replace("np.eye(3).ndim", "np.eye(3).size")
    for text, count in ((changed, 0), (LESSON.replace("a matrix", "a table"), 0), (LESSON, 1)):
        course.publish(text)
        course.open()
        assert len(course.asks(".solved")) == count


def test_check_asks_for_an_id_where_two_answers_are_the_same(capsys):
    assert main(["check", str(FIXTURES / "lesson-without-ids.md")]) == 0
    warnings = re.findall(r":(\d+): warning: the exercise on line (\d+)", capsys.readouterr().out)
    assert warnings == [("16", "22"), ("22", "16")]


@pytest.mark.sweep
def test_a_steps_link_shows_its_questions_after_an_exercise_is_put_above(course):
    course.page.unroute(FIRST_DOWNLOAD)
    course.publish(LESSON)
    course.open()
    course.page.get_by_role("button", name="Another one").last.click()
    expect(course.page.locator(".ask").nth(2)).not_to_contain_text("2", timeout=120_000)
    asks = course.asks()
    course.page.locator("#open-share").click()
    link = course.page.get_by_label("Link", exact=True).input_value()
    course.page.evaluate("localStorage.clear()")
    course.publish(LESSON.replace("```exercise", TWIN + "```exercise", 1))
    course.open(link.removeprefix(course.base))
    expect(course.page.locator(".ask")).to_have_text(["And a transpose?", *asks], timeout=120_000)
