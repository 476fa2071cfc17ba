"""Boxes and footnotes in the browser: what is folded stays out of sight until it is opened."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tests.browser.framing import ready, withhold_python
from tests.browser.hosts import serving

FIXTURE = Path(__file__).parents[1] / "fixtures/lesson-with-boxes.md"
LESSON = "lesson/lesson-with-boxes.html"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    lessons, out = tmp_path_factory.mktemp("lessons"), tmp_path_factory.mktemp("site")
    shutil.copy(FIXTURE, lessons)
    (lessons / "a.md").write_text("# Plain\n\n## Step\n\n```explorer slicing\n```\n")
    assert main(["build", str(out), "--lessons", str(lessons)]) == 0
    return out


@pytest.fixture(scope="module")
def course(folder):
    with serving(folder) as address:
        yield address


def test_comments_are_in_no_page_and_folded_text_only_in_its_lesson(folder):
    pages = {str(p.relative_to(folder)): p.read_text("utf-8") for p in folder.rglob("*.html")}
    assert [name for name, html in pages.items() if "SECRET" in html] == []
    assert [name for name, html in pages.items() if "FOLDED" in html] == [LESSON]
    assert "FOLDED" not in pages[LESSON].partition('class="page-data"')[2]
    assert "--tone" not in pages["index.html"]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_box_opens_by_keyboard_and_prints_as_it_stands(visitor, course, scripts):
    page = visitor(java_script_enabled=scripts).page
    withhold_python(page)
    page.goto(course + LESSON)
    folded = page.get_by_text("FOLDED").locator("visible=true")
    expect(page.get_by_text("Rows count from 0.").first).to_be_visible()
    for media in ("print", "screen"):
        page.emulate_media(media=media)
        expect(folded).to_have_count(0)
    page.locator("summary", has_text="What does").press("Enter")
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        expect(folded).to_contain_text(["one row, with its axis", "never drops an axis"])


def test_an_embedded_exercise_in_a_box_is_shown_alone(visitor, course):
    page = visitor().page
    withhold_python(page)
    page.goto(course + "embed.html?lesson=lesson-with-boxes&exercise=rows")
    expect(page.get_by_text("How many rows")).to_be_visible()
    expect(page.locator(".admonition > .title").locator("visible=true")).to_have_count(0)


@pytest.mark.sweep
def test_code_in_a_box_runs_once_it_is_opened(visitor, course):
    page = visitor().page
    page.goto(course)
    ready(page)
    page.get_by_role("link", name="Next lesson").click()
    page.get_by_role("link", name="Step 2").click()
    box = page.locator(".current details")
    expect(box).to_have_css("border-left-width", "3px")
    box.locator("summary").first.click()
    box.get_by_role("button", name="Run").click()
    expect(box.locator(".output")).to_have_text("FOLDED [0. 1.]")
