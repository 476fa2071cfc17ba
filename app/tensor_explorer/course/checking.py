"""All that `tensor-explorer check` has to say of a folder of lessons, or of one file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .identity import identity_warnings
from .model import Lesson, LessonError, LessonWarning
from .reading.files import is_lesson, lesson_files, unpublished, why_unpublished
from .reading.reader import course_problems, course_warnings, in_order, read_lesson
from .verify import code_warnings, problems

Finding = LessonError | LessonWarning


def findings(target: Path) -> Iterator[tuple[Path, Sequence[Finding]]]:
    """Each lesson with what was found in it, by line, and each document that is left out."""
    if target.is_file():
        files, course = [target], _neighbours(target)
    else:
        yield from ((warning.path, [warning]) for warning in unpublished(target))
        files, course = lesson_files(target), []
    found: list[Finding] = [why_unpublished(path) for path in files if not is_lesson(path)]
    lessons: dict[Path, Lesson] = {}
    for path in files:
        try:
            lessons[path] = read_lesson(path)
        except LessonError as error:
            found.append(error)
    # A file that is checked alone comes last, since a clash is reported in the later lesson.
    course += in_order(lessons.values())
    found += [*course_problems(course), *course_warnings(in_order(course))]
    for path in files:
        own = [each for each in found if each.path == path]
        if lesson := lessons.get(path):
            own += [*lesson.warnings, *identity_warnings(lesson), *code_warnings(lesson)]
            own += problems(lesson)
        # Steps that share an explorer would each report its mistake.
        distinct = {str(each): each for each in own}.values()
        yield path, sorted(distinct, key=lambda each: each.line)


def _neighbours(path: Path) -> list[Lesson]:
    """The lessons that this one may link to. Their own mistakes are not its concern."""
    lessons = []
    for other in sorted(path.parent.iterdir()):
        with suppress(LessonError, OSError):
            if is_lesson(other) and not other.samefile(path):
                lessons.append(read_lesson(other))
    return lessons
