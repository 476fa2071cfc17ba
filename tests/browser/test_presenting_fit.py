"""With a clicker alone, every word and picture of a presented step comes into view."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tensor_explorer.cli import main
from tests.browser import test_presenting
from tests.browser.hosts import serving
from tests.browser.test_presenting import COURSE, key
from tests.browser.test_screens import PROJECTOR, at_rest, resize
from tests.sweeps import swept

presenter = test_presenting.presenter

UNREAD = Path(__file__).with_name("reading.js").read_text().split("export default")[1]
SIZES = [PROJECTOR, (1024, 768)]
MOST_PRESSES = 60
HIDDEN = """.exercise:not(:has(.solution)), .runnable:not(:has(.fresh)),
  details.admonition:not([open])"""
_IS_SCROLLED = """[...document.querySelectorAll('.steps, .current *, .words')]
  .some((e) => e.scrollTop > 3 || e.scrollLeft > 3)"""


def arrived(learner):
    for code in learner.step.locator(".code:visible").all():
        code.locator(".cm-content").wait_for()
    return at_rest(learner.settle())


def read(learner, name, has_more):
    """Press a key while there is more of the step, and return what never came into view."""
    address, unread = learner.page.url, learner.page.evaluate(UNREAD, True)
    for _ in range(MOST_PRESSES):
        if not has_more():
            return unread
        unread = at_rest(key(learner, name)).page.evaluate(UNREAD, False)
        assert learner.page.url == address
    raise AssertionError(f"{address} has no end.")


def assert_readable(learner):
    """Read the step forwards and backwards, before and after all that it hides is revealed."""
    page = arrived(learner).page
    for is_revealed in (False, True):
        for _ in range(learner.step.locator(HIDDEN).count() if is_revealed else 0):
            arrived(key(learner, "."))
        read(learner, "PageUp", lambda: page.evaluate(_IS_SCROLLED))
        assert read(learner, "PageDown", page.locator("#more").is_visible) == [], page.url
        assert read(learner, "PageUp", lambda: page.evaluate(_IS_SCROLLED)) == [], page.url
    expect(learner.step.locator(HIDDEN)).to_have_count(0)


@swept("size", SIZES)
def test_a_step_that_outgrows_the_screen_has_pages(presenter, size):
    page = resize(presenter.go("lesson/broadcasting.html#gradient"), size).press("Present").page
    assert_readable(presenter)
    expect(page.get_by_text("More ↓")).to_be_visible()
    read(presenter, "PageDown", page.locator("#more").is_visible)
    assert not key(presenter, "PageDown").page.url.endswith("#gradient")
    arrived(key(presenter, "PageUp"))
    expect(page.locator("#more")).to_be_hidden()
    assert page.url.endswith("#gradient") and page.evaluate(_IS_SCROLLED)


@pytest.mark.sweep
@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("lesson", COURSE, ids=lambda lesson: lesson.slug)
def test_every_step_of_the_course_can_be_read(presenter, lesson, size):
    resize(presenter, size).press("Present")
    for step in lesson.steps:
        assert_readable(presenter.go(f"lesson/{lesson.slug}.html#{step.id}"))


def row(cells):
    return f"| {' | '.join(cells)} |\n"


def table(rows, columns):
    head = row(f"column{n}" for n in range(columns)) + row(["---"] * columns)
    return head + "".join(row(f"r{r}c{c}" for c in range(columns)) for r in range(rows))


def formula(terms):
    return " + ".join(f"a_{{{n}}} x^{{{n}}}" for n in range(terms))


PICTURES = {"portrait": (900, 1600), "wide": (3000, 500), "scroll": (600, 6000)}
FITTING = {
    "portrait": "A picture.\n\n![portrait](portrait.svg)\n\nAnd a caption.",
    "wide": "![wide](wide.svg)",
    "formula": f"$$ {formula(9)} $$",
    "table": table(3, 7),
    "line": f"```text\n{'x' * 200}\n```\n\n```python\nprint({'1+' * 60}1)\n```",
}
PAGED = {
    "scroll": "![scroll](scroll.svg)",
    "formulas": f"$${formula(20)}$$\n\n{'Words. ' * 150}${formula(18)}$\n\n$${formula(18)}$$",
    "tables": table(26, 15),
    "output": "```python\nfor n in range(40):\n    print(n, 'squared is', n * n)\n```",
    "boxes": (
        "??? tip\n    Outer.[^1]\n\n    ??? success\n"
        "        ```python\n        print('in')\n        ```\n\n"
        f"        {'A long solution. ' * 90}\n\n[^1]: A footnote."
    ),
}


@pytest.fixture(scope="module")
def teachers_site(tmp_path_factory):
    source, out = tmp_path_factory.mktemp("lessons"), tmp_path_factory.mktemp("site")
    for name, (width, height) in PICTURES.items():
        size = f'width="{width}" height="{height}"'
        shape = f'<rect {size} rx="200" fill="teal"/>'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{shape}</svg>'
        (source / f"{name}.svg").write_text(svg)
    steps = (
        f"## {name}\n\n```explorer strides\n```\n\n{text}\n\n"
        for name, text in (FITTING | PAGED).items()
    )
    (source / "own.md").write_text("# Own\n\n" + "".join(steps))
    assert main(["build", str(out), "--lessons", str(source)]) == 0
    with serving(out) as address:
        yield address


@pytest.mark.sweep
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_a_teachers_large_things_are_fitted_or_paged(teachers_site, visitor, size):
    teacher = resize(visitor(teachers_site).start("lesson/own.html"), size).press("Present")
    for name in FITTING | PAGED:
        assert_readable(teacher.go(f"lesson/own.html#{name}"))
        assert teacher.page.locator("#more").is_visible() == (name in PAGED), name
    key(key(teacher, "p"), "p")
    expect(teacher.step.locator("details[open]")).to_have_count(0)
    assert teacher.problems == []
