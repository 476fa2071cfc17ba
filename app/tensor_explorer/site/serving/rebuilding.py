"""Rebuilds a served site whenever its author saves a file."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from watchfiles import Change, watch

from ...course.model import LessonError
from ...course.reading.prose import PICTURE_TYPES
from ..build import site_files
from ..errors import BuildError
from ..output.folder import write_site
from .server import BuildStatus

_WATCHED = (".md", *PICTURE_TYPES)


def watch_lessons(lessons: Path) -> Iterator[None]:
    """Yield once the watch has begun, and then each time that lessons or pictures have changed."""

    def matters(_: Change, name: str) -> bool:
        path = Path(name)
        folders = Path(os.path.relpath(path.parent, lessons)).parts
        is_hidden = any(folder[0] == "." or folder == "node_modules" for folder in folders)
        return not is_hidden and (path.suffix.lower() in _WATCHED or path.is_dir())

    # An editor may save in several steps, so wait until the files have stopped changing.
    batches = watch(
        lessons := lessons.resolve(),
        watch_filter=matters,
        step=150,
        rust_timeout=300,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    next(batches)
    yield
    yield from (None for changes in batches if changes)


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
