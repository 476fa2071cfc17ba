"""Traces a case, and says where the trace falls short."""

from typing import NamedTuple

import tensor_explorer
from tensor_explorer.traces.model import Kind

from .cases import Run, differences, plain_state


class Outcome(NamedTuple):
    """What tracing a case showed. Each list but `traps` is of faults, and should be empty."""

    steps: int
    unrecorded: list[str]
    changed: list[str]
    lost_axes: list[str]
    wrong_verdicts: list[str]
    traps: list[dict]


def traced(run):
    with tensor_explorer.trace(include=run.case.architecture.package) as tracing:
        run()
    return tracing


def check(case):
    expected, run = plain_state(case), Run(case)
    tracing = traced(run)
    traps, verdicts, trace = tracing.traps, [*_wrong_verdicts(run)], tracing._trace
    changed = differences(expected, run.state())
    unrecorded, lost = _unrecorded(trace), [*_lost_axes(run, trace)]
    return Outcome(trace.step_count, unrecorded, changed, lost, verdicts, traps)


def _unrecorded(trace):
    """The operations of the model's call that are not on the tape, or have no links."""
    taped, faults = {step.number: step for step in trace.tape}, set()
    for step in map(taped.get, trace.layer_calls[0].steps):
        if step is None:
            faults.add("a step that is missing")
        elif step.kind in (Kind.COMPUTED, Kind.COPY) and step.inputs and not any(step.links):
            faults.add(step.operation)
    return sorted(faults)


def _lost_axes(run, trace):
    call = trace.layer_calls[0]
    operands = {x.key: x for step in trace.tape for x in (*step.inputs, step.output)}
    result = next(x for x in call.outputs if x.layout.shape == run.result.shape)
    first, last = (operands[x.storage_number, x.layout] for x in (call.inputs[0], result))
    for number, name in enumerate(["batch", "time"][: 1 + run.case.architecture.has_time]):
        if [x.identity for x in first.axes[number]] != [x.identity for x in last.axes[number]]:
            yield name


def _wrong_verdicts(run):
    if run.case.is_training:
        return
    found = tensor_explorer.dependence(run.model, **run.inputs)
    claims = [(found.assert_independent, 0), (found.assert_causal, 1)]
    for claim, axis in claims[: 1 + run.case.architecture.is_causal]:
        try:
            claim(axis)
        except AssertionError as error:
            yield str(error)
