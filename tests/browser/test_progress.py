"""Progress and typed code are kept in the browser, and storage that misbehaves harms nothing."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.framing import withhold_python

KEY = "tensor-explorer:/courses/ml-101/"
VERSION_1 = (Path(__file__).parent.parent / "fixtures" / "progress-v1.json").read_text()


def store(learner, text):
    learner.page.evaluate("([key, text]) => localStorage.setItem(key, text)", [KEY, text])


def stored(learner):
    return learner.page.evaluate("key => localStorage.getItem(key)", KEY)


def tally(learner):
    return learner.page.locator(".menu li small").first


def test_version_1_opens_whole(learner):
    store(learner, VERSION_1)
    learner.go("playground.html")
    expect(learner.page.locator(".cm-content")).to_have_text("kept = np.eye(2)")
    expect(tally(learner)).to_contain_text("2 of ")
    learner.go("index.html#offset")
    expect(learner.exercise("offset").locator(".answer")).to_have_value("29")
    expect(learner.go("index.html#program").step.locator(".cm-content")).to_have_text(
        "print('mine')"
    )
    question = learner.go("index.html#practice-shapes").exercise("size")
    expect(question).to_contain_text("Solved")
    expect(question).to_contain_text("(4, 7, 14, 3)")


def test_progress_is_stored_and_can_be_cleared(learner):
    learner.go("index.html#offset").answer("offset", "29")
    assert '"image-batch/offset":true' in stored(learner)
    learner.page.get_by_text("Lessons", exact=True).click()
    learner.press("Clear my progress")
    expect(tally(learner)).to_contain_text("1 of ")
    learner.press("Press again to erase answers and code")
    expect(tally(learner)).to_contain_text("0 of ")
    expect(learner.exercise("offset").locator(".answer")).to_have_value("")


@pytest.mark.parametrize("text", ["{not json", "null", '{"version":1,"solved":7,"seeds":[[]]}'])
def test_corrupt_storage_does_not_stop_the_course(learner, text):
    store(learner, text)
    expect(learner.go("lesson/image-batch.html#offset").answer("offset", "29")).to_contain_text(
        "Correct"
    )
    expect(tally(learner)).to_contain_text("1 of ")


NEWER = '{"version":2,"anything":[1]}'


@pytest.mark.parametrize(
    ("script", "left"),
    [
        (f"localStorage.setItem('{KEY}', '{NEWER}')", NEWER),
        (
            "Storage.prototype.setItem = () => { throw new DOMException('QuotaExceededError') }",
            None,
        ),
    ],
    ids=["newer", "full"],
)
def test_storage_that_cannot_be_written_is_left_untouched(visitor, script, left):
    learner = visitor()
    withhold_python(learner.page)
    learner.page.add_init_script(script)
    learner.page.goto(learner.base + "index.html#offset")
    learner.exercise("offset").locator(".answer").fill("12")
    learner.page.get_by_role("link", name="Playground").click()
    expect(learner.page.get_by_role("heading", name="Playground")).to_be_visible()
    learner.page.go_back()
    expect(learner.exercise("offset").locator(".answer")).to_have_value("12")
    assert stored(learner) == left
    assert learner.problems == ["Failed to load resource: net::ERR_FAILED"]  # That is Python.


def test_a_link_to_another_question_leaves_typed_work_alone(learner):
    code = learner.go("lesson/debugging.html#mend-heads").step.locator(".cm-content")
    learner.write_code("mine = 1", learner.step)
    expect(learner.go("lesson/debugging.html#v=1&exercise=heads&seed=2").step).to_contain_text(
        "T, H"
    )
    learner.go("lesson/debugging.html#mend-heads")
    expect(code).to_have_text("mine = 1")


def test_changing_a_links_code_leaves_the_learners_own_alone(learner):
    learner.go("playground.html").run("mine = np.arange(4)")
    learner.go("playground.html#v=1&code=np.ones(3)").run("np.ones(5)")
    edited, editor = (
        learner.page.url.removeprefix(learner.base),
        learner.page.locator(".cm-content"),
    )
    learner.go("playground.html")
    expect(editor).to_have_text("mine = np.arange(4)")
    learner.go(edited)
    expect(editor).to_have_text("np.ones(5)")
