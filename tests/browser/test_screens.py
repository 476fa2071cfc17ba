"""The text and its picture are in view together, in a window of any size."""

import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.locations import LESSONS
from tests.browser.framing import course_page, ready, violations
from tests.browser.hosts import Faulty, serving
from tests.browser.learner import moved_share, stage_pixels
from tests.sweeps import swept

PHONE, HALF, LAPTOP, PROJECTOR = (390, 720), (900, 700), (1280, 720), (1920, 1080)
GEOMETRY = Path(__file__).with_name("geometry.js").read_text().split("export default")[1]


def resize(learner, size):
    learner.page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    return at_rest(learner)


def at_rest(learner):
    """A new size is noticed in the next frame, and sent to Python only after a pause."""
    learner.page.evaluate("""async () => {
      for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
      await new Promise((done) => setTimeout(done, 100));
    }""")
    return learner.settle()


def seen(learner):
    return learner.page.evaluate(GEOMETRY)


def picture(learner):
    return learner.page.locator(".picture .live").bounding_box()


@pytest.mark.parametrize("size", [PHONE, HALF, LAPTOP], ids=str)
@swept("lesson", read_course(LESSONS), ids=lambda lesson: lesson.slug)
def test_every_step_shows_its_heading_picture_and_readout(learner, lesson, size):
    resize(learner, size).go(f"lesson/{lesson.slug}.html")
    for step in lesson.steps:
        expect(learner.settle().step).to_have_attribute("data-id", step.id)
        found = seen(learner)
        assert found["heading"] == found["readout"] == found["buttons"] == 1, (step.id, found)
        assert found["picture"] >= (2 / 3 if size == PHONE else 1), (step.id, found)
        assert max(found["selected"], default=1) == 1, (step.id, found)
        assert found["smallest"] >= 11, (step.id, found)
        # The next step must not open where this one was left.
        learner.page.evaluate("document.querySelectorAll('main *').forEach(e => e.scrollTop = 999)")
        if step is not lesson.steps[-1]:
            learner.press("Next")


@pytest.mark.sweep
@pytest.mark.parametrize("size", [(390, 664), HALF, PROJECTOR], ids=str)
def test_python_takes_over_without_a_jump(site, visitor, size):
    gate = threading.Event()
    with serving(site, Faulty, faults={}, gates={"/interpreter-": gate}) as address:
        viewport = dict(zip(("width", "height"), size, strict=True))
        learner = visitor(address, viewport=viewport, reduced_motion="reduce")
        learner.page.goto(address)
        learner.page.evaluate("document.fonts.ready")
        before, place = stage_pixels(learner), learner.selection.bounding_box()
        gate.set()
        assert at_rest(learner).selection.bounding_box() == pytest.approx(place, abs=1)
        assert moved_share(before, stage_pixels(learner)) < 0.003
        drawn = picture(learner)
        assert picture(at_rest(learner.press("Next element"))) == drawn
        assert learner.problems == []


def test_a_projector_is_filled(learner):
    resize(learner, PROJECTOR).go("index.html#storage")
    panel, places = learner.page.locator(".explorer").bounding_box(), learner.cells(35)
    assert picture(learner)["height"] > 0.65 * panel["height"]
    assert max(x for x, _ in places) > panel["x"] + 0.9 * panel["width"]
    assert seen(learner)["smallest"] >= 14


def test_on_a_phone_a_button_in_the_text_leaves_text_and_picture_in_place(learner):
    resize(learner, PHONE).go("index.html#index")
    button = learner.page.get_by_role("button", name="X[-1, 0, 0, -1]")
    button.scroll_into_view_if_needed()
    before = button.bounding_box()
    learner.press("X[-1, 0, 0, -1]")
    expect(learner.selection).to_contain_text("= 20")
    assert button.bounding_box() == before and seen(learner)["picture"] == 1


def test_on_a_phone_the_settings_unfold_and_the_picture_takes_the_screen(learner):
    page = resize(learner, PHONE).go("index.html#scramble").page
    expect(page.get_by_label("Shape", exact=True)).to_be_hidden()
    assert violations(page) == []
    learner.press("Settings").type("Shape", "2, 2, 2, 3")
    assert seen(at_rest(learner))["readout"] == 1 and violations(page) == []
    small = picture(at_rest(learner.press("Settings")))
    at_rest(learner.press("Full screen"))
    expect(learner.step).to_be_hidden()
    assert picture(learner)["height"] > 1.5 * small["height"] and seen(learner)["picture"] == 1
    expect(learner.click_cell(23).selection).to_contain_text("X[1, 1, 1, 2] = 23")
    page.keyboard.press("Escape")
    expect(learner.step).to_be_visible()
    page.wait_for_function("!document.fullscreenElement")


