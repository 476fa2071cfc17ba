"""Rebuilds a served site whenever its author saves a file."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..course.model import LessonError
from ..course.prose import PICTURE_TYPES
from .build import site_files, write_site
from .cache import BuildError
from .server import Draft

POLL_SECONDS = 0.25


def saves(lessons: Path) -> Iterator[None]:
    """Yield at once, and then each time that the lessons or their pictures have changed."""
    built = None
    while True:
        seen = _stamps(lessons)
        time.sleep(POLL_SECONDS)
        # An editor may save in several steps, so wait until the files have come to rest.
        if seen != built and seen == _stamps(lessons):
            built = seen
            yield


def rebuild(lessons: Path, out: Path, draft: Draft) -> None:
    """After a mistake, the last good site stays and the open pages show the message."""
    try:
        write_site(site_files(lessons), out)
    except (Exception, SystemExit) as error:  # A lesson holds its author's own Python.
        expected = isinstance(error, BuildError | LessonError | OSError)
        draft.mistake = str(error) if expected else f"The build failed with {error!r}"
        print(draft.mistake, file=sys.stderr, flush=True)
    else:
        draft.mistake, draft.built = "", str(time.time_ns())
        print(f"Built {lessons} at {time.strftime('%X')}", flush=True)


def _stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        for path in (Path(parent, name) for name in names):
            if path.suffix.lower() in (".md", *PICTURE_TYPES):
                with suppress(OSError):  # It may have gone since the folder was listed.
                    status = path.stat()
                    stamps[path] = (status.st_mtime_ns, status.st_size)
    return stamps
