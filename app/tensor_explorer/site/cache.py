"""Slow build steps run once for each distinct set of inputs."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .locations import CACHE

KEPT_RESULTS = 12


class BuildError(Exception):
    """The site cannot be built. The message says why."""


def fingerprint(inputs: Iterable[Path | bytes]) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        content = item if isinstance(item, bytes) else item.name.encode() + item.read_bytes()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:12]


def cached(
    name: str, inputs: Iterable[Path | bytes], doing: str, make: Callable[[Path], None]
) -> Path:
    """The folder that `make` filled for these inputs. It appears whole or not at all."""
    folder = CACHE / name / fingerprint(inputs)
    if not folder.is_dir():
        print(f"{doing} ...", file=sys.stderr, flush=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        older = sorted(folder.parent.iterdir(), key=lambda path: path.stat().st_mtime)
        for stale in older[:-KEPT_RESULTS]:
            shutil.rmtree(stale, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            make(draft)
            if not folder.is_dir():  # Another build may have got there first.
                draft.rename(folder)
    return folder


def run_tool(command: Sequence[str | Path], cwd: Path | None = None) -> None:
    program = shutil.which(command[0])
    if program is None:
        raise BuildError(f"Packing the site needs {command[0]}: install Node 20 or later.")
    done = subprocess.run([program, *command[1:]], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        output = (done.stdout + done.stderr)[-4000:]
        raise BuildError(f"{Path(program).name} failed while packing the site:\n{output}")
