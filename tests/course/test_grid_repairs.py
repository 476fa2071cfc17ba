"""Repairs that are judged by who sees whom, with `check: x -> y`."""

import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.model import LessonError
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.course.verify import find_errors
from tensor_explorer.live.session import Session
from tensor_explorer.scene.model import Matrix
from tests.course.figures import course
from tests.course.test_text_and_pictures import text
from tests.sweeps import swept

FIXTURE = Path(__file__).parents[1] / "fixtures/lesson-with-grids.md"
ANSWERS = tomllib.loads(FIXTURE.with_name("grid-repairs.toml").read_text("utf-8"))
REPAIRS = {each.id: each for each in course()["dependence"].exercises if each.kind == "repair"}


def checked(exercise, answer):
    """The verdict on an answer, and the grids that the page then shows, by title."""
    session = Session("playground", make_question(exercise, 0).settings)
    session.hides_spoilers = True
    verdict = session.apply(
        {"do": "check", "exercise": asdict(exercise), "seed": 0, "answer": answer}
    )
    blocks = (block for row in session.scene().blocks for block in row)
    grids = {block.title: block for block in blocks if isinstance(block, Matrix)}
    return verdict["correct"], text(verdict["html"]), grids


def lesson_with(folder, old="", new=""):
    (folder / "grids.md").write_text(FIXTURE.read_text("utf-8").replace(old, new), "utf-8")
    return read_course(folder)[0]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        pytest.param(name, answer, marks=() if name == "future" else pytest.mark.sweep)
        for name in REPAIRS
        for answer in ANSWERS[name]
    ],
)
def test_any_right_repair_passes_and_a_wrong_one_is_told_why(name, answer):
    exercise = REPAIRS[name]
    assert exercise.starter.count(answer["old"]) == 1
    correct, said, grids = checked(exercise, exercise.starter.replace(answer["old"], answer["new"]))
    assert answer.get("says", "") in said
    assert correct is ("says" not in answer), said
    if correct:
        solved = checked(exercise, exercise.solution)[2]
        drawn = {(title, str(grid.states)) for title, grid in grids.items()}
        assert drawn >= {(title, str(x.states)) for title, x in solved.items() if title[0] != "C"}


@swept("name", ["window", *(name for name in REPAIRS if name != "window")])
@pytest.mark.parametrize(
    "result", ["x", "x.clone()", "y * 0", "torch.zeros_like(x)", "torch.randn(x.shape)", "y[:1]"]
)
def test_a_result_that_does_no_work_does_not_pass(name, result):
    assert checked(REPAIRS[name], f"{REPAIRS[name].starter}\ny = {result}")[0] is False


def test_the_learner_sees_their_own_grids_with_the_words():
    exercise = REPAIRS["batch"]
    assert [*checked(exercise, exercise.starter)[2]] == ["B mixed", "T independent"]
    grids = checked(exercise, exercise.solution)[2]
    assert [*grids] == ["B independent", "T causal"]
    assert grids["T causal"].axes[1].entry_names == ("The", "cat", "sat", "down")


def test_a_repair_that_a_replay_cannot_follow_is_not_judged():
    exercise = REPAIRS["future"]
    correct, said, _ = checked(exercise, f"{exercise.solution}\ny = y / y.abs().max().item()")
    assert correct is None
    assert "The grid of T could not be checked" in said


def test_the_stored_lesson_passes_and_opens_on_its_grids(tmp_path):
    lesson = lesson_with(tmp_path)
    assert [*find_errors(lesson)] == []
    asked = make_question(lesson.exercises[0], 0)
    assert Session("playground", asked.settings).scene().block("grid1").title == "T mixed"


def test_values_and_grids_are_checked_together(tmp_path):
    asked = make_question(lesson_with(tmp_path).exercises[1], 0)
    assert "sees “pad”, but should not" in verdicts.judge(asked, asked.starter).html
    assert "count is" in verdicts.judge(asked, f"{asked.solution}\ncount = None").html
    assert not verdicts.judge(replace(asked, check="x→y,y"), f"{asked.solution}\ny = 2 * y").correct


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("check: x -> y\n", "check: z -> y\n", "the solution has no grids from `z` to `y`"),
        ("check: x -> y\n", "check: y -> x\n", "the solution has no grids from `y` to `x`"),
        ("check: x -> y\n", "check: x ->\n", "write two variables around an arrow"),
        ("check: x -> y\n", "check: -> y\n", "write two variables around an arrow"),
        ("y = x.cumsum(0)", "y = x * 0", "the solution's grid of T is not checked"),
        ("y = x.cumsum(0)", "y = x + x.sum(0)", "the starter already passes"),
        ("  dependence: 0\n", "", "has (no )?grids"),
        ("T = The cat sat\n", "time = The cat sat\n", "No grid has an axis time of length 3"),
        ("T = The cat sat\n", "T = The cat\n", "No grid has an axis T of length 2"),
    ],
)
def test_an_authors_mistake_is_reported(tmp_path, old, new, cause):
    with pytest.raises(LessonError, match=cause):
        raise next(find_errors(lesson_with(tmp_path, old, new)))
