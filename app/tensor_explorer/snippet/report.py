"""`tensor-explorer explain`: a trace as text or JSON."""

from __future__ import annotations

import codecs
import io
import json
import math
import sys
import textwrap
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..core import Tensor
from ..core.errors import counted
from .runner import MAX_CHARACTERS, run
from .trace import Failure, Kind, Note, Operand, Step, Trace

MAX_VALUES = 10_000
# Enough for the longest snippet in UTF-32, so whatever fills it is too long.
_MAX_FILE_BYTES = 4 * MAX_CHARACTERS + 8
_WIDTH = 96
_TOPICS = {"why": "Why", "trap": "Careful", "libraries": "NumPy vs PyTorch", "simulation": "Note"}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def explain_files(paths: Sequence[str], as_json: bool) -> int:
    """Run and report each file; `-` is standard input.

    Returns 0, or 1 if a snippet raised, or 2 if a file could not be read.
    """
    status = 0
    for number, path in enumerate(paths):
        try:
            source = _read(path)
        except (OSError, ValueError) as error:
            message = f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
            _write(message, sys.stderr)
            if as_json:
                failure = Failure(type(error).__name__, message, None)
                _write(json.dumps({"file": path, **to_json(Trace(error=failure))}), sys.stdout)
            status = 2
            continue
        trace = run(source)
        if as_json:
            _write(json.dumps({"file": path, **to_json(trace)}), sys.stdout)
        else:
            heading = "\n" * bool(number) + f"== {path} ==\n" if len(paths) > 1 else ""
            _write(heading + to_text(trace), sys.stdout)
        status = max(status, int(trace.error is not None))
    return status


def _read(path: str) -> str:
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        data = file.read(_MAX_FILE_BYTES)
    text = _decoded(data)
    if "\0" in text:
        raise ValueError("it is not a text file")
    return text


def _decoded(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    with suppress(SyntaxError, UnicodeError, LookupError):
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    return data.decode("cp1252", "replace")


def _write(text: str, stream: Any) -> None:
    """A Windows console, or a pipe, may not have × or ≠."""
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.replace("×", "*").replace("≠", "!=").replace("−", "-")
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def to_json(trace: Trace) -> dict[str, Any]:
    """Plain data that `json.dumps` writes as strict JSON."""
    answer: dict[str, Any] = {}
    if trace.error is not None:
        answer["error"] = {**asdict(trace.error), "notes": _notes_json(trace.error.notes)}
    if trace.result is not None:
        answer |= _operand_json(trace.result)
        answer["shares_storage_with"] = trace.shares_storage_with
        if _shows_values(trace.result.tensor):
            answer["values"] = _json_values(trace.result.tensor.array().tolist())
    return answer | {
        "stdout": trace.stdout,
        "steps": [_step_json(step) for step in trace.steps],
        "step_count": trace.step_count,
        "notes": _notes_json(trace.notes),
    }


def _shows_values(tensor: Tensor) -> bool:
    # An empty tensor can still be a million empty lists.
    lists = math.prod(tensor.shape[: tensor.shape.index(0)] if 0 in tensor.shape else tensor.shape)
    return tensor.has_values and lists <= MAX_VALUES


def _json_values(values: Any) -> Any:
    if isinstance(values, list | tuple | np.ndarray):
        return [_json_values(value) for value in values]
    if isinstance(values, float | np.floating):
        return float(values) if math.isfinite(values) else str(float(values))
    return values if isinstance(values, int | str | None) else str(values)


def _operand_json(operand: Operand) -> dict[str, Any]:
    return {
        "library": operand.library,
        "shape": list(operand.tensor.shape),
        "dtype": str(operand.tensor.dtype),
        "strides": list(operand.strides),
        "offset": _offset(operand),
        "storage": operand.storage_number,
    }


def _offset(operand: Operand) -> int | None:
    """In the same unit as its strides."""
    if operand.byte_strides is not None:
        return None
    unit = operand.tensor.dtype.itemsize if operand.library == "numpy" else 1
    return operand.tensor.layout.offset * unit


def _step_json(step: Step) -> dict[str, Any]:
    return {
        "operation": step.operation,
        "kind": step.kind.value,
        "source": step.source,
        "span": asdict(step.span) if step.span else None,
        "name": step.output.name,
        **_operand_json(step.output),
        "bytes_copied": step.bytes_copied,
        "notes": _notes_json(step.notes),
    }


def _notes_json(notes: Iterable[Note]) -> list[dict[str, Any]]:
    return [{**asdict(note), "figure": list(note.figure)} for note in notes]


def to_text(trace: Trace) -> str:
    said: set[Note] = set()
    blocks = [_step_lines(number, step, said) for number, step in enumerate(trace.steps, start=1)]
    if trace.step_count > len(trace.steps):
        blocks.append(iter([f"Shown: the first {len(trace.steps)} of {trace.step_count:,} steps."]))
    if trace.stdout:
        blocks.append(iter(["Printed:", textwrap.indent(trace.stdout.rstrip("\n"), "   ")]))
    if trace.error is not None:
        blocks.append(_error_lines(trace.error))
    elif trace.result is not None:
        blocks.append(_result_lines(trace.result, trace.shares_storage_with))
    else:
        blocks.append(iter(["This made no array or tensor."]))
    blocks.append(_note_lines(trace.notes, ""))
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _step_lines(number: int, step: Step, said: set[Note]) -> Iterator[str]:
    place = f"line {step.span.line}: " if step.span else ""
    yield f"{number}. {place}{step.source or step.operation}"
    output = step.output
    kind = step.kind.value
    if step.kind is Kind.COPY:
        kind += f" of {counted(step.bytes_copied, 'byte')}"
    name = f" {output.name} is" if output.name else ""
    yield f"   {step.operation}, {kind}:{name} {_describe(output)}"
    if step.aliases:
        verb = "Written on the storage of" if step.kind is Kind.WRITE else "Shares storage with"
        yield f"   {verb} {', '.join(alias.name for alias in step.aliases)}."
    # In a loop, once is enough.
    yield from _note_lines([note for note in step.notes if note not in said], "   ")
    said.update(step.notes)


def _describe(operand: Operand) -> str:
    unit = " bytes" if operand.library == "numpy" else ""
    offset = f", offset {_offset(operand)}{unit}" if _offset(operand) else ""
    return (
        f"{operand.tensor.shape} {operand.tensor.dtype}, strides {operand.strides}{unit}{offset}, "
        f"storage {operand.storage_number}"
    )


def _error_lines(error: Failure) -> Iterator[str]:
    place = f" on line {error.line}" if error.line else ""
    yield f"{error.type}{place}: {error.message}"
    yield from _note_lines(error.notes, "   ")


def _result_lines(result: Operand, sharing: list[str]) -> Iterator[str]:
    yield f"Result: {_describe(result)}"
    if sharing:
        yield f"   Variables on this storage: {', '.join(sharing)}."
    if _shows_values(result.tensor):
        yield textwrap.indent(np.array2string(result.tensor.array(), threshold=200), "   ")


def _note_lines(notes: Iterable[Note], indent: str) -> Iterator[str]:
    for note in notes:
        text = f"{_TOPICS[note.topic]}: {note.text}"
        yield textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent + "  ")
        yield from (f"{indent}    {line}" for line in note.figure)
