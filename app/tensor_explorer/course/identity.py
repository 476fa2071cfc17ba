"""Gives each exercise the name under which learners' work is saved.

The name must stay valid when a lesson is edited and published again. An exercise without an `id`
is named by its fingerprint, which depends on no other exercise and joins three hashes: of the
question, of the answer and of the rest. After an edit, saving/fingerprints.js finds the
exercise by the hashes that stayed the same.

The hashes cover rendered HTML, formulas included, so a change in rendering renames exercises.
"""

from base64 import b32encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from .judging.verdicts import expected_answer
from .model import Exercise, Lesson, LessonWarning
from .questions import make_question


class Identity(NamedTuple):
    """An exercise's present `name`, and the `former` names that work may still be saved under."""

    name: str
    fingerprint: str
    former: list[str]


def identities(lesson: Lesson) -> dict[str, Identity]:
    """Map each exercise's id to its identity. Exact copies of an exercise share a name."""
    former = _former_names(lesson)
    found = {}
    for step in lesson.steps:
        for each in (part for part in step.parts if isinstance(part, Exercise)):
            fingerprint = (
                _short_hash(5, lesson.slug, *_question_parts(each))
                + _short_hash(5, lesson.slug, *_answer_parts(each))
                + _short_hash(4, step.id, each.vary, each.hint, each.why, str(each.mistakes))
            )
            name = each.id if each.written_id else f"q-{fingerprint}"
            found[each.id] = Identity(name, fingerprint, former[each.id])
    return found


def identity_warnings(lesson: Lesson) -> Iterator[LessonWarning]:
    """Warn of exercises that could not be told apart once one of them is reworded."""
    for each in (each for each in lesson.exercises if not each.written_id):
        alike = (other for other in lesson.exercises if _answer_parts(other) == _answer_parts(each))
        if twin := next((other for other in alike if other is not each), None):
            cause = (
                f"the exercise on line {twin.line} has the same answer: give this one an `id`, so "
                "that its links are sure to last when you reword it"
            )
            yield LessonWarning(lesson.path, each.line, cause)


def _question_parts(exercise: Exercise) -> list[str]:
    """The texts to hash for the question: what the learner is given, and the right value."""
    has_value = not exercise.options and not exercise.starter
    value = repr(expected_answer(make_question(exercise, 0))) if has_value else exercise.check
    return [exercise.ask, exercise.setup, exercise.starter, str(exercise.settings), value]


def _answer_parts(exercise: Exercise) -> list[str]:
    """The texts to hash for the answer: its code and all options, since "A view" is too common."""
    return [*_answer_code(exercise), str(sorted(exercise.options))]


def _answer_code(exercise: Exercise) -> list[str]:
    return [exercise.kind, exercise.setup, exercise.answer, exercise.solution, exercise.check]


def _digest(*parts: str) -> bytes:
    return sha256("\0".join(" ".join(part.split()) for part in parts).encode()).digest()


def _short_hash(length: int, *parts: str) -> str:
    return b32encode(_digest(*parts)).decode()[:length].lower()


def _former_names(lesson: Lesson) -> dict[str, list[str]]:
    """Map each exercise's id to the names that releases without fingerprints gave it.

    Those are a hash of its answer's code, a hash of its question too (used where two exercises had
    the same answer), and its place in the step.
    """
    names: dict[str, list[str]] = {}
    seen = Counter[str]()
    for each in lesson.exercises:
        by_answer = f"q-{_digest(*_answer_code(each)).hex()[:8]}"
        by_question = f"q-{_digest(by_answer, each.ask, each.vary).hex()[:8]}"
        seen[by_question] += 1
        if seen[by_question] > 1:
            by_question += f"-{seen[by_question]}"
        names[each.id] = [by_answer, by_question, *([] if each.written_id else [each.id])]
    return names
