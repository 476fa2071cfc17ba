"""Markdown as it is written for other tools, and the ids that must not move because of it."""

from pathlib import Path

import pytest

from tensor_explorer.course.model import Code, LessonError
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import course_title, read_course, read_lesson
from tensor_explorer.course.verify import find_errors

FIXTURES = Path(__file__).parents[1] / "fixtures"
START = "# Title\n\n## Step\n\n```explorer slicing\n```\n\n"


@pytest.fixture
def save(tmp_path):
    def write(text, name="mine.md"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def blocks_of(lesson):
    return [part for step in lesson.steps for part in step.parts if isinstance(part, Code)]


def test_a_lesson_from_quarto():
    lesson = read_lesson(FIXTURES / "lesson-quarto.md")
    assert (lesson.title, lesson.order, lesson.lang) == ("Rows: a first look", 2, "pt-BR")
    assert course_title([lesson]) == "Tensors, slowly"
    assert lesson.summary == "<p>What a row is.</p>\n"
    assert [(step.id, step.written_id) for step in lesson.steps] == [
        ("one-row", "one_row"),
        ("try-it", ""),
        ("try-it-2", ""),
    ]
    assert [(each.id, each.written_id) for each in lesson.exercises] == [
        ("frame-count", "frame_count")
    ]
    assert lesson.steps[0].setup.settings == {"code": "X = np.arange(6).reshape(2, 3)"}
    assert lesson.steps[0].parts[-1].html == "<h3>An aside</h3>\n"
    assert lesson.warnings == list(find_errors(lesson)) == []


def test_format_1_keeps_its_defaults_and_its_code_ids():
    lesson = read_lesson(FIXTURES / "lesson-v1.md")
    assert (lesson.lang, course_title([lesson]), lesson.warnings) == ("en", "", [])
    assert [code.id for code in blocks_of(lesson)] == ["in-code-1"]
    assert lesson.exercises[1].written_id == ""


@pytest.mark.parametrize(
    ("matter", "name", "value"),
    [
        ("order:3", "order", 3),
        ("Order :\t010", "order", 10),
        ('order: "1.5"', "order", 1.5),
        ("order: -1", "order", -1),
        ("format: html\norder:", "order", float("inf")),
        ("lang: no", "lang", "no"),
        ("course: 1.10", "course", "1.10"),
        ("course: >\n  Two\n  lines", "course", "Two lines"),
        ("x: !!python/object/apply:sys.exit []", "title", "Title"),
        ("# Only a comment", "title", "Title"),
    ],
)
def test_front_matter(save, matter, name, value):
    assert getattr(read_lesson(save(f"---\n{matter}\n---\n{START}")), name) == value


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Rows {#rows .wide}", ("Rows", "rows-wide", "rows")),
        ('Rows {.wide #rows note="a #b"}', ("Rows", "rows-wide-rows-note-a-b", "rows")),
        ("Rows {: #Rows }", ("Rows", "rows", "Rows")),
        ("Rows {#my rows}", ("Rows", "my-rows", "my rows")),
        ("Rows {-}", ("Rows", "rows", "")),
        ("The set {1, 2}", ("The set {1, 2}", "the-set-1-2", "")),
        ("With {n=3}", ("With {n=3}", "with-n-3", "")),
    ],
)
def test_attributes_leave_the_title_and_move_no_id(save, heading, expected):
    step = read_lesson(save(f"{START}## {heading}")).steps[1]
    assert (step.title, step.id, step.written_id) == expected


def test_a_repeated_heading_takes_no_other_steps_id(save):
    lesson = read_lesson(save(START + "## Step\n## Step 2\n## Last {#step-3}\n## Step"))
    assert [step.id for step in lesson.steps] == ["step", "step-4", "step-2", "step-3", "step-5"]


def test_ids_that_differ_only_in_vowel_signs(save):
    lesson = read_lesson(save(START + "## A {#काल}\n## B {#कील}"))
    assert [step.id for step in lesson.steps] == ["step", "क-ल", "कील"]


