"""Collects the errors and warnings that `tensor-explorer check` prints for a folder or a file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .collisions import collision_warnings
from .identity import identity_warnings
from .model import Lesson, LessonError, LessonWarning
from .reading.files import is_lesson, lesson_files, unpublished_warning, unpublished_warnings
from .reading.reader import course_problems, course_warnings, read_lesson, sort_lessons
from .verify import code_warnings, find_errors, hint_warnings

Finding = LessonError | LessonWarning


def collect_findings(target: Path) -> Iterator[tuple[Path, Sequence[Finding]]]:
    """Yield each lesson with its findings, sorted by line, and each unpublished document."""
    if target.is_file():
        files, course = [target], _read_other_lessons(target)
    else:
        yield from ((warning.path, [warning]) for warning in unpublished_warnings(target))
        files, course = lesson_files(target), []
    found: list[Finding] = [unpublished_warning(path) for path in files if not is_lesson(path)]
    lessons: dict[Path, Lesson] = {}
    for path in files:
        try:
            lessons[path] = read_lesson(path)
        except LessonError as error:
            found.append(error)
    # A file that is checked alone comes last, since a clash is reported in the later lesson.
    course += sort_lessons(lessons.values())
    found += [*course_problems(course), *course_warnings(sort_lessons(course))]
    for path in files:
        own = [each for each in found if each.path == path]
        if lesson := lessons.get(path):
            own += [*lesson.warnings, *identity_warnings(lesson), *code_warnings(lesson)]
            own += hint_warnings(lesson)
            # An exercise with an error would fail again in each of its questions.
            own += [*find_errors(lesson)] or collision_warnings(lesson)
        # Steps that share an explorer would each report its mistake.
        distinct = {str(each): each for each in own}.values()
        yield path, sorted(distinct, key=lambda each: each.line)


def _read_other_lessons(path: Path) -> list[Lesson]:
    """Read the lessons that this one may link to, and skip those that cannot be read."""
    lessons = []
    for other in sorted(path.parent.iterdir()):
        with suppress(LessonError, OSError):
            if is_lesson(other) and not other.samefile(path):
                lessons.append(read_lesson(other))
    return lessons
