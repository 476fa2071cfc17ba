"""Rebuilds a served site whenever its author saves a file."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from watchfiles import Change, watch

from ...course.model import LessonError
from ...course.reading.files import may_affect_lessons
from ...course.reading.prose import PICTURE_TYPES
from ..build import site_files
from ..errors import BuildError
from ..output.folder import write_site
from .server import BuildStatus


def watch_lessons(lessons: Path) -> Iterator[None]:
    """Yield once the watch has begun, and then each time that lessons or pictures have changed."""

    def matters(change: Change, name: str) -> bool:
        path = Path(name)
        if path.suffix.lower() in PICTURE_TYPES:  # A lesson may take one from any sub-folder.
            return True
        if path.parent == lessons and may_affect_lessons(path):
            return True
        # A folder that is moved takes its pictures along, and they get no event of their own.
        is_folder = path.is_dir() or (change == Change.deleted and not path.suffix)
        is_a_tools = {".git", ".venv", "node_modules", "__pycache__"} & {*path.parts[depth:]}
        return is_folder and change != Change.modified and not is_a_tools

    lessons = lessons.resolve()
    depth, linked = len(lessons.parts), _linked_lessons(lessons)
    # An editor may save in several steps, so wait until the files have stopped changing.
    batches = watch(
        lessons,
        watch_filter=matters,
        step=150,
        rust_timeout=300,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    next(batches)
    yield
    for changes in batches:
        before, linked = linked, _linked_lessons(lessons)
        if changes or linked != before:
            yield


def _linked_lessons(lessons: Path) -> dict[Path, int]:
    """When each lesson that is a symbolic link was saved. The watch does not see its target."""
    saved = {}
    for path in lessons.glob("*"):
        with suppress(OSError):
            if path.is_symlink() and may_affect_lessons(path):
                saved[path] = path.stat().st_mtime_ns
    return saved


def rebuild(lessons: Path, out: Path, status: BuildStatus) -> None:
    """Build the site again. After a mistake, the last good site stays and pages show the error."""
    try:
        write_site(site_files(lessons), out)
    except (Exception, SystemExit) as error:  # A lesson holds its author's own Python.
        expected = isinstance(error, BuildError | LessonError | OSError)
        status.mistake = str(error) if expected else f"The build failed with {error!r}"
        print(status.mistake, file=sys.stderr, flush=True)
    else:
        status.mistake, status.built = "", str(time.time_ns())
        print(f"Built {lessons} at {time.strftime('%X')}", flush=True)
