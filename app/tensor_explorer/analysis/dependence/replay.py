"""Makes a stretch of recorded calls again with a changed input, and says which elements moved.

It works on storages, so views need no replay, and a write shows in every view of its target.
"""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from functools import cached_property
from math import prod, sqrt
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core import Storage, Tensor
from ...traces.model import Kind, NotReplayable, Operand, Step, Trace
from ...traces.properties import (
    Attends,
    Combines,
    Contracts,
    DropsOut,
    Fills,
    Normalises,
    Recurs,
    Slides,
)
from ..traps.formatting import line_of
from ..traps.history import is_gradient
from .recomputing import NOT_HELD, Givens, result_of, with_values
from .recomputing import Array as Array

Cells = NDArray[np.bool_]
_Result = TypeVar("_Result")
Work = Generator[None, None, _Result]
"""A computation that yields after each short piece, and then returns its result."""
Versions = dict[Operand, Storage]
"""The bytes that each operand has in one replay, for those that the input reaches."""


class _Prices(NamedTuple):
    """The microseconds for an element, a product, and a part of a layer such as one time step."""

    element: float
    product: float
    part: float


# Work is counted and not timed, so that runs repeat. The unit is about a microsecond: in a browser
# for the simulation, and on one core for the real libraries.
_SIMULATED, _REAL = _Prices(0.02, 0.004, 120), _Prices(0.001, 0.00003, 10)
_PER_STEP, _PER_OPERAND = 120, 40
_PER_PIECE = 15_000
MAX_MASK = 4_200_000
"""The most elements of a tensor that is looked at as a mask: four of 1,024 by 1,024."""
_ROUNDING = {"float16": 2**-8, "bfloat16": 2**-5}
"""Four units in the last place of the types that have few digits."""
_TOLERANCE = 3e-5
"""A change below this share of a value is rounding, as when a softmax subtracts a maximum."""


