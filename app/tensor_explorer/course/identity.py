"""The names under which learners' work is kept, which must outlast a republished lesson.

An exercise without an `id` is named by its fingerprint, which depends on no other exercise. That
has three hashes: of the question, of the answer and of the rest. So when the exercise is edited,
static/js/course/fingerprints.js can tell from the hashes that stayed which one it has become.
"""

from base64 import b32encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from .judging.verdicts import expected
from .model import Exercise, Lesson, LessonWarning
from .questions import question


class Identity(NamedTuple):
    """`name` is for progress and new links. Work may still be stored under a `former` one."""

    name: str
    fingerprint: str
    former: list[str]


def identities(lesson: Lesson) -> dict[str, Identity]:
    """By each exercise's id, which counts places unless written. Exact copies share a name."""
    former = _former_names(lesson)
    found = {}
    for step in lesson.steps:
        for each in (part for part in step.parts if isinstance(part, Exercise)):
            fingerprint = (
                _hash(5, lesson.slug, *_question(each))
                + _hash(5, lesson.slug, *_answer(each))
                + _hash(4, step.id, each.vary, each.hint, each.why, str(each.mistakes))
            )
            name = each.id if each.written_id else f"q-{fingerprint}"
            found[each.id] = Identity(name, fingerprint, former[each.id])
    return found


def identity_warnings(lesson: Lesson) -> Iterator[LessonWarning]:
    """Exercises that could not be told apart once one of them is reworded."""
    for each in (each for each in lesson.exercises if not each.written_id):
        others = (other for other in lesson.exercises if other is not each)
        if twin := next((other for other in others if _answer(other) == _answer(each)), None):
            cause = (
                f"the exercise on line {twin.line} has the same answer: give this one an `id`, so "
                "that its links are sure to last when you reword it"
            )
            yield LessonWarning(lesson.path, each.line, cause)


def _question(exercise: Exercise) -> list[str]:
    """What the learner is given, and the value that is right, however the author computes it."""
    has_value = not exercise.options and not exercise.starter
    value = repr(expected(question(exercise, 0))) if has_value else exercise.check
    return [exercise.ask, exercise.setup, exercise.starter, str(exercise.settings), value]


def _answer(exercise: Exercise) -> list[str]:
    """A right option such as "A view" says too little, so the wrong ones count too."""
    return [*_answer_code(exercise), str(sorted(exercise.options))]


def _answer_code(exercise: Exercise) -> list[str]:
    return [exercise.kind, exercise.setup, exercise.answer, exercise.solution, exercise.check]


def _digest(*parts: str) -> bytes:
    return sha256("\0".join(" ".join(part.split()) for part in parts).encode()).digest()


def _hash(length: int, *parts: str) -> str:
    return b32encode(_digest(*parts)).decode()[:length].lower()


def _former_names(lesson: Lesson) -> dict[str, list[str]]:
    """The names in stored work from before fingerprints, by each exercise's id.

    Those were its place, a hash of its answer's code, and among equals one of its question too.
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
