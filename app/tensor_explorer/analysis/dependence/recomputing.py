"""Makes one recorded call again, and finds the values that a real program has freed since."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ...core import Storage, Tensor
from ...traces.model import Kind, NotReplayable, Operand, Step, Trace
from ...traces.properties import Constant, Counts, Triangle
from ...traces.snapshots import InPlaceSnapshot
from ..traps.formatting import line_of
from ..traps.history import is_training

Array = NDArray[Any]
NOT_HELD = "its values are not held"
_MOST_COPIED = 64_000
_MOST_RECOMPUTED = 2_000_000_000


def result_of(step: Step, storage_for: Callable[[Operand], Storage]) -> Storage:
    """Make a step's call again, on these bytes for its operands, and give its result's bytes."""
    if step.call is None or any(x.byte_strides for x in (*step.operands, step.output)):
        raise NotReplayable(f"{line_of(step)} cannot be followed")
    output = step.output

    @cache
    def safe(storage: Storage, is_written: bool) -> Storage:
        """The bytes for a call, which may change them, as BatchNorm does its running mean."""
        if (data := storage.data) is None:
            raise NotReplayable(NOT_HELD)
        is_copied = is_written or storage.nbytes <= _MOST_COPIED
        data = data.copy() if is_copied else data.view()
        data.flags.writeable = is_copied
        return Storage(storage.nbytes, data)

    def tensor_for(operand: Operand) -> Tensor:
        own = operand.tensor
        is_written = operand.storage_number == output.storage_number
        return Tensor(own.layout, safe(storage_for(operand), is_written), own.dtype)

    try:
        with warnings.catch_warnings(action="ignore"):
            result = step.call.replay(tensor_for)
    except NotReplayable:
        raise
    except Exception as error:  # Changed values can be refused in any way, as an index is.
        raise NotReplayable(f"{line_of(step)} does not take other values") from error
    if step.kind is Kind.WRITE:
        return tensor_for(step.inputs[0]).storage
    if result.shape != output.tensor.shape:
        raise NotReplayable(f"the shape at {line_of(step)} depends on values")
    if not result.has_values:
        raise NotReplayable("its values are too much work")
    if (result.layout, result.dtype) == (output.tensor.layout, output.tensor.dtype):
        return result.storage
    blank = Storage(output.tensor.storage.nbytes, np.zeros(output.tensor.storage.nbytes, np.uint8))
    return with_values(Tensor(output.tensor.layout, blank, output.tensor.dtype), result.array())


def require_repeatable(step: Step) -> None:
    """Raise if a call refuses a replay on any values, as a layer that runs the user's code does."""

    def stop(_: Operand) -> NoReturn:
        raise InterruptedError

    with suppress(InterruptedError):
        if step.call:
            step.call.replay(stop)


def with_values(tensor: Tensor, values: Array) -> Storage:
    """A copy of a tensor's storage, in which the tensor has other values."""
    if (data := tensor.storage.data) is None:
        raise NotReplayable(NOT_HELD)
    copy = Storage(tensor.storage.nbytes, data.copy())
    stored = tensor.coding.encode(values) if tensor.coding else values
    Tensor(tensor.layout, copy, tensor.dtype).memory()[...] = stored
    return copy


class Givens:
    """The values of the tensors that a replay takes as given, such as weights and masks.

    A real run holds no large ones. Those that its steps made are computed again, and weights that
    have been trained since are taken as they are now.
    """

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._found: dict[Storage, Storage] = {}
        self._results: dict[Step, Storage] = {}

    def storage(self, operand: Operand) -> Storage:
        """An operand's bytes, which may have no values. A later call gives the same answer."""
        own = operand.tensor.storage
        if own not in self._found:
            self._found[own] = own if own.has_values else self._replacement(operand) or own
        return self._found[own]

    def tensor(self, operand: Operand) -> Tensor:
        return Tensor(operand.tensor.layout, self.storage(operand), operand.tensor.dtype)

    def _replacement(self, operand: Operand) -> Storage | None:
        if writer := self._writers.get(operand):
            with suppress(NotReplayable):
                return self._recomputed(writer)
            return None
        weight = self._weights.get(operand.storage_number)
        return weight.renewed() if weight else None

    def _recomputed(self, last: Step) -> Storage:
        needed, waiting = set[Step](), [last]
        while waiting:
            if (step := waiting.pop()) not in needed and step not in self._results:
                needed.add(step)
                lacking = (each for each in step.operands if not each.tensor.has_values)
                waiting += filter(None, map(self._writers.get, lacking))
        if (
            sum(x.output.tensor.storage.nbytes for x in (*needed, *self._results))
            > _MOST_RECOMPUTED
        ):
            raise NotReplayable(NOT_HELD)
        for step in sorted(needed, key=lambda step: step.number):
            self._results[step] = result_of(step, self.storage)
        return self._results[last]

    @cached_property
    def _writers(self) -> dict[Operand, Step]:
        """The step that gave each operand its values, if no unknown write can have come between."""
        found, latest, number = dict[Operand, Step](), dict[int, Step](), 0
        for step in self._trace.tape if self._trace.is_real else ():
            if step.number != number + 1 or is_training(step):
                latest.clear()
            number = step.number
            written = (each for each in step.operands if each.storage_number in latest)
            found |= {each: latest[each.storage_number] for each in written}
            if step.kind is not Kind.VIEW and _can_be_repeated(step):
                latest[step.output.storage_number] = step
            elif step.kind is not Kind.VIEW:
                latest.pop(step.output.storage_number, None)
            if step.output.storage_number in latest:
                found[step.output] = latest[step.output.storage_number]
        return found

    @cached_property
    def _weights(self) -> dict[int, InPlaceSnapshot]:
        operands = (x for step in self._trace.tape for x in step.operands if x.requires_grad)
        storages = ((each.storage_number, each.tensor.storage) for each in operands)
        return {number: each for number, each in storages if isinstance(each, InPlaceSnapshot)}


def _can_be_repeated(step: Step) -> bool:
    """Whether a step is safe to make again. NumPy also makes new arrays by reading files."""
    is_loaded = step.kind is Kind.NEW and step.output.library == "numpy"
    is_plain = not is_loaded or any(map(step.fact, (Constant, Counts, Triangle)))
    return is_plain and not is_training(step)
