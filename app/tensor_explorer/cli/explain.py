"""`tensor-explorer explain`: runs files of tensor code, and reports what each operation did."""

from __future__ import annotations

import io
import json
import shutil
import sys
import tokenize
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from ..course.reading.decoding import decode_text
from ..real.ownership import UnknownPackage, package_paths
from ..reports.as_json import to_json
from ..reports.as_text import join_blocks, to_text
from ..reports.dependence import dependence_lines
from ..reports.shapes import USUAL_WIDTH, to_shapes
from ..running.checks import Checks
from ..running.limits.watchdog import MAX_SECONDS
from ..running.notebooks import as_paste, notebook_code
from ..running.runner import run
from ..traces.model import Failure, Trace

# A notebook's outputs can make it far longer than its code.
_MAX_FILE_BYTES = 200_000_000


def explain_files(
    paths: Sequence[str],
    as_json: bool,
    seconds: float | None = None,
    unfold: bool = False,
    shapes: bool = False,
    real: bool = False,
    include: Sequence[str] = (),
) -> int:
    """Run and report each file; `-` is standard input.

    Returns 0, or 1 if a snippet raised, or 2 if a file could not be read.
    """
    status = 0
    for number, path in enumerate(paths):
        try:
            source = _read_source(path)
        except (OSError, ValueError, LookupError) as error:
            cause = str(getattr(error, "strerror", None) or error)
            message = f"Cannot read {path}: {cause.removesuffix('.')}."
            _write(message, sys.stderr)
            if as_json:
                failure = Failure(type(error).__name__, message, None)
                _write(json.dumps({"file": path, **to_json(Trace(error=failure))}), sys.stdout)
            status = 2
            continue
        try:
            trace = _run_real(source, path, include) if real else run(source, seconds=seconds)
        except UnknownPackage as error:
            _write(str(error), sys.stderr)
            return 2
        checks = Checks(trace, source, max(seconds or 0, MAX_SECONDS))
        checks.work()
        found = checks.dependences if checks.has_dependences else None
        if as_json:
            _write(json.dumps({"file": path, **to_json(trace, path, found)}), sys.stdout)
        else:
            if len(paths) > 1:
                _write(f"\n== {path} ==" if number else f"== {path} ==", sys.stdout)
            width = shutil.get_terminal_size((USUAL_WIDTH, 0)).columns
            text = to_shapes(trace, source, unfold, width) if shapes else to_text(trace, unfold)
            _write(join_blocks([[text], dependence_lines(found or ())]), sys.stdout)
        status = max(status, int(trace.error is not None))
    return status


def _run_real(source: str, path: str, include: Sequence[str]) -> Trace:
    """Run the file with `sys.argv` and `sys.path` as Python would set them for a script."""
    from ..real.programs import run_file

    arguments, folder = sys.argv, str(Path(path).absolute().parent)
    sys.argv = [path]
    sys.path.insert(0, folder)
    try:
        return run_file(source, path, package_paths(include))
    finally:
        sys.argv = arguments
        with suppress(ValueError):
            sys.path.remove(folder)


def _read_source(path: str) -> str:
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {_MAX_FILE_BYTES // 10**6} MB")
    text, _ = decode_text(data, "replace", _declared_encoding(data))
    if "\0" in text:
        raise ValueError("it is not a text file")
    return notebook_code(text) if path.lower().endswith(".ipynb") else as_paste(text)


def _declared_encoding(data: bytes) -> str:
    """The encoding that a `coding` comment names, or "" for none and for Python's default."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    except SyntaxError:
        return ""
    return "" if encoding == "utf-8" else encoding


def _write(text: str, stream: Any) -> None:
    """Print text, replacing the characters that a Windows console or a pipe cannot encode."""
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.replace("×", "*").replace("·", "*").replace("≠", "!=").replace("−", "-")
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
