"""A teacher replaces a SCORM package, and the LMS serves it from another path."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tests.browser.framing import withhold_python
from tests.browser.hosts import serving
from tests.browser.moodle import Moodle
from tests.browser.test_lost_work import FILL

ACTIVITY = "pluginfile.php/71/mod_scorm/content/"
OTHER_ACTIVITY = "pluginfile.php/7/mod_scorm/content/1/"
ELSEWHERE = ["scorm/block:a/5f0c/", "scorm/block:a/19ae/", "scorm/block:b/5f0c/"]
ANSWER = "lesson-v1/row-shape"
TAG, OLD_TAG = "Attempt tag 0000000a.", "Attempt tag 0000000b."


def revision(number):
    return f"{ACTIVITY}{number}/"


@pytest.fixture(scope="module")
def lms(tmp_path_factory):
    lessons, folder = tmp_path_factory.mktemp("lessons"), tmp_path_factory.mktemp("lms")
    shutil.copy(Path(__file__).parents[1] / "fixtures/lesson-v1.md", lessons)
    assert main(["build", str(folder / "course.zip"), "--scorm", "--lessons", str(lessons)]) == 0
    with zipfile.ZipFile(folder / "course.zip") as package:
        package.extractall(folder / "package")
    for path in [revision(1), revision(11), OTHER_ACTIVITY, *ELSEWHERE]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).symlink_to(folder / "package")
    (folder / "index.html").write_text("<!doctype html><body>")
    with serving(folder) as address:
        yield address


@pytest.fixture
def moodle(visitor, lms):
    page = visitor().page
    withhold_python(page)
    return Moodle(page, lms)


def store(moodle, number, typed, solved=(), tag=None, student="ada"):
    """Store a student's work as earlier releases did, under the path of the revision."""
    owner = f"/{revision(number)}:{student}"
    marks = {f"lesson-v1/{name}": True for name in solved}
    progress = {"version": 1, "solved": marks, "seeds": {}, "typed": typed}
    items = {f"tensor-explorer:{owner}": json.dumps(progress)}
    items |= {f"tensor-explorer-attempt:{owner}": tag} if tag else {}
    moodle.page.evaluate("items => { Object.assign(localStorage, items) }", items)


def resume(moodle):
    moodle.set(attempts={"ada": {"cmi.suspend_data": "1;;", "cmi.comments": TAG}})
    moodle.launch(package=revision(11))


def listed(moodle):
    moodle.frame.get_by_role("link", name="Playground", exact=True).click()
    moodle.frame.get_by_role("button", name="My code").click()
    return sorted(moodle.frame.locator("#drafts pre").all_text_contents())


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [(revision(1), revision(11), OTHER_ACTIVITY), ELSEWHERE],
    ids=["moodle", "another lms"],
)
def test_work_stays_with_its_student_and_activity(moodle, first, second, other):
    moodle.launch(package=first)
    moodle.answer.fill("Ada's")
    moodle.frame.get_by_role("link", name="Playground", exact=True).click()
    moodle.frame.locator(".cm-content").fill("mine = 1")
    moodle.launch("grace", package=second)
    moodle.shows(0)
    attempts = moodle.page.evaluate("moodle.attempts")
    moodle.set(attempts={"ada": {"cmi.suspend_data": "1;;", "cmi.comments": TAG}})
    moodle.launch(package=other)
    moodle.shows(0)

    moodle.set(attempts=attempts)
    moodle.launch(package=second)
    moodle.shows(0, "Ada's")
    assert listed(moodle) == ["mine = 1"]
    expect(moodle.frame.locator(".cm-content")).to_have_text("mine = 1")


def test_work_under_several_revisions_is_taken_up_and_the_newest_wins(moodle):
    store(moodle, 2, {ANSWER: "oldest", "playground/own": "a = 2", "playground": "a = 2"})
    store(moodle, 3, {"playground/own": "a = 3"}, ["find-five"], OLD_TAG)
    store(moodle, 9, {ANSWER: "older"}, ["flip"], TAG)
    store(moodle, 10, {ANSWER: "newest"}, ["row-shape"], TAG)
    store(moodle, 10, {ANSWER: "Grace's"}, student="grace")
    for _ in ("taken up", "launched again"):
        resume(moodle)
        moodle.shows(2, "newest")
        assert moodle.value("core.score.raw") == "40"
        assert listed(moodle) == ["a = 2", "a = 3", "older", "oldest"]
    owners = {key.split("content/")[1] for key in moodle.storage()[0]}
    assert owners == {":ada", "10/:grace"}


@pytest.mark.sweep
def test_the_newest_revision_wins_where_releases_named_an_exercise_differently(moodle):
    store(moodle, 1, {"lesson-v1/row-2": "older"})
    store(moodle, 2, {"lesson-v1/q-b76d9faa": "newer"}, tag=TAG)
    resume(moodle)
    typed = json.loads(moodle.storage()[0][f"tensor-explorer:/{ACTIVITY}:ada"])["typed"]
    assert typed.pop("lesson-v1/row-2") == "older"
    assert list(typed.values()) == ["newer"] and "lesson-v1/q-b76d9faa" not in typed


@pytest.mark.sweep
def test_work_is_taken_up_where_there_is_no_room_for_a_second_copy(moodle):
    store(moodle, 1, {ANSWER: "Ada's" * 1000}, tag=TAG)
    moodle.page.evaluate(FILL)
    resume(moodle)
    moodle.shows(0, "Ada's" * 1000)
    assert f"tensor-explorer:/{revision(1)}:ada" not in moodle.storage()[0]


@pytest.mark.sweep
def test_a_revision_s_unreadable_or_newer_data_is_not_lost(moodle):
    keys = [f"tensor-explorer:/{revision(number)}:ada" for number in (1, 2)]
    items = dict(zip(keys, ["{precious", '{"version":2}'], strict=True))
    moodle.page.evaluate("items => { Object.assign(localStorage, items) }", items)
    resume(moodle)
    expect(moodle.frame.locator("#notices")).to_contain_text("could not be read")
    assert (listed(moodle), moodle.storage()[0][keys[1]]) == (["{precious"], '{"version":2}')


def test_a_new_attempt_starts_empty_and_keeps_what_was_typed_in_the_list(moodle):
    store(moodle, 1, {ANSWER: "(5,)", "playground": "mine = 1"}, ["row-shape"], OLD_TAG)
    moodle.launch(package=revision(11))
    moodle.shows(0)
    assert listed(moodle) == ["(5,)", "mine = 1"]
