"""A teacher changes a course and publishes it again, and students' work stays where it belongs."""

import json

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tests.browser.framing import withhold_python
from tests.browser.hosts import serving

STEP = "# {}\n\n## {}\n\n```explorer strides\n```\n\n"
SUM = "```exercise\nask: {} \nhint: ![A dot](dot.svg) [Other](b.md)\nanswer: 1 + 1\n```\n\n"
NEW = "```exercise\nask: New?\nanswer: 7\n```\n\n"
REPAIR = "```exercise\nid: fix_it\nkind: repair\nask: Fix.\nstarter: x = {}\nsolution: x = 1\n"
REPAIR += "check: x\n```\n\n"
BLOCK = "```python\n{}\n```\n\n"
EDITIONS = [
    {
        "a": STEP.format("A", "First")
        + SUM.format("Sun?")
        + REPAIR.format(0)
        + BLOCK.format("a = 1"),
        "b": STEP.format("B", "Other"),
    },
    {
        "a": STEP.format("A", "First")
        + (NEW + SUM.format("Sum?") + REPAIR.format(5))
        + (BLOCK.format("new = 1") + BLOCK.format("a = 1")),
        "b": "---\norder: 1\ncourse: Tensoren\nlang: de\n---\n" + STEP.format("B", "Other"),
    },
]
VERSION_1 = {
    "version": 1,
    "solved": {"a/first-1": True},
    "seeds": {},
    "typed": {"a/first-1": "2", "a/fix-it": "x = 'mine'", "a/code/first-1": "a = 'mine'"},
}


@pytest.fixture(scope="module")
def editions(tmp_path_factory):
    sites = []
    for lessons in EDITIONS:
        source, out = tmp_path_factory.mktemp("lessons"), tmp_path_factory.mktemp("edition")
        (source / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9"/>')
        for name, text in lessons.items():
            (source / f"{name}.md").write_text(text)
        assert main(["build", str(out), "--lessons", str(source)]) == 0
        sites.append(out)
    return sites


@pytest.fixture
def course(editions, visitor, tmp_path):
    """A student on the first edition, and a function that publishes the second in its place."""
    current = tmp_path / "site"
    current.symlink_to(editions[0])

    def republish():
        current.unlink()
        current.symlink_to(editions[1])
        learner.page.goto("about:blank")

    with serving(current, prefix="/course/") as address:
        learner = visitor(address)
        learner.page.route("**/*.html*", lambda route: route.continue_())  # Turns the cache off.
        withhold_python(learner.page)
        yield learner, republish


def test_marks_answers_code_and_links_stay_with_what_they_belong_to(course):
    learner, republish = course
    page = learner.page
    page.goto(learner.base + "playground.html")
    page.evaluate(
        "text => localStorage.setItem('tensor-explorer:/course/', text)", json.dumps(VERSION_1)
    )
    page.goto(learner.base + "lesson/a.html")
    editors = page.locator(".cm-content")
    expect(editors).to_have_text(["x = 'mine'", "a = 'mine'"])
    page.locator("#open-share").click()
    page.get_by_role("radio", name="Exercise 1").click()
    link = page.get_by_label("Link", exact=True).input_value()

    republish()
    page.goto(learner.base + "lesson/a.html")
    expect(page.locator(".exercise.solved")).to_contain_text(["Sum?"])
    expect(page.locator(".exercise.solved")).to_have_count(1)
    assert [field.input_value() for field in page.locator(".answer").all()] == ["", "2"]
    expect(page.locator(".menu [aria-current] small")).to_have_text("1 of 3 solved")
    expect(editors).to_have_text(["x = 5", "new = 1", "a = 'mine'"])
    page.get_by_role("button", name="Swap in my earlier draft").click()
    expect(editors.first).to_have_text("x = 'mine'")

    name = link.split("exercise=")[1].split("&")[0]
    page.goto(f"{learner.base}embed.html?start=wait&lesson=a&exercise={name}")
    expect(page.locator(".ask")).to_contain_text(["Sum?"])
    page.goto(f"{learner.base}embed.html?start=wait&lesson=a&exercise=fix_it")
    expect(page.locator(".ask")).to_have_text(["Fix."])


def test_a_step_of_the_front_page_keeps_its_lesson_when_another_is_put_first(course):
    learner, republish = course
    page = learner.page
    page.goto(learner.base)
    page.get_by_role("link", name="Step 1: First").click()
    assert page.url == learner.base + "lesson/a.html#first"
    expect(page.get_by_role("link", name="Playground")).to_have_attribute(
        "href", learner.base + "playground.html"
    )
    republish()
    page.goto(learner.base)
    expect(page).to_have_title("B · Tensoren")
    expect(page.locator("html")).to_have_attribute("lang", "de")
    for _ in ("within the page", "afresh"):
        page.goto(learner.base + "#first")
        expect(page.locator(".current h2")).to_have_text("First")
        expect(page.locator("html")).to_have_attribute("lang", "en")
        page.goto("about:blank")


def test_pictures_and_links_in_an_exercise_work_in_an_embed_from_a_sub_path(editions, visitor):
    with serving(editions[0], prefix="/course/") as address:
        page = visitor(address).page
        withhold_python(page)
        page.goto(f"{address}embed.html?lesson=a")
        page.get_by_role("button", name="Hint").click()
        expect(page.locator(".hint img")).to_have_js_property("naturalWidth", 9)
        expect(page.locator(".hint a")).to_have_attribute("href", f"{address}lesson/b.html")


@pytest.mark.sweep
def test_a_formula_gets_its_font_and_a_further_questions_values(visitor, tmp_path):
    exercise = (
        "```exercise\nvary: m = pick(4, (-7,))\nask: ${{m}} \\times 3$?\nanswer: 3 * {{m}}\n```\n"
    )
    matrix = "$$\\begin{pmatrix} 1 \\\\ 2 \\\\ 3 \\end{pmatrix}$$\n\n"
    (tmp_path / "a.md").write_text(STEP.format("A", "First") + matrix + exercise)
    assert main(["build", str(tmp_path / "out"), "--lessons", str(tmp_path)]) == 0
    with serving(tmp_path / "out") as address:
        learner = visitor(address).start()
        expect(learner.step.locator(".ask math")).to_have_text("4×3")
        expect(learner.press("Another one").step.locator(".ask math")).to_contain_text("−7")
        bracket, table = (learner.step.locator(s).first.bounding_box() for s in ("mo", "mtable"))
        assert bracket["height"] > 0.8 * table["height"] and learner.problems == []