def finished(work: Work[_Result]) -> _Result:
    """Do all of some work at once."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: _Result = end.value
        return result


def path_between(steps: Sequence[Step], source: Operand, ends: Iterable[Operand]) -> list[Step]:
    """The steps by which the values of `source` can reach any of the `ends`."""
    reached, forward = {source.storage_number}, []
    for step in steps:
        # Weights count as given, however they were trained.
        read = step.inputs if step.kind is Kind.VIEW else step.operands
        if not is_gradient(step) and any(x.storage_number in reached for x in read):
            reached.add(step.output.storage_number)
            forward.append(step)
    needed, path = {end.storage_number for end in ends}, []
    keys = {end.key for end in ends}
    for step in reversed(forward):
        is_view = step.kind is Kind.VIEW
        if step.output.key in keys if is_view else step.output.storage_number in needed:
            needed.update(each.storage_number for each in step.operands)
            keys.update(each.key for each in step.operands)
            path.append(step)
    return path[::-1]


class Replay:
    """The `steps` that lead from `source` to `end`, which can be made again on other values of it.

    `reads` are tensors on the way whose values the code took out, where no replay can follow them.
    The steps also lead to those, and `main_steps` are the ones that lead to the end.
    """

    def __init__(
        self,
        trace: Trace,
        steps: Sequence[Step],
        source: Operand,
        end: Operand,
        reads: Sequence[Operand],
    ) -> None:
        self.source, self.steps = source, path_between(steps, source, [end, *reads])
        self.main_steps = path_between(self.steps, source, [end])
        self.reads = [each for each in reads if each.storage_number in self.reached]
        self._givens = Givens(trace)
        self._costs = [_cost(step, _REAL if trace.is_real else _SIMULATED) for step in self.steps]
        self.cost = sum(self._costs)
        self.baseline: Versions = {}
        self.is_bold = False
        """Whether the input needs changes from outside its range: see `changed_values`."""
        self.skips_dropout = False
        """Whether dropout keeps every element, so that no change is lost to it by chance."""

    @cached_property
    def reached(self) -> set[int]:
        """The numbers of the storages that the source's values can get into."""
        return {self.source.storage_number, *(step.output.storage_number for step in self.steps)}

    @cached_property
    def rounding(self) -> float:
        """The share of a value that steps in half precision may put down to rounding, or 0."""
        return max(_ROUNDING.get(step.output.tensor.dtype_name, 0) for step in self.steps)

    def start(self, only: Collection[Operand] | None = None) -> Work[None]:
        """Replay with nothing changed. Random draws differ from the run's, so this is the norm."""
        if _overlaps(self.source):
            raise NotReplayable("some of its elements share their memory")
        self.baseline = yield from self.run(self.values(self.source), only=only)

    def run(
        self,
        values: Array,
        frozen: Mapping[Step, Cells | None] = {},
        only: Collection[Operand] | None = None,
    ) -> Work[Versions]:
        """Replay with these values in the source.

        The `frozen` steps pass no change sideways: at most the given cells of each may change.
        If `only` some operands are wanted, the others are freed as soon as they have been used.
        """
        source = with_values(self._givens.tensor(self.source), values)
        current, versions = {self.source.storage_number: source}, {self.source: source}
        kept = {self.source, *self.reads, *(only or ())}
        done = 0.0
        for step, cost in zip(self.steps, self._costs, strict=True):
            for each in step.operands:
                if each.storage_number in current:
                    versions[each] = current[each.storage_number]
            number = step.output.storage_number
            if step in frozen:
                current[number] = self._frozen_result(step, versions, frozen[step])
            elif self.skips_dropout and _is_dropout(step):
                current[number] = self._storage(step.inputs[0], versions)
            elif step.kind is not Kind.VIEW:
                current[number] = result_of(step, lambda x: self._storage(x, versions))
            elif number not in current:
                raise NotReplayable(f"{line_of(step)} cannot be followed")
            versions[step.output] = current[number]
            for each in {*step.operands, step.output} - kept if only is not None else ():
                versions.pop(each, None)
                if self._last_uses.get(each.storage_number) is step:
                    current.pop(each.storage_number, None)
            if (done := done + cost) > _PER_PIECE:
                done = 0
                yield
        return versions | {each: current[each.storage_number] for each in self.reads}

    @cached_property
    def _last_uses(self) -> dict[int, Step]:
        read = {each.storage_number for each in self.reads}
        uses = ((x.storage_number, step) for step in self.steps for x in step.operands)
        return {number: step for number, step in uses if number not in read}

    def _storage(self, operand: Operand, versions: Versions) -> Storage:
        return versions.get(operand) or self._givens.storage(operand)

    def values(self, operand: Operand, versions: Versions | None = None) -> Array:
        storage = self._storage(operand, versions or self.baseline)
        if not storage.has_values:
            raise NotReplayable(NOT_HELD)
        return Tensor(operand.tensor.layout, storage, operand.tensor.dtype).array()

    def mask_values(self, operand: Operand) -> Array | None:
        """The values of a tensor that may be a mask, unless they are many or much work to get."""
        if operand.tensor.layout.size > MAX_MASK:
            return None
        is_given = operand.storage_number not in self.reached
        tensor = self._givens.tensor(operand) if is_given else operand.tensor
        return tensor.array() if tensor.storage.source is None and tensor.has_values else None

    def moved(self, operand: Operand, versions: Versions, rounding: float = 0) -> Cells:
        """Which of an operand's elements differ from the baseline, by more than `rounding`."""
        old, new = self.values(operand), self.values(operand, versions)
        if old.dtype.kind not in "fc":
            return np.asarray(old != new)
        with np.errstate(all="ignore"):
            sizes = np.abs(old)
            sample = np.sort(sizes.reshape(-1)[:: sizes.size // 97 + 1])
            sample = sample[(sample > 0) & (sample < 1e4)]  # Larger ones stand for infinity.
            typical = sample[len(sample) // 2] if len(sample) else 0
            share = max(_TOLERANCE, rounding, 4 * np.finfo(old.dtype).eps)
            # A NaN passes through a weight of zero, so it says nothing of who sees whom.
            return np.asarray(np.abs(new - old) > share * (sizes + typical))

    def has_escaped(self, versions: Versions) -> bool:
        """Whether the change reached a value that the code took out."""
        return any(self.moved(each, versions).any() for each in self.reads)

    def _frozen_result(self, step: Step, versions: Versions, free: Cells | None) -> Storage:
        """The baseline's result. A normalisation or a masking hands each element's change on."""
        made = step.output.tensor
        kept = Tensor(made.layout, self.baseline[step.output], made.dtype)
        if made.dtype.kind == "f" and any(map(step.fact, (Normalises, Combines, Fills))):
            for each in step.operands:
                if (
                    each in versions
                    and each.tensor.shape == made.shape
                    and each.tensor.dtype.kind == "f"
                ):
                    with np.errstate(all="ignore"):
                        change = self.values(each, versions) - self.values(each)
                        return with_values(kept, kept.array() + change)
        if free is None or made.dtype.kind != "f":
            return kept.storage
        changed = Tensor(
            made.layout, result_of(step, lambda x: self._storage(x, versions)), made.dtype
        )
        return with_values(kept, np.where(free, changed.array(), kept.array()))


def _is_dropout(step: Step) -> bool:
    return bool(step.fact(DropsOut)) and step.inputs[0].tensor.layout == step.output.tensor.layout


def _overlaps(operand: Operand) -> bool:
    layout, extent = operand.tensor.layout, 1
    for stride, size in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if size > 1 and stride < extent:
            return True
        extent += stride * (size - 1)
    return operand.byte_strides is not None


def _cost(step: Step, per: _Prices) -> float:
    if step.kind is Kind.VIEW:
        return 5
    sizes = [each.tensor.layout.size for each in step.operands]
    made, shape = step.output.tensor.layout.size, step.inputs[0].tensor.shape if step.inputs else ()
    cost = _PER_STEP + _PER_OPERAND * len(sizes) + per.element * (made + sum(sizes[:1]))
    recurs = step.fact(Recurs)
    if recurs or step.fact(Attends):
        rows = prod(shape[:-1])
        weights = sum(x.tensor.layout.size for x in step.operands if len(x.tensor.shape) == 2)
        products = rows * weights + 2 * made * max(shape[:-1], default=1)
        parts = shape[recurs.time] * len(sizes) if recurs else 5 * len(sizes)
        return 4 * cost + per.product * products + per.part * parts
    if len(sizes) > 1 and step.fact(Slides):
        return 3 * cost + per.product * made * prod(step.operands[1].tensor.shape[1:])
    if len(sizes) > 1 and step.kind is Kind.COMPUTED and (product := step.fact(Contracts)):
        first, last = (product.factors[n].tensor.layout for n in (0, -1))
        longest = max(first.shape, default=1)
        return cost + per.product * min(sqrt(made * first.size * last.size), made * longest)
    return cost