def test_an_answer_can_be_typed_with_the_keyboard_up(learner):
    page = resize(learner, PHONE).go("index.html#index").page
    field = learner.step.get_by_label("Your answer")
    field.click()
    resize(learner, (390, 400))
    expect(field).to_be_in_viewport(ratio=1)
    assert seen(learner)["picture"] > 2 / 3
    page.keyboard.type("23")
    learner.press("Check")
    expect(learner.step.locator(".feedback strong")).to_be_in_viewport(ratio=1)
    assert seen(resize(learner, PHONE))["readout"] == 1
    expect(page.get_by_role("button", name="Next", exact=True)).to_be_in_viewport(ratio=1)


def test_on_a_phone_run_puts_the_keyboard_away_and_shows_the_result(learner):
    page = resize(learner, PHONE).go("playground.html").page
    learner.write_code("x = torch.arange(6)\n" + "x = x + 1\n" * 30 + "print('done')")
    resize(learner, (390, 400))
    expect(page.locator(".cm-line").last).to_be_in_viewport()
    expect(page.get_by_role("button", name="Run")).to_be_in_viewport(ratio=1)
    learner.press("Run")
    expect(page.locator(".cm-content")).not_to_be_focused()
    found = seen(resize(learner, PHONE))
    assert found["picture"] == found["readout"] == 1
    expect(page.locator(".output")).to_be_in_viewport(ratio=1)
    expect(page.locator(".cards :checked")).to_be_in_viewport()


def test_arrow_keys_keep_the_selection_in_view_of_a_picture_that_scrolls(learner):
    resize(learner, PHONE).explore("shapes", shape="15, 3", panels="none")
    assert seen(learner)["picture"] < 1
    for key in ("Control+End", "Control+Home"):
        learner.page.locator("#grid-tensor").press(key)
        assert seen(learner.settle())["selected"] == [1]


@pytest.mark.parametrize(("size", "side", "way"), [(LAPTOP, "width", 1), (PHONE, "height", -1)])
def test_the_splitter_moves_by_pointer_and_by_keyboard(learner, size, side, way):
    page, splitter = resize(learner, size).page, learner.page.get_by_role("separator")

    def text():
        found = seen(at_rest(learner))
        assert found["readout"] == max(found["selected"]) == 1
        return page.locator(".pane").bounding_box()[side]

    usual, box = text(), splitter.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60 * way, y + 60 * way, steps=3)
    page.mouse.up()
    assert (dragged := text()) > usual + 50
    splitter.press("ArrowLeft")
    assert usual < text() < dragged
    splitter.press("Enter")
    assert text() == usual


@pytest.mark.sweep
def test_touch_selects_and_a_swipe_scrolls_only_the_text(visitor):
    phone = {"viewport": {"width": 390, "height": 720}, "device_scale_factor": 2}
    learner = visitor(has_touch=True, is_mobile=True, **phone).start("index.html#storage")
    page = learner.page
    page.touchscreen.tap(*learner.cells(22)[0])
    expect(learner.settle().selection).to_contain_text("X[1, 0, 1, 1] = 22")
    before, touch = picture(learner), page.context.new_cdp_session(page).send
    for kind, up in [("Start", 0), *(("Move", n) for n in range(20, 120, 20))]:
        points = [{"x": 200, "y": 640 - up}]
        touch("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    touch("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("document.querySelector('.steps').scrollTop > 0", timeout=5000)
    assert picture(learner) == before and learner.problems == []


@pytest.mark.sweep
def test_a_low_frame_that_is_never_resized_holds_the_whole_explorer(visitor, base):
    page = visitor().page
    address = f"{base}embed.html?explorer=image-batch#v=1&panels=order"
    with course_page(f'<iframe src="{address}" width=860 height=320></iframe>') as course:
        page.goto(course)
        found = ready(page.frame_locator("iframe")).locator("html").evaluate(GEOMETRY)
    assert found["picture"] == found["readout"] == found["buttons"] == 1
    assert found["smallest"] >= 11