def test_a_link_may_use_either_spelling_of_an_id(save, tmp_path):
    save(START + "## A {#my_id .wide}\n[One](#my_id) [two](#my-id-wide)")
    assert len(read_course(tmp_path)) == 1


@pytest.mark.parametrize(
    "opening",
    [
        "{.python}",
        "{ #name .python }",
        "{python echo=true}",
        "pycon",
        "ipython3",
        "{code-cell}",
        "{code-cell} ipython3\n:tags: [a]\n",
        "{code-cell} python\n---\ntags: [a]\n---",
        "{code-block} python",
    ],
)
def test_other_fences_run_and_move_no_id(save, opening):
    lesson = read_lesson(save(f"{START}```{opening}\nx = 1\n```\n```python\ny = 2\n```"))
    assert [(code.id, code.source) for code in blocks_of(lesson)] == [
        ("step-cell1", "x = 1"),
        ("step-1", "y = 2"),
    ]


@pytest.mark.parametrize("info", ["{code-cell} r", "{r}", "pytest", "text"])
def test_other_languages_stay_text(save, info):
    assert blocks_of(read_lesson(save(f"{START}```{info}\nx <- 1\n```"))) == []


def test_a_longer_fence_may_show_a_shorter_one(save):
    assert blocks_of(read_lesson(save(START + "````text\n```python\n```\n````"))) == []


def test_paperwork_is_no_lesson_unless_it_has_an_explorer(save, tmp_path):
    for name in ("LICENSE.md", "Licence-CC.md", "CODE_OF_CONDUCT.md", "README.fr.md"):
        save("Words.", name)
    (tmp_path / "folder.md").mkdir()
    (tmp_path / "changes.md").write_text(START, "utf-16")
    assert [lesson.slug for lesson in read_course(tmp_path)] == ["changes"]


def test_numbers_in_names_sort_by_value(save, tmp_path):
    for name in ("lesson 10.md", "lesson 2.md", "lesson 01.md"):
        save(START, name)
    assert [each.slug for each in read_course(tmp_path)] == ["lesson-01", "lesson-2", "lesson-10"]


def test_vowel_signs_count_only_where_addresses_clash(save, tmp_path):
    first = save(START, "काल.md")
    assert read_lesson(first).slug == "क-ल"
    save(START, "कील.md")
    assert [lesson.slug for lesson in read_course(tmp_path)] == ["काल", "कील"]
    first.rename(tmp_path / "क-ल.md")
    assert [lesson.slug for lesson in read_course(tmp_path)] == ["क-ल", "कील"]


def test_a_link_finds_a_lesson_whose_address_has_vowel_signs(save):
    save(START, "कील.md")
    assert (
        "lesson/कील.html"
        in read_lesson(save(START + "[a](कील.md)", "काल.md")).steps[0].parts[0].html
    )


def test_a_course_has_one_title(save, tmp_path):
    save(START, "a.md")
    save("---\ncourse: One\n---\n" + START, "b.md")
    assert course_title(read_course(tmp_path)) == "One"
    save("---\nlang: de\ncourse: Two\n---\n" + START, "c.md")
    with pytest.raises(LessonError, match=r"c\.md:3: .* b\.md calls it `One`"):
        read_course(tmp_path)


def test_a_formula_in_a_heading_reads_as_text_and_vary_has_numpy(tmp_path):
    exercise = (
        "```exercise\nvary: n = int(np.prod((pick(2, (3, 4)), 2)))\nask: {{n}}?\nanswer: 1\n```"
    )
    path = tmp_path / "a.md"
    path.write_text(f"# T\n\n## On $x^2$\n\n```explorer slicing\n```\n\n{exercise}\n")
    lesson = read_lesson(path)
    assert (lesson.steps[0].title, lesson.steps[0].id) == ("On x²", "on-x-2")
    assert "4?" in make_question(lesson.exercises[0], 0).ask
