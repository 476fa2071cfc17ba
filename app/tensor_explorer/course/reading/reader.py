"""Reads a folder of lessons as a course: their order, their title and the links between them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..model import Lesson, LessonError, LessonWarning
from .files import lesson_files
from .lessons import LessonReader
from .slugs import short_lesson_slug


def read_lesson(path: Path) -> Lesson:
    return LessonReader(path).read()


def read_course(folder: Path) -> list[Lesson]:
    """The lessons of a folder, in order. The first is the front page."""
    course = sort_lessons(map(read_lesson, lesson_files(folder)))
    for error in course_problems(course):
        raise error
    return course


def sort_lessons(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda each: (each.order, _natural_sort_key(each.path), each.path))


def course_title(course: Sequence[Lesson]) -> str:
    """The course's own title, or "" if no lesson gives one."""
    for error in _title_problems(course):
        raise error
    return next((lesson.course for lesson in course if lesson.course), "")


def course_problems(course: Sequence[Lesson]) -> Iterator[LessonError]:
    """Yield an error for each conflict of slugs or titles, and each link to a missing step.

    Links to lessons outside `course` are not checked.
    """
    by_slug: dict[str, Lesson] = {}
    for lesson in course:
        if (other := by_slug.setdefault(lesson.slug, lesson)) is not lesson:
            cause = f"its address is the same as that of {other.path.name}"
            yield LessonError(lesson.path, 1, cause)
    yield from _title_problems(course)
    for lesson in course:
        for slug, name, line in lesson.step_links:
            steps = by_slug[slug].steps if slug in by_slug else []
            if steps and not any(name in (step.id, step.written_id) for step in steps):
                known = ", ".join(step.written_id or step.id for step in steps)
                yield LessonError(lesson.path, line, f"{slug} has no step `{name}`: use {known}")


def course_warnings(course: Sequence[Lesson]) -> Iterator[LessonWarning]:
    """Warn of an order or a slug that the author may not expect."""
    for place, lesson in enumerate(course):
        peers = (other for other in course[place + 1 :] if other.order == lesson.order)
        if later := next((other for other in peers if other.path < lesson.path), None):
            cause = (
                f"this lesson comes before {later.path.name}, because numbers in names are "
                "sorted by value: give the lessons an `order` to choose for yourself"
            )
            yield LessonWarning(lesson.path, 1, cause)
        if lesson.slug != (short := short_lesson_slug(lesson.path)):
            cause = (
                f"its address is `{lesson.slug}`, because another lesson's name also gives "
                f"`{short}`: if it is published as `{short}`, rename it {short}.md to keep that"
            )
            yield LessonWarning(lesson.path, 1, cause)


def _title_problems(course: Sequence[Lesson]) -> Iterator[LessonError]:
    titled = [lesson for lesson in course if lesson.course]
    for lesson in titled:
        if lesson.course != (first := titled[0]).course:
            cause = f"a course has one title, and {first.path.name} calls it `{first.course}`"
            yield LessonError(lesson.path, lesson.lines["course"], cause)


def _natural_sort_key(path: Path) -> str:
    """The name with its numbers padded, so that "lesson 2" sorts before "lesson 10"."""
    return re.sub(r"\d+", lambda digits: f"{int(digits[0]):030}", path.name)
