"""Goes through every question of an exercise, and warns where two of its answers have one value.

If two mistakes collide, the advice for one is given for the other. If a mistake collides with the
right answer, a learner who makes it is told "Correct".
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import combinations
from time import process_time
from typing import Any, NamedTuple

import numpy as np

from .judging import answers, verdicts
from .judging.comparing import TooLarge, describe_difference
from .model import Exercise, Lesson, LessonWarning
from .questions import all_variants, fill_in, seeded_variant

MAX_QUESTIONS = 5000
"""An exercise with more has only its first `SAMPLE` seeds tried, which learners meet first."""
SAMPLE = 500
SECONDS = 60
"""The processor time after which the rest of an exercise's questions are left untried."""


class _Answer(NamedTuple):
    """An answer that an exercise foresees, and its field. The right one has no advice."""

    field: str
    value: Any
    advice: str


def collision_warnings(lesson: Lesson) -> Iterator[LessonWarning]:
    for exercise in lesson.exercises:
        if exercise.options or (exercise.mistakes and exercise.kind != "function"):
            for field, cause in _problems(exercise):
                yield LessonWarning(lesson.path, exercise.lines.get(field, exercise.line), cause)


def _problems(exercise: Exercise) -> Iterator[tuple[str, str]]:
    """Yield the field and the cause of each problem, for the first question that has it."""
    deadline = process_time() + SECONDS
    reported: set[tuple[str, str]] = set()
    where, tried = "", 0
    try:
        every = all_variants(exercise, MAX_QUESTIONS)
        for variant in every or (seeded_variant(exercise, seed) for seed in range(SAMPLE)):
            if process_time() > deadline:
                break
            values = ", ".join(map(repr, variant.picked))
            where, tried = values and f" where `pick` gives {values}", tried + 1
            asked = fill_in(exercise, variant)
            for first, second in combinations(_answers(asked), 2):
                if (first.field, second.field) not in reported and _collide(asked, first, second):
                    reported.add((first.field, second.field))
                    yield second.field, _describe(asked, first, second, where)
            where = ""
    except Exception as error:  # `vary` and the placeholders are the author's own Python.
        yield "vary", f"a further question fails{where}: {error}"
    else:
        if not every or tried < len(every):
            yield "vary", f"there are too many questions to try them all, so {tried:,} were tried"


def _answers(asked: Exercise) -> Iterator[_Answer]:
    value_of = partial(_value, asked.kind, asked.setup or asked.solution)
    if asked.kind in ("predict", "click"):
        # Of yes and no, as of view, copy and error, each is meant to be right in some questions.
        if not isinstance(right := value_of(asked.answer), bool | np.bool):
            yield _Answer("answer", right, "")
    elif asked.kind == "repair" and asked.check.isidentifier():
        yield _Answer("check", value_of(asked.check), "")
    yield from (_Answer(f"option {n}", *option) for n, option in enumerate(asked.options))
    for number, (code, advice) in enumerate(asked.mistakes):
        if (value := value_of(code)) is not None:
            yield _Answer(f"mistake {number}", value, advice)


@lru_cache(maxsize=64)  # Neighbouring questions share much of their code.
def _value(kind: str, setup: str, code: str) -> Any:
    """The value that `code` has as a mistake, in an exercise of this kind."""
    [(value, _)] = verdicts.known_mistakes(
        Exercise("", kind, 0, "", setup=setup, mistakes=[(code, "")])
    )
    return value


def _collide(asked: Exercise, first: _Answer, second: _Answer) -> bool:
    if first.advice == second.advice:
        return False
    try:
        return not describe_difference(first.value, second.value, is_typed=not asked.starter)
    except TooLarge:
        return False


def _describe(asked: Exercise, first: _Answer, second: _Answer, where: str) -> str:
    line = asked.lines[first.field]
    if asked.options:
        return f"this option reads the same as the one on line {line}{where}"
    value = "one value"
    if not asked.starter:
        value = answers.format_answer(answers.to_python_value(second.value))
    if not first.advice:
        return f"this mistake and the right answer both give {value}{where}, so it passes"
    return (
        f"this mistake and the one on line {line} both give {value}{where}, so the advice cannot "
        "tell which was made"
    )
