"""Lesson files as people save them, and the mistakes that people make in them."""

import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from tensor_explorer.course.model import Code, LessonError
from tensor_explorer.course.reading.reader import read_course, read_lesson
from tensor_explorer.course.verify import find_errors

VERSION_1 = Path(__file__).parents[1] / "fixtures/lesson-v1.md"
TEXT = VERSION_1.read_text("utf-8")
START = "# Title\n\n## Step\n\n```explorer slicing\n```\n\n"
"""What follows it is on line 8."""


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="lesson-v1.md"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return next(each for each in read_course(tmp_path) if each.path.name == name)

    return save_and_read


def html_of(lesson):
    return "".join(getattr(part, "html", "") for step in lesson.steps for part in step.parts)


def test_a_lesson_in_format_1_keeps_its_meaning():
    lesson = read_lesson(VERSION_1)
    assert (lesson.slug, lesson.title, lesson.order) == ("lesson-v1", "Café tables", 3)
    assert [step.id for step in lesson.steps] == ["row", "find", "in-code"]
    assert lesson.steps[0].setup.settings == {"shape": "(4, 5)", "expression": "X[1]"}
    assert [settings for settings, _ in lesson.steps[0].buttons] == [
        {"show": "X[:, 2]"},
        {"shape": "(6, 8)", "expression": "X[::2]"},
    ]
    assert {exercise.id: exercise.kind for exercise in lesson.exercises} == {
        "row-shape": "predict",
        "row-2": "outcome",
        "find-five": "click",
        "last-column": "repair",
        "flip": "function",
    }
    assert "<math" in html_of(lesson)
    assert list(find_errors(lesson)) == []


SAVED_AS = {
    "Notepad's UTF-8": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": TEXT.encode("utf-16-le"),
    "Windows-1252": TEXT.encode("cp1252"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "separate accents": unicodedata.normalize("NFD", TEXT),
    "no-break spaces": TEXT.replace(": ", ":\u00a0"),
    "no last line end": TEXT.rstrip(),
    "tabs": TEXT.replace("\n  last", "\n\tlast"),
    "YAML's bars": TEXT.replace("starter:", "starter: |"),
    "py for python": TEXT.replace("```python", "```py"),
    "emphasis in headings": TEXT.replace("## One row {#row}", "## *One* `row` { #row }"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_other_ways_to_save_it_read_the_same(read, content):
    assert replace(read(content), path=VERSION_1) == read_lesson(VERSION_1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("letter", "€éñÑßœ×")
def test_a_single_letter_beyond_ascii_is_read_as_it_was_written(read, letter, encoding):
    lesson = read((START + letter).encode(encoding))
    assert html_of(lesson) == f"<p>{letter}</p>\n"
    assert not lesson.warnings


EXERCISE = START + "```exercise\nask: Why?\nanswer: 1\n"
MISTAKES = [
    ("", 1, "start with the title"),
    ("# Title\n\nWords.", 1, "there are no steps"),
    ("---\nformat: 3\n---\n" + START, 2, "needs a newer Tensor Explorer"),
    ("---\norder: 1,5\n---\n" + START, 2, "must be a number"),
    ("# Title\n\n## Step\n", 3, "the first step needs an explorer"),
    (START.replace("slicing", "slices"), 5, "There is no explorer"),
    (START.replace("slicing", "slicing\nshap: (2, 3)"), 6, "did you mean `shape`"),
    (START + "## A {#a}\n## B {#A}", 9, "already has the id `a`"),
    (START + "Words.\n##Next", 9, "put a space after `##`"),
    (START + "# Another", 8, "a lesson has one title"),
    (START + "## Next {#id} words", 8, "write a step's heading"),
    (START + "```python\nx = 1\n", 8, "not closed"),
    (START + "```excercise\n```", 8, "did you mean `exercise`"),
    (START + "```output\n1\n```", 8, "right after a `python` block"),
    (START + "```exercise\nask: Why?\n```", 8, "needs `answer:`"),
    (EXERCISE + "answer: 2\n```", 11, "given twice"),
    (EXERCISE + "why: So.\n  hint: Look.\n```", 12, "`hint:` is indented"),
    (EXERCISE + "mistake: 2\n```", 11, "expression => what to tell"),
    (START + "One\n[two](set: shape=(2, 3))", 9, "angle brackets"),
    (START + "![A cat](my cat.png)", 8, "angle brackets"),
    (START + "![A cat](cat.png)", 8, "cat.png is missing"),
    (START + "![A cat](../cat.png)", 8, "outside the lessons' folder"),
    (START + "![A cat](https://example.org/cat.png)", 8, "asks no other origin"),
    (START + "[Notes](notes.pdf)", 8, "notes.pdf is not part of the site"),
    (START + "[Read me](README.md)", 8, "README.md is not part of the site"),
    (START + "[Next](next.md)", 8, "next.md, which is missing"),
    (START + "[Back](#stop)", 8, "has no step `stop`"),
    (START + r"$\alhpa$", 8, r"\alhpa is not a known TeX command"),
    (START + "\x1b[1mBold", 8, "invisible character U+001B"),
    ((START + "Café\n").encode() + "Café".encode("cp1252"), 9, "save the file as UTF-8"),
    (START.encode() + "Тензор".encode("cp1251"), 8, "in an unknown encoding"),
    (START.encode() + "张量是什么".encode("gbk"), 8, "an unknown encoding"),
    (START.encode() + "Café\n".encode() + b"Caf\xe9\n", 8, "this line is in"),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 1, "unknown encoding"),
]


@pytest.mark.parametrize(("content", "line", "cause"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_gives_file_line_and_cause(read, content, line, cause):
    with pytest.raises(LessonError) as raised:
        read(content, "mine.md")
    assert f"mine.md:{line}: " in str(raised.value)
    assert cause in str(raised.value)


def test_files_are_found_as_windows_and_macos_find_them(read, tmp_path):
    (tmp_path / "Pictures").mkdir()
    picture = tmp_path / "Pictures" / unicodedata.normalize("NFD", "Mon Café.PNG")
    picture.write_bytes(b"pixels")
    read(START, unicodedata.normalize("NFD", "Été.MD"))
    lesson = read(START + r"![Cups](<pictures\mon café.png>) [Summer](été.md#step)")
    [(address, file)] = lesson.pictures.items()
    assert file == picture
    assert address in html_of(lesson)
    assert 'lesson/été.html#step"' in html_of(lesson)


def test_html_and_scripts_stay_text(read):
    html = html_of(read(START + "<script>alert(1)</script> [a](javascript:alert(1))"))
    assert "<script" not in html
    assert "href" not in html


def test_a_course_is_in_order_and_leaves_out_drafts(read, tmp_path):
    for name in ("README.md", "~lock.md", "_draft.md"):
        (tmp_path / name).write_text("Not a lesson.")
    read(START, "a.md")
    read("---\norder: 10\n---\n" + START, "b.md")
    read("---\norder: 9\n---\n" + START, "c.markdown")
    assert [lesson.slug for lesson in read_course(tmp_path)] == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("name", "cause"), [("My_Lesson.md", "its address is the same"), ("b.md.txt", "remove .txt")]
)
def test_a_file_is_never_silently_lost(read, name, cause):
    read(START, "my-lesson.md")
    with pytest.raises(LessonError, match=cause):
        read(START, name)


def test_a_playground_step_shows_its_first_code_block():
    step = read_lesson(VERSION_1).steps[-1]
    code = next(part for part in step.parts if isinstance(part, Code))
    assert step.setup.settings == {"code": code.source}
    assert code.output == "[1 4]"
