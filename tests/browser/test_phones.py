"""On a phone, every step opens with its whole picture and its first sentence in view."""

import threading

from playwright.sync_api import expect

from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.locations import LESSONS
from tests.browser.hosts import Faulty, serving
from tests.browser.test_screens import at_rest, picture, resize, seen
from tests.sweeps import swept

SMALL, USUAL = (375, 553), (390, 664)
"""The room that Safari leaves on an iPhone SE and on an iPhone 14."""
COURSE = read_course(LESSONS)


def assert_steps_open_in_view(learner, lesson, wait):
    for step in lesson.steps:
        expect(learner.step).to_have_attribute("data-id", step.id)
        wait()
        found = seen(learner)
        assert found["picture"] == found["value"] == found["buttons"] == 1, (step.id, found)
        assert found["heading"] > 0.95 and found["sentence"] in (1, None), (step.id, found)
        assert found["smallest"] > 10.95, (step.id, found)
        if step is not lesson.steps[-1]:
            learner.page.get_by_role("button", name="Next", exact=True).click()


@swept("size", [SMALL, USUAL])
@swept("lesson", COURSE, ids=lambda lesson: lesson.slug)
def test_every_step_opens_in_view(learner, lesson, size):
    resize(learner, size).go(f"lesson/{lesson.slug}.html")
    assert_steps_open_in_view(learner, lesson, lambda: at_rest(learner))


@swept("size", [SMALL, USUAL])
@swept("lesson", COURSE, ids=lambda lesson: lesson.slug)
def test_every_step_opens_in_view_before_python_has_started(site, visitor, lesson, size):
    gate = threading.Event()
    with serving(site, Faulty, faults={}, gates={"/interpreter-": gate}) as address:
        learner = visitor(address, viewport={"width": size[0], "height": size[1]})
        learner.page.goto(f"{address}lesson/{lesson.slug}.html")
        assert_steps_open_in_view(
            learner, lesson, lambda: learner.page.evaluate("document.fonts.ready")
        )
        assert learner.state == "loading"
        gate.set()


def test_the_text_gives_way_only_for_the_step_that_needs_it_and_then_keeps_still(learner):
    text = resize(learner, SMALL).page.locator(".steps")

    def height_at(step):
        at_rest(learner.go(f"index.html#{step}"))
        return text.bounding_box()["height"]

    usual, squeezed = height_at("nchw"), height_at("storage")
    assert 100 < squeezed < usual - 40
    drawn = picture(learner)
    assert len(learner.cells(16)) == 3  # In the batch, the logical order and the storage.
    assert picture(at_rest(learner.press("Next element"))) == drawn
    at_rest(learner.press("NCHW", learner.step))
    assert text.bounding_box()["height"] == squeezed and seen(learner)["picture"] == 1
    assert height_at("nchw") == usual
