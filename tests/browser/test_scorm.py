"""The SCORM package, in scorm-again's SCORM 1.2 runtime and in a stand-in for Moodle."""

import json
import shutil
import time
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tests.browser.chromium import find_chromium
from tests.browser.framing import NODE_MODULES, ready, withhold_python
from tests.browser.hosts import WithWrongTypes, serving
from tests.browser.moodle import KEY, Moodle

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = json.loads((FIXTURES / "scorm-v1.json").read_text("utf-8"))
LAUNCH = """(cmi) => {
  window.API = new Scorm12API({ autocommit: false, logLevel: 5 });
  API.loadFromJSON({ cmi });
  window.refusals = [];
  const set = API.LMSSetValue.bind(API);
  API.LMSSetValue = (name, value) => {
    const answer = set(name, value);
    if (answer !== "true") refusals.push(name);
    return answer;
  };
  document.body.innerHTML = '<iframe src="package/index.html" width=1200 height=680></iframe>';
}"""


@pytest.fixture(scope="module")
def lms(tmp_path_factory):
    lessons, folder = tmp_path_factory.mktemp("lessons"), tmp_path_factory.mktemp("lms")
    text = (FIXTURES / "lesson-v1.md").read_text("utf-8")
    link = "\n[Views](embed.html?explorer=views)\n"
    (lessons / "lesson-v1.md").write_text(text + link, "utf-8")
    assert main(["build", str(folder / "course.zip"), "--scorm", "--lessons", str(lessons)]) == 0
    with zipfile.ZipFile(folder / "course.zip") as package:
        package.extractall(folder / "package")
    shutil.copy(NODE_MODULES / "scorm-again/dist/scorm12.min.js", folder)
    (folder / "index.html").write_text(
        '<!doctype html><script src="scorm12.min.js"></script><body>'
    )
    with serving(folder, WithWrongTypes) as address:
        yield address


def launch(page, lms, suspend_data="", **core):
    page.goto(lms)
    page.evaluate(LAUNCH, {"suspend_data": suspend_data, "core": {"student_id": "ada", **core}})
    return page.frame_locator("iframe")


def stored(page):
    assert page.evaluate("refusals") == []
    cmi = page.evaluate("JSON.parse(JSON.stringify(API.cmi))")
    return cmi["core"] | {"suspend_data": cmi["suspend_data"], "raw": cmi["core"]["score"]["raw"]}


def leave(page):
    page.locator("iframe").evaluate("frame => frame.src = 'about:blank'")
    page.wait_for_function("API.isTerminated()")
    return stored(page)


def press(frame, name, exercise=None):
    within = frame.locator(f'[data-exercise="{exercise}"]') if exercise else frame
    within.get_by_role("button", name=name, exact=True).click()
    ready(frame)


def fix(page, frame, exercise, code):
    editor = frame.locator(f'[data-exercise="{exercise}"] .cm-content')
    editor.press("ControlOrMeta+a")
    page.keyboard.insert_text(code)
    press(frame, "Check", exercise)


@pytest.mark.sweep
def test_it_scores_resumes_on_another_computer_and_completes(visitor, lms):
    page = visitor().page
    frame = ready(launch(page, lms))
    assert (stored(page)["lesson_status"], stored(page)["raw"]) == ("incomplete", "")
    frame.get_by_label("Your answer").fill("(5,)")
    press(frame, "Check", "row-shape")
    press(frame, "View", "row-2")
    assert stored(page)["raw"] == "20"
    press(frame, "Copy", "row-2")
    press(frame, "Another one")
    question = frame.locator(".setup").first.inner_text()
    press(frame, "Next")
    left = leave(page)
    assert (left["raw"], left["lesson_status"], left["exit"]) == ("40", "incomplete", "suspend")
    assert left["session_time"] > "00:00:00"

    page = visitor().page
    kept = {name: left[name] for name in ("lesson_location", "lesson_status", "suspend_data")}
    frame = ready(launch(page, lms, entry="resume", **kept))
    expect(frame.locator(".current h2")).to_have_text("Find it")
    frame.get_by_label("Index", exact=True).fill("0, 0, 1, 2")
    press(frame, "Check the selected cell")
    press(frame, "Back")
    expect(frame.locator(".setup").first).to_have_text(question)
    expect(frame.locator(".current .solved")).to_have_count(2)
    frame.get_by_role("link", name="Step 3").click()
    fix(page, frame, "last-column", "last = np.eye(2, 3)[:, 2]")
    assert (stored(page)["raw"], stored(page)["lesson_status"]) == ("80", "incomplete")
    fix(page, frame, "flip", "flip = np.flipud")
    left = leave(page)
    assert (left["raw"], left["lesson_status"]) == ("100", "completed")


