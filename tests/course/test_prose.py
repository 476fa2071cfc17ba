"""Comments hide what is in them, and quotes keep a `;` within a button's setting."""

from pathlib import Path

import pytest

from tensor_explorer.course.model import LessonError
from tensor_explorer.course.reading.prose import ProseRenderer
from tensor_explorer.course.reading.reader import read_lesson


def rendered(text, buttons=None):
    prose = ProseRenderer(Path("a.md"))
    return prose.render(prose.markdown.parse(text), [] if buttons is None else buttons)


@pytest.mark.parametrize(
    ("source", "without"),
    [
        ("a <!-- b --> c<!---->d", "a  cd"),
        ("<!-- a -->", ""),
        ("<!-- a --> b", "b"),
        ("a\n<!-- b -->\nc", "a\nc"),
        ("a <!-- b\n\n## c\n\n```exercise\nask: $$\n```\n--> d", "a  d"),
        ("<!--\n```\n-->\na <!-- ` --> `b`", "a  `b`"),
        ("## a <!-- b -->", "## a"),
        ("|a|\n|-|\n<!-- |b| -->\n|c <!-- | -->|", "|a|\n|-|\n|c|"),
        ("- a\n  <!-- b\n\nc -->\n- d", "- a\n- d"),
        ("> a\n> <!-- b -->\n> c", "> a\n> c"),
    ],
)
def test_a_comment_hides_what_is_in_it(source, without):
    assert rendered(source) == rendered(without)


@pytest.mark.parametrize(
    "source", ["`<!-- a -->`", "``a ` <!--``", "```\n<!--\n```", "    <!--", r"\<!-- a -->"]
)
def test_code_has_no_comments(source):
    assert "&lt;!--" in rendered(source)


def test_other_html_stays_text():
    assert rendered("<b>a</b>") == "<p>&lt;b&gt;a&lt;/b&gt;</p>\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("<!--\n-->\na\nb <!-- c\n\nd", "a.md:4: this comment is not closed with -->"),
        ("a\n<!--\n\n-->\n![b](b.png)", "a.md:5: the picture"),
        ("a <!--\n\n-->\n$\\foo$", "a.md:4: "),
    ],
)
def test_mistakes_keep_their_lines(source, message):
    with pytest.raises(LessonError, match=message):
        rendered(source)


def test_steps_and_exercises_can_be_commented_out(tmp_path):
    exercise = "```exercise\nask: How many?\nanswer: 1\n```\n"
    annotated = exercise.replace("?", "? <!-- secret -->")
    start = "# T\n\n## One\n\n```explorer slicing\n```\n"
    (tmp_path / "a.md").write_text(f"{start}<!--\n## Two\n\n{exercise}-->\n{annotated}")
    [step] = read_lesson(tmp_path / "a.md").steps
    assert [(part.line, part.ask) for part in step.parts] == [(15, "<p>How many?</p>\n")]


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("a=1; b=2;", {"a": "1", "b": "2"}),
        ('code="x = 1; y = 2"; step=1', {"code": "x = 1; y = 2", "step": "1"}),
        ("code = 'print(\"a\"); 2' ", {"code": 'print("a"); 2'}),
        ('code=print("a;b"); step=1', {"code": 'print("a;b")', "step": "1"}),
        ("a=\"x\"; b='y'", {"a": '"x"', "b": "'y'"}),
        ("a=it's; b=it's", {"a": "it's", "b": "it's"}),
    ],
)
def test_quotes_keep_a_semicolon_in_a_setting(target, settings):
    buttons = []
    rendered(f"[go](<set: {target}>)", buttons)
    assert buttons == [(settings, 1)]
