"""Writes a site into a folder, without harming what else is there."""

from collections.abc import Mapping
from pathlib import Path

from ..course.reading.reader import course_title, read_course
from ..course.verify import problems
from .checksums import checksum
from .errors import BuildError
from .locking import locked
from .ownership import RECORD, owned, record
from .packing.assets import ELEMENT, Assets
from .pages import render_pages
from .scorm import manifest

LOCK = ".tensor-explorer.lock"


def site_files(lessons: Path, scorm: bool = False) -> dict[str, bytes]:
    """The whole site by address, pages last. Any mistake in a lesson stops it here."""
    course = read_course(lessons)
    if found := [str(problem) for lesson in course for problem in problems(lesson, further=False)]:
        raise BuildError("\n".join(found))
    assets = Assets()
    sources = assets.files | {name: path for each in course for name, path in each.pictures.items()}
    files = {address: path.read_bytes() for address, path in sources.items()}
    pages = render_pages(course, assets, scorm)
    files |= {address: html.encode() for address, html in pages.items()}
    if scorm:
        del files[ELEMENT]  # Files within an LMS are private, so nothing can embed them.
        title = course_title(course) or (course[0].title if len(course) == 1 else "Tensor Explorer")
        files["imsmanifest.xml"] = manifest(title, files)
    return files


def write_site(files: Mapping[str, bytes], out: Path) -> None:
    """Builds take turns, so that each finds the whole site and the record of the one before."""
    try:
        # Before the lock is made, so that a refusal leaves nothing in someone else's folder.
        _changes(files, out, owned(out))
    except (BuildError, OSError):
        if not ((out / RECORD).exists() or (out / LOCK).exists()):
            raise
    with locked(out / LOCK):
        _replace_site(files, out)


def _changes(files: Mapping[str, bytes], out: Path, ours: set[str]) -> dict[str, bytes]:
    """The files that have to be written. It fails if someone else's is in the way of one."""
    changed = {
        address: content
        for address, content in files.items()
        if not ((out / address).is_file() and (out / address).read_bytes() == content)
    }
    for path in (out / address for address in changed if address not in ours):
        place = path if path.parent.is_dir() else path.parent
        if place.exists() or place.is_symlink():
            raise BuildError(f"{place} is in the way, and this tool did not write it.")
    return changed


def _replace_site(files: Mapping[str, bytes], out: Path) -> None:
    """Everything is written aside first, so that a failure leaves the previous site whole."""
    before = owned(out)
    changed = _changes(files, out, before)
    old = {checksum(address, (out / address).read_bytes()) for address in before}
    after = (before & files.keys()) | changed.keys()
    new = {checksum(address, files[address]) for address in after}
    # Each draft is beside its file, since a linked sub-folder may be on another disk.
    drafts = {
        address: (out / address).with_name(f".writing-{checksum(address, b'')[:12]}")
        for address in changed
    }
    try:
        for address, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(changed[address])
        record(out, before | after, old | new)
        for address, draft in drafts.items():
            draft.replace(out / address)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    for address in before - after:
        (out / address).unlink(missing_ok=True)
    record(out, after, new)