@pytest.fixture
def page(visitor):
    page = visitor().page
    withhold_python(page)
    return page


def test_state_in_version_1_resumes_and_is_not_the_next_student_s(page, lms):
    frame = launch(page, lms, **SAVED)
    expect(frame.locator(".current h2")).to_have_text("In code")
    expect(frame.locator('.solved[data-exercise="last-column"]')).to_have_count(1)
    left = leave(page)
    assert (left["raw"], left["suspend_data"]) == ("40", SAVED["suspend_data"])

    frame = launch(page, lms, student_id="grace")
    expect(frame.locator("#failure")).to_be_visible()
    expect(frame.locator(".solved")).to_have_count(0)
    assert leave(page)["suspend_data"] == "1;;"


def test_an_lms_that_reopens_a_finished_attempt_gets_the_lower_score(page, lms):
    """As if this student had finished a course that had only two of the five exercises."""
    frame = launch(page, lms, **SAVED | {"lesson_status": "completed"}, score={"raw": "100"})
    expect(frame.locator('.solved[data-exercise="last-column"]')).to_have_count(1)
    left = leave(page)
    assert (left["raw"], left["lesson_status"]) == ("40", "completed")


def test_damaged_state_starts_afresh(page, lms):
    frame = launch(page, lms, "{]", lesson_location="../../index#<b>")
    expect(frame.locator("#failure")).to_be_visible()
    expect(frame.locator(".current h2")).to_have_text("One row")
    assert leave(page)["suspend_data"] == "1;;"


@pytest.mark.parametrize(("data", "mode"), [("2;future", "normal"), ("1;;", "review")])
def test_newer_state_and_reviews_change_nothing(page, lms, data, mode):
    frame = launch(page, lms, data, lesson_mode=mode, lesson_location="lesson-v1#find")
    frame.get_by_role("button", name="Next", exact=True).click()
    expect(frame.locator(".current h2")).to_have_text("In code")
    left = leave(page)
    assert (left["suspend_data"], left["lesson_location"]) == (data, "lesson-v1#find")


def test_a_refused_save_can_be_retried(page, lms):
    frame = launch(page, lms)
    expect(frame.locator("#failure")).to_be_visible()
    page.evaluate("() => { API.LMSCommit = () => 'false' }")
    frame.get_by_role("button", name="Next", exact=True).click()
    expect(frame.locator("#notices")).to_contain_text("did not save your progress")
    page.evaluate("() => { API.LMSCommit = () => (window.committed = 'true') }")
    frame.locator("#notices").get_by_role("button", name="Retry").click()
    expect(frame.locator("#notices")).to_be_empty()
    assert page.evaluate("committed")


def test_a_package_in_a_window_of_its_own_finds_the_lms(page, lms):
    launch(page, lms)
    expect(page.frame_locator("iframe").locator("#failure")).to_be_visible()
    leave(page)
    page.evaluate("() => { window.API = new Scorm12API({ logLevel: 5 }) }")
    with page.expect_popup() as opened:
        page.evaluate("() => { open('package/index.html') }")
    page.wait_for_function("API.cmi.core.lesson_location === 'lesson-v1#row'")
    expect(opened.value.locator("#notices")).to_be_empty()


def test_a_link_to_an_explorer_opens_beside_the_course(page, lms):
    withhold_python(page.context)
    frame = launch(page, lms, **SAVED)
    with page.context.expect_page() as opened:
        frame.get_by_role("link", name="Views").click()
    expect(opened.value.locator("html.opened .explorer")).to_be_visible()
    expect(opened.value.locator("#notices")).to_be_empty()
    assert not page.evaluate("API.isTerminated()")


def test_without_an_lms_it_says_that_nothing_is_reported(page, lms):
    page.goto(lms + "package/index.html")
    expect(page.locator("#notices")).to_contain_text("your score is not being reported")
    expect(page.locator("#open-share")).to_have_count(0)


@pytest.mark.sweep
def test_a_reloaded_window_says_to_launch_again_and_stores_nothing(page, lms):
    withhold_python(page.context)
    page.goto(lms)
    page.evaluate(
        """() => {
          window.API = new Scorm12API({ logLevel: 5 });
          API.loadFromJSON({ cmi: { core: { student_id: "ada" } } });
        }"""
    )
    with page.expect_popup() as opened:
        page.evaluate("() => { open('package/index.html') }")
    window = opened.value
    expect(window.locator("#failure")).to_be_visible()
    window.reload()
    expect(window.locator("#notices")).to_contain_text("Launch the course again")
    window.get_by_label("Your answer").fill("nobody's")
    assert "nobody's" not in window.evaluate("JSON.stringify([localStorage, sessionStorage])")


