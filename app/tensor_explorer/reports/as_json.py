"""Formats a trace (a run's recorded operations) as JSON. docs/explain.md describes the fields."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..analysis.dependence.model import Dependence, Grid
from ..traces.events import Warned
from ..traces.factors import axis_name
from ..traces.model import Note, Operand, Step, Trace
from ..traces.recording import FIRST_STEPS
from .operands import offset_of, shows_values
from .traps import distinct_traps, trap_entries


def to_json(
    trace: Trace, file: str = "-", dependences: Sequence[Dependence] | None = None
) -> dict[str, Any]:
    """Plain data that `json.dumps` writes as strict JSON. `dependences` are None if not checked."""
    answer: dict[str, Any] = {}
    if trace.error is not None:
        error = trace.error
        answer["error"] = {"type": error.type, "message": error.message, "line": error.line}
        answer["error"]["notes"] = _notes_json(error.notes)
    steps = [step for step in trace.steps if step is not trace.failed_step]
    if trace.failed_step is not None:
        answer["error"]["step"] = _failed_step_json(trace.failed_step)
    if trace.result is not None:
        answer |= _operand_json(trace.result)
        answer["shares_storage_with"] = trace.shares_storage_with
        if shows_values(trace.result.tensor):
            answer["values"] = _json_values(trace.result.tensor.array().tolist())
    return answer | {
        "stdout": trace.stdout,
        "steps": [_step_json(step) for step in steps[:FIRST_STEPS]],
        "later_steps": [
            {"number": step.number, **_step_json(step)} for step in steps[FIRST_STEPS:]
        ],
        "step_count": trace.step_count - (trace.failed_step is not None),
        "notes": _notes_json(_run_notes(trace)),
        "traps": trap_entries(trace, file),
        "dependence": None if dependences is None else [*map(_dependence_json, dependences)],
        "skipped": [asdict(skipped) for skipped in trace.skipped],
    }


def _run_notes(trace: Trace) -> list[Note]:
    """The run's notes and the libraries' warnings. A warning that is no trap is a plain note."""
    traps = {note.text for note, _, _ in distinct_traps(trace)}
    notes = {note.text: note for note in trace.notes}
    for trap in (event.trap for event in trace.events_of(Warned)):
        notes.setdefault(trap.text, trap if trap.text in traps else Note("simulation", trap.text))
    return [*notes.values()]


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
        "axes": _axes_json(operand),
        "dtype": operand.tensor.dtype_name,
        "strides": list(operand.strides),
        "offset": offset_of(operand),
        "storage": operand.storage_number,
    }


def _axes_json(operand: Operand) -> list[str | None]:
    return [axis_name(axis) or None for axis in operand.axes]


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


def _failed_step_json(step: Step) -> dict[str, Any]:
    return {
        "operation": step.operation,
        "source": step.source,
        "span": asdict(step.span) if step.span else None,
        "inputs": [
            {
                "name": operand.name,
                "shape": list(operand.tensor.shape),
                "axes": _axes_json(operand),
                "clashes": [{"axis": x.axis, "text": x.text} for x in step.clashes if x.input == n],
            }
            for n, operand in enumerate(step.inputs)
        ],
    }


def _dependence_json(dependence: Dependence) -> dict[str, Any]:
    return {
        "name": dependence.title,
        "input": dependence.input.name or None,
        "text": dependence.text,
        "axes": [*map(_grid_json, dependence.grids)],
    }


def _grid_json(grid: Grid) -> dict[str, Any]:
    return {
        "name": grid.name,
        "input_axis": grid.input_axis,
        "output_axis": grid.output_axis,
        "pattern": grid.pattern,
        "width": grid.width if grid.pattern == "local" else None,
        "leaks": bool(grid.leaks.any()),
        "reason": grid.reason or None,
    }


def _notes_json(notes: Iterable[Note]) -> list[dict[str, Any]]:
    return [{"topic": x.topic, "text": x.text, "figure": list(x.figure)} for x in notes]
