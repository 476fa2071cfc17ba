"""Chooses the calls of models to check: the first of each outermost layer, at each shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from ...traces.model import LayerCall, Operand, PassedTensor, Step, Trace
from ...traces.properties import Normalises
from ..traps.history import values_of
from .subjects import MAX_INPUTS, Subject, is_data, last_whole, stretch

_MAX_MODELS, _MAX_OUTPUTS = 6, 3


def model_subjects(trace: Trace) -> Iterator[Subject]:
    for call, steps in islice(_first_calls(trace), _MAX_MODELS):
        title = call.layer.name or call.layer.kind
        yield from subjects_of_call(trace, title, call.inputs, call.outputs, steps)


def subjects_of_call(
    trace: Trace,
    title: str,
    given: Sequence[PassedTensor],
    returned: Sequence[PassedTensor],
    steps: Sequence[Step],
) -> Iterator[Subject]:
    """Pair each input that is data with each result, for the call that made these steps."""
    inputs = _operands(given, [x for step in reversed(steps) for x in step.operands])
    outputs = _operands(returned, [step.output for step in steps])
    data = [*filter(is_data, inputs)] or [x for x in inputs[:1] if x.tensor.layout.size > 1]
    # Beside other data, one integer for each sample is its length or its label.
    data = [x for x in data if len(x.axes) > 1 or x.tensor.dtype.kind == "f"] or data
    # Integers that are all 1 are a mask that hides nothing. Later ones that are all 0 are types.
    data = [x for n, x in enumerate(data) if _only_integer(x) not in (1, 0)[: n + 1]] or data[:1]
    for input in data[:MAX_INPUTS]:
        results = [each for each in outputs if each.tensor.layout.size > 1]
        # A model that returns only its loss is judged by what the loss was taken of.
        if outputs and not results and (step := last_whole(steps, input, outputs[0])):
            is_view_of_input = step.output.storage_number == input.storage_number
            results = [] if is_view_of_input else [step.output]
        for number, output in enumerate(results[:_MAX_OUTPUTS]):
            is_first = number == 0
            yield Subject(trace, title, input, output, steps, inputs, True, is_first, is_first)


def _only_integer(operand: Operand) -> int | None:
    values = values_of(operand) if operand.tensor.dtype.kind in "iu" else None
    return int(values.min()) if values is not None and values.min() == values.max() else None


def _first_calls(trace: Trace) -> Iterator[tuple[LayerCall, Sequence[Step]]]:
    """Those calls, with their steps. A layer that is a single operation is no model."""
    seen: set[object] = set()
    for call in trace.layer_calls:
        if call.parent or call.has_failed:
            continue
        steps = stretch(trace.tape, call.steps)
        # After eval(), the same layer may do other work.
        work = tuple((step.operation, step.fact(Normalises)) for step in steps)
        key = call.layer, work, *(each.layout.shape for each in call.inputs[:1])
        operations = {tuple(each.key for each in step.operands) for step in steps}
        if key not in seen and len(steps) == len(call.steps) and len(operations) > 1:
            seen.add(key)
            yield call, steps


def _operands(passed: Sequence[PassedTensor], operands: Sequence[Operand]) -> list[Operand]:
    """For each passed tensor, the last of the operands that shows it."""
    by_key: dict[object, Operand] = {each.key: each for each in operands}
    found = (by_key.get((each.storage_number, each.layout)) for each in passed)
    return [*dict.fromkeys(filter(None, found))]