RESTORE = """for (const type of ["pagehide", "pageshow"])
  dispatchEvent(new PageTransitionEvent(type, { persisted: true }))"""
COMING_BACK = pytest.mark.parametrize(
    "by",
    ["location.reload()", pytest.param(RESTORE, marks=pytest.mark.sweep)],
    ids=["reload", "back"],
)


@pytest.fixture
def moodle(page, lms):
    """Ada is at work, with one of the five exercises solved and an answer typed."""
    moodle = Moodle(page, lms)
    moodle.launch()
    moodle.solve("row-shape")
    moodle.answer.fill("Ada's")
    return moodle


@COMING_BACK
@pytest.mark.sweep
def test_coming_back_to_a_finished_session_shows_and_stores_nobody_s_work(moodle, by):
    before = moodle.storage()
    moodle.reload(by)
    moodle.shows(0, notice="Launch the course again")
    moodle.answer.fill("nobody's")
    assert moodle.storage() == before


@pytest.mark.sweep
@COMING_BACK
def test_coming_back_at_a_lesson_s_address_reconnects_if_the_lms_allows(moodle, by):
    moodle.set(reopens=True)
    moodle.launch()
    assert moodle.frame.url.endswith("/lesson/lesson-v1.html#row")
    moodle.reload(by)
    moodle.shows(1, "Ada's")
    moodle.solve("flip")
    assert moodle.value("core.score.raw") == "40"


@pytest.mark.sweep
def test_the_browser_s_own_back_cache_restores_nobody_s_work(browser, lms):
    chromium = browser.browser_type
    with chromium.launch(
        executable_path=find_chromium(SimpleNamespace(chromium=chromium)),
        ignore_default_args=["--disable-back-forward-cache"],
    ) as caching:
        page = caching.new_page()
        withhold_python(page)
        moodle = Moodle(page, lms)
        moodle.launch()
        moodle.answer.fill("Ada's")
        expect(moodle.frame.locator("#failure")).to_be_visible()
        page.goto(lms + "package/imsmanifest.xml")
        # Playwright loses track of a restored page, so ask the browser directly.
        devtools = page.context.new_cdp_session(page)
        devtools.send("Runtime.evaluate", {"expression": "history.back()"})
        seen = """["#notices", ".answer"]
          .map((part) => frames[0].document.querySelector(part))
          .map((element) => element.value ?? element.innerText).join("|")"""
        text, deadline = "", time.monotonic() + 15
        while "Launch the course again" not in text and time.monotonic() < deadline:
            time.sleep(0.2)
            text = devtools.send("Runtime.evaluate", {"expression": seen})["result"].get(
                "value", ""
            )
        assert "Launch the course again" in text
        assert "Ada's" not in text


@pytest.mark.sweep
def test_a_page_restored_for_another_student_has_none_of_the_first_s_work(moodle):
    moodle.reload(f"parent.moodle.launch('grace'); {RESTORE}")
    moodle.shows(0)
    assert (moodle.value("suspend_data", "grace"), moodle.value("core.score.raw")) == ("1;;", "20")


@pytest.mark.sweep
def test_without_a_student_id_it_reports_but_neither_reads_nor_stores(moodle):
    moodle.page.evaluate("key => { localStorage[key] = localStorage[`${key}:ada`] }", KEY)
    before = moodle.storage()
    moodle.launch("")
    moodle.shows(0)
    moodle.answer.fill("nobody's")
    expect(moodle.frame.locator("#notices")).to_contain_text("not being saved")
    assert (moodle.storage(), moodle.value("suspend_data", "")) == (before, "1;;")


def test_resuming_merges_a_lost_commit_with_work_from_another_computer(moodle):
    moodle.set(network="offline")
    moodle.solve("flip", "former-name")
    moodle.leave()
    assert moodle.value("core.score.raw") == "20"
    attempts = moodle.page.evaluate("moodle.attempts")
    attempts["ada"]["cmi.suspend_data"] = SAVED["suspend_data"]
    moodle.set(network="up", attempts=attempts)
    moodle.launch()
    assert moodle.value("core.score.raw") == "60"
    kept = json.loads(moodle.storage()[0][f"{KEY}:ada"])
    assert "lesson-v1/former-name" in kept["solved"]
    assert [seed for seed in kept["seeds"].values() if seed] == [7]


