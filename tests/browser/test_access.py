"""Every page for every student: screen readers, keyboards, touch, zoom and small screens."""

import pytest
from playwright.sync_api import expect

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.explorers import EXPLORERS, open_explorer
from tensor_explorer.locations import LESSONS
from tensor_explorer.scene.facets import row_and_column
from tests.browser.framing import violations
from tests.sweeps import swept

COURSE = read_course(LESSONS)
by_lesson = swept("lesson", COURSE, ids=lambda lesson: lesson.slug)


def assert_accessible(learner):
    page = learner.page
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert violations(page) == [], f"{page.url}, {scheme}"


@by_lesson
def test_axe_finds_nothing_in_a_lesson(learner, lesson):
    learner.go(f"lesson/{lesson.slug}.html")
    # All steps at once, since each is otherwise hidden from axe.
    learner.page.evaluate(
        "document.querySelectorAll('.step').forEach((s) => s.classList.add('current'))"
    )
    assert_accessible(learner)


@swept("explorer", EXPLORERS)
def test_axe_finds_nothing_in_an_explorer(learner, explorer):
    assert_accessible(learner.explore(explorer))


def test_axe_finds_nothing_in_messages_menus_and_dialogs(learner):
    learner.go("index.html#offset").answer("offset", "1")
    learner.press("Hint").press("Show solution").type("Index", "9")
    assert_accessible(learner)
    learner.go("playground.html").run("x = torch.ones(2, 3)  # 'a'\nprint('a')\nx.t().view(6)")
    assert_accessible(learner)
    assert_accessible(learner.press("Export"))
    learner.press("Close").page.get_by_text("Lessons", exact=True).click()
    assert_accessible(learner)


def test_the_twin_announces_index_names_value_and_position(learner):
    twin = learner.choose("NCHW").page.get_by_role("grid", name="Y, shape (2, 3, 2, 3)")
    twin.press("ArrowLeft")
    learner.settle()
    active = learner.page.locator(f"#{twin.get_attribute('aria-activedescendant')}")
    expect(active).to_have_text(
        "[0, 1, 1, 1] = 13, image 0, green, row 1, column 1, storage position 13"
    )
    expect(active).to_have_attribute("aria-selected", "true")
    learner.press("Next element")
    expect(learner.page.locator("#announcement")).to_contain_text("Y[0, 1, 1, 2] = 16")


def tab_to(learner, target):
    """Press Tab, or Shift+Tab, until `target` has the focus and shows it."""
    element = target.element_handle()
    side = """(e) => {
      const place = e.compareDocumentPosition(document.activeElement);
      return !place ? "" : place & Node.DOCUMENT_POSITION_FOLLOWING ? "Shift+Tab" : "Tab";
    }"""
    for _ in range(60):
        if not (key := element.evaluate(side)):
            break
        learner.page.keyboard.press(key)
    outlined = "(e) => getComputedStyle(e.closest('.code') ?? e).outlineStyle !== 'none'"
    assert element.evaluate(side) == "" and element.evaluate(outlined)


def answer_by_keyboard(learner, exercise):
    asked, form, keyboard = (
        make_question(exercise, 0),
        learner.exercise(exercise.id),
        learner.page.keyboard,
    )
    shown = verdicts.question_for_page(asked)
    if asked.starter:
        tab_to(learner, form.locator(".cm-content"))
        keyboard.press("Control+a")
        keyboard.insert_text(asked.solution)
        return keyboard.press("Control+Enter")
    if asked.kind == "click":
        block = open_explorer(asked.explorer, asked.settings).scene().block(asked.block)
        row, column = row_and_column(block.shape, block.directions, verdicts.expected_answer(asked))
        tab_to(learner, learner.page.locator(f"#grid-{asked.block}"))
        for key in ["Control+Home", *["ArrowDown"] * row, *["ArrowRight"] * column]:
            keyboard.press(key)
        tab_to(learner, form.locator(".check"))
    elif shown["choices"] or asked.options:
        tab_to(learner, form.locator(f".check[value={shown['solution']}]"))
    else:
        tab_to(learner, form.locator(".answer"))
        keyboard.insert_text(shown["solution"])
    return keyboard.press("Enter")


@by_lesson
def test_a_lesson_can_be_finished_by_keyboard_on_a_phone_sized_screen(learner, lesson):
    page = learner.page
    page.set_viewport_size({"width": 390, "height": 844})
    learner.go(f"lesson/{lesson.slug}.html")
    for step in lesson.steps:
        expect(learner.settle().step).to_have_attribute("data-id", step.id)
        for exercise in (part for part in step.parts if part in lesson.exercises):
            answer_by_keyboard(learner, exercise)
            expect(learner.settle().exercise(exercise.id)).to_contain_text("Correct.")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, step.id
        if step is not lesson.steps[-1]:
            tab_to(learner, page.locator("[data-turn='1']"))
            page.keyboard.press("Enter")
    expect(page.locator(".menu [aria-current] small")).to_have_class("complete")


@pytest.mark.parametrize("size", [(640, 360), (320, 640)], ids=["200% zoom", "320 px"])
def test_no_explorer_scrolls_sideways(learner, size):
    learner.page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    for explorer in EXPLORERS:
        learner.explore(explorer)
        assert learner.page.evaluate("document.documentElement.scrollWidth") <= size[0], explorer
        expect(learner.selection).to_be_visible()
        assert learner.selection.bounding_box()["width"] < size[0], explorer
