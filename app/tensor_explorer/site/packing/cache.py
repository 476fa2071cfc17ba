"""Caches the results of slow build steps by their inputs, and runs the tools for those steps."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...locations import CACHE
from ..checksums import is_intact, save_checksum
from ..errors import BuildError
from ..locking import locked

KEPT_RESULTS = 12


def fingerprint(inputs: Iterable[Path | bytes]) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        content = item if isinstance(item, bytes) else item.name.encode() + item.read_bytes()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:12]


def cached(
    name: str, inputs: Iterable[Path | bytes], doing: str, make: Callable[[Path], None]
) -> Path:
    """Return the folder that `make` filled for these inputs. Make it if it is absent or damaged."""
    folder = CACHE / name / fingerprint(inputs)
    if is_intact(folder, _stamp(folder)):
        return folder
    with locked(CACHE / f"{name}.lock"):
        if is_intact(folder, _stamp(folder)):  # Another build got there first.
            return folder
        if folder.exists():
            print(f"{folder} does not match its checksum, so it is made again.", file=sys.stderr)
        print(f"{doing} ...", file=sys.stderr, flush=True)
        folder.parent.mkdir(exist_ok=True)
        _forget_oldest(folder.parent)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            make(draft)
            save_checksum(draft, _stamp(folder))
            if folder.exists():
                folder.rename(Path(scratch) / "damaged")
            draft.rename(folder)
    return folder


def _stamp(folder: Path) -> Path:
    """The file with a result's checksum. It is outside the result, all of which is published."""
    return CACHE / "checksums" / folder.relative_to(CACHE)


def _forget_oldest(results: Path) -> None:
    by_age = sorted(results.iterdir(), key=lambda path: path.stat().st_mtime)
    for stale in by_age[:-KEPT_RESULTS]:
        shutil.rmtree(stale, ignore_errors=True)
        _stamp(stale).unlink(missing_ok=True)


def run_tool(command: Sequence[str | Path], cwd: Path | None = None) -> None:
    program = shutil.which(command[0])
    if program is None:
        raise BuildError(f"Packing the site needs {command[0]}: install Node 20 or later.")
    done = subprocess.run([program, *command[1:]], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        output = (done.stdout + done.stderr)[-4000:]
        raise BuildError(f"{Path(program).name} failed while packing the site:\n{output}")