@pytest.mark.sweep
def test_an_attempt_whose_first_commit_was_lost_is_not_taken_for_a_new_one(page, lms):
    moodle = Moodle(page, lms)
    moodle.set(network="offline")
    moodle.launch()
    moodle.set(network="up")
    moodle.solve("row-shape")
    assert moodle.value("core.lesson_location") is None
    moodle.answer.fill("Ada's")
    moodle.launch()
    moodle.shows(1, "Ada's")


def solve_all(moodle):
    keys = json.loads(moodle.frame.locator("#site-data").text_content())["scorm"]
    moodle.solve(*(key.removeprefix("lesson-v1/") for key in keys))


def result(moodle):
    return moodle.value("core.score.raw"), moodle.value("core.lesson_status")


@pytest.mark.parametrize(
    ("before", "after", "notice"),
    [
        (("66", "incomplete"), ("40", "incomplete"), ""),
        (("100", "completed"), ("100", "completed"), "start a new attempt"),
    ],
    ids=["at work", "finished"],
)
def test_in_moodle_added_exercises_count_only_for_those_at_work(page, lms, before, after, notice):
    """The student solved two exercises, before the course grew to five."""
    moodle = Moodle(page, lms)
    attempt = dict(zip(["cmi.core.score.raw", "cmi.core.lesson_status"], before, strict=True))
    attempt |= {"cmi.suspend_data": SAVED["suspend_data"], "cmi.core.exit": "suspend"}
    moodle.set(attempts={"ada": attempt})
    moodle.launch()
    moodle.shows(2, notice=notice)
    moodle.leave()
    assert result(moodle) == after


def test_in_moodle_a_student_resumes_until_the_course_is_completed_and_never_passes(moodle):
    moodle.leave()
    assert result(moodle) == ("20", "incomplete")
    moodle.launch()
    solve_all(moodle)
    moodle.leave()
    assert result(moodle) == ("100", "completed")


@pytest.mark.sweep
def test_a_mastery_score_in_the_manifest_would_fail_a_student_who_takes_a_break(page, lms):
    score = "<adlcp:masteryscore>80</adlcp:masteryscore>"
    page.route("**/imsmanifest.xml", lambda route: route.fulfill(body=score))
    moodle = Moodle(page, lms)
    moodle.launch()
    moodle.solve("row-shape")
    moodle.leave()
    assert result(moodle) == ("20", "failed")
    moodle.launch()
    moodle.shows(1, notice="nothing is recorded")


ELSEWHERE = {"cmi.suspend_data": "1;;", "cmi.comments": "Attempt tag 00000000."}


@pytest.mark.sweep
@pytest.mark.parametrize(("attempt", "answer"), [({}, ""), (ELSEWHERE, "Ada's")])
def test_a_later_attempt_inherits_no_marks(moodle, attempt, answer):
    moodle.leave()
    moodle.set(attempts={"ada": attempt})
    moodle.launch()
    moodle.shows(0, answer)
    assert (moodle.value("suspend_data"), moodle.value("core.score.raw")) == ("1;;", None)


@pytest.mark.sweep
@pytest.mark.parametrize("mode", [None, "browse"])
def test_a_review_or_a_preview_says_that_nothing_is_recorded(moodle, mode):
    moodle.set(forceCompleted=True)
    moodle.solve("find-five")
    moodle.set(network="offline")
    moodle.solve("flip")
    moodle.leave()
    moodle.set(network="up")
    before = moodle.storage(), moodle.page.evaluate("moodle.attempts")
    moodle.launch(mode=mode)
    moodle.shows(2, "Ada's", notice="nothing is recorded")
    moodle.answer.fill("second thoughts")
    moodle.leave()
    assert (moodle.storage(), moodle.page.evaluate("moodle.attempts")) == before


@pytest.mark.sweep
def test_a_retry_reaches_an_lms_that_counts_a_failed_request_as_sent(moodle):
    moodle.set(network="failing")
    solve_all(moodle)
    retry = moodle.frame.locator("#notices").get_by_role("button", name="Retry")
    retry.click()
    expect(retry).to_be_visible()
    moodle.set(network="up")
    retry.click()
    expect(retry).to_have_count(0)
    assert result(moodle) == ("100", "completed")


@pytest.mark.sweep
def test_a_session_that_ends_under_the_page_says_to_launch_again(moodle):
    moodle.page.evaluate("API.LMSFinish('')")
    moodle.solve("flip")
    expect(moodle.frame.locator("#notices")).to_contain_text("Launch the course again")
    moodle.launch()
    assert moodle.value("core.score.raw") == "40"
