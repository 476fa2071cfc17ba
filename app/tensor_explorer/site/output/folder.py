"""Writes a site into a folder, and leaves alone every file that no build wrote."""

from collections.abc import Mapping
from pathlib import Path

from ..checksums import checksum
from ..errors import BuildError
from ..locking import locked
from .ownership import RECORD, owned_files, write_record

LOCK = ".tensor-explorer.lock"


def write_site(files: Mapping[str, bytes], out: Path) -> None:
    """Replace the site in `out`. Concurrent builds take turns, so each finds a whole site."""
    try:
        # Check before making the lock file, so that a refusal leaves nothing in the folder.
        _changed_files(files, out, owned_files(out))
    except (BuildError, OSError):
        if not ((out / RECORD).exists() or (out / LOCK).exists()):
            raise
    with locked(out / LOCK):
        _replace_site(files, out)


def _changed_files(files: Mapping[str, bytes], out: Path, ours: set[str]) -> dict[str, bytes]:
    """Return the files that differ from those in `out`. Raise if another's file is in the way."""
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
    """Write temporary files and then rename them, so that a failure leaves the old site whole."""
    before = owned_files(out)
    changed = _changed_files(files, out, before)
    old = {checksum(address, (out / address).read_bytes()) for address in before}
    after = (before & files.keys()) | changed.keys()
    new = {checksum(address, files[address]) for address in after}
    # Each temporary file is beside its target, since a linked sub-folder may be on another disk.
    temporaries = {
        address: (out / address).with_name(f".writing-{checksum(address, b'')[:12]}")
        for address in changed
    }
    try:
        for address, temporary in temporaries.items():
            temporary.parent.mkdir(parents=True, exist_ok=True)
            temporary.write_bytes(changed[address])
        write_record(out, before | after, old | new)
        for address, temporary in temporaries.items():
            temporary.replace(out / address)
    finally:
        for temporary in temporaries.values():
            temporary.unlink(missing_ok=True)
    for address in before - after:
        (out / address).unlink(missing_ok=True)
    write_record(out, after, new)
