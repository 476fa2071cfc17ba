"""Finds inputs that a model accepts, by calling it on tensors that have only a shape.

The search starts from what the first layer takes, and keeps each change with which the call gets
further. A size counts as told by a layer only if the call fails with another.
"""

import io
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ...core import Shape
from ...libraries.limits import NotSimulated, refusals_ignored
from ...libraries.torch import TORCH
from ...libraries.torch.machinery.allocating import allocate
from ...libraries.torch.machinery.budget import not_held
from ...libraries.torch.machinery.tensors import Tensor
from ...libraries.torch.nn import NN
from ...traces.model import Failure
from ..outcome import failure_of
from ..source_map import FILENAME, raising_line
from .arguments import BATCH

LENGTH = 7
_MAX_ATTEMPTS = 250
_SECONDS = 0.8
_COMMON_SIZES = (32, 28, 64, 224, 128, 84, 96, 256, 48, 16, 100, 150, 227, 299)
_OFTEN_NONE = ("mask", "pad", "hidden", "cache", "past", "h0", "hx")
_ONE_FOR_EACH_SAMPLE = ("t", "time", "timestep", "timesteps", "y", "label", "labels")
_WIDTHS = {
    "num_embeddings": "ids",
    "in_channels": "channel",
    "num_channels": "channel",
    "num_features": "channel",
    "in_features": "feature",
    "input_size": "feature",
    "embed_dim": "feature",
    "normalized_shape": "feature",
}
"""The settings in which layers say what they take, and what each counts."""


class Input(NamedTuple):
    """A stand-in tensor of "float32", "int64" or "bool". Without a shape it is `None` itself."""

    shape: Shape | None
    dtype: str = "float32"


class Demand(NamedTuple):
    """Says that a layer takes `size` of a `unit`, such as channels, and is usually given `input`.

    It has a `batch_axis` if it would also take its input unbatched, or with two axes swapped.
    """

    layer: str
    size: int
    unit: str
    input: Input
    batch_axis: int | None = None


@dataclass
class Attempt:
    """How one call went. `flaws` counts the signs that it took another axis for the batch."""

    inputs: tuple[Input, ...]
    reached: dict[Demand, None] = field(default_factory=dict)
    inside: Demand | None = None
    flaws: int = 0
    error: Failure | None = None
    lines: Sequence[int] = ()

    @property
    def score(self) -> tuple[Any, ...]:
        if self.error:
            return False, len(self.reached), not self.inside, self.lines
        return True, -self.flaws


class InputSearch:
    """One search, whose `best` attempt and what is `told` of each input are kept if time runs out.

    `given` has what the user said of each input by its name, as fields of `Input`. `sizes` are the
    constructor's whole numbers by name, and `numbers` those that are written in the code.
    """

    def __init__(
        self,
        given: Mapping[str, Mapping[str, Any]],
        sizes: Mapping[str, int],
        numbers: Sequence[int],
    ) -> None:
        self._given, self._sizes = given, sizes
        self._numbers = [*dict.fromkeys([*_COMMON_SIZES, *sizes.values(), *numbers])]
        self._demands: list[Demand] = []
        self.best = self._current = Attempt(self._start())
        self.told: dict[str, Demand] = {}
        self.has_tried = False

    def run(self, model: Any, call: Callable[..., object]) -> None:
        """Search. This runs the user's code, so call it within a run."""
        deadline = time.monotonic() + _SECONDS
        for name, layer in model.named_modules():
            if demand := _demand_of(name, layer):
                self._demands.append(demand)
                NN.Module.register_forward_pre_hook(layer, partial(self._enter, demand))
                NN.Module.register_forward_hook(layer, self._leave)
        self.best = Attempt(self._start())
        self.best, self.has_tried = self._attempt(call, self.best.inputs), True
        ahead, tried, changes = self.best, {self.best.inputs}, self._changes(self.best)
        while (ahead.error or ahead.flaws) and (change := next(changes, None)):
            if len(tried) > _MAX_ATTEMPTS or time.monotonic() > deadline:
                break
            if (inputs := self._as_given(change)) not in tried:
                tried.add(inputs)
                if (attempt := self._attempt(call, inputs)).score > ahead.score:
                    ahead, changes = attempt, self._changes(attempt)
                    # Failing on a later line leads the search on, but is no reason to offer it.
                    if attempt.score[:3] > self.best.score[:3]:
                        self.best = attempt
        for number, name in enumerate(self._given):
            if demand := self._demand_on(call, number):
                self.told[name] = demand

    def _as_given(self, inputs: Sequence[Input]) -> tuple[Input, ...]:
        pairs = zip(inputs, self._given.values(), strict=True)
        return tuple(each._replace(**given) for each, given in pairs)

    def _start(self) -> tuple[Input, ...]:
        usual = self._demands[0].input if self._demands else Input((BATCH, LENGTH, 16))
        inputs = []
        for number, name in enumerate(self._given):
            # As with `action` and `action_dim`, where one layer takes several inputs together.
            sizes = [size for key, size in self._sizes.items() if key.startswith(f"{name}_")]
            if sizes and len(self._given) > 1 and usual.shape and usual.dtype == "float32":
                inputs.append(Input((*usual.shape[:-1], sizes[0])))
            elif number and name in _ONE_FOR_EACH_SAMPLE:
                inputs.append(Input((BATCH,)))
            else:
                is_none = number and any(word in name for word in _OFTEN_NONE)
                inputs.append(Input(None) if is_none else usual)
        return self._as_given(inputs)

    def _changes(self, attempt: Attempt) -> Iterator[Sequence[Input]]:
        """Other inputs to try, the likeliest first."""
        inputs = attempt.inputs

        def with_each(others: Sequence[Input]) -> Iterator[Sequence[Input]]:
            for other in others:
                yield from ((*inputs[:n], other, *inputs[n + 1 :]) for n in range(len(inputs)))
                yield [other if each.shape else each for each in inputs]

        def resized(sizes: Sequence[int]) -> Iterator[Sequence[Input]]:
            for new in sizes:
                for old in dict.fromkeys(n for x in inputs for n in reversed(x.shape or ())):
                    if old != BATCH or new not in _COMMON_SIZES[1:]:
                        yield [_resized(each, old, new) for each in inputs]

        nearest = [attempt.inside] if attempt.inside else [*attempt.reached][:1]
        nearest = nearest or self._demands[:1]
        for number, each in enumerate(inputs):
            if attempt.inside and attempt.inside.unit == "ids" and each.shape == (BATCH,):
                yield (*inputs[:number], Input(each.shape, "int64"), *inputs[number + 1 :])
        yield from with_each([each.input for each in nearest])
        if not attempt.error:
            yield [_swapped(each) for each in inputs]
        yield from with_each([x for each in nearest for x in _layouts(each.size, each.unit)])
        if len(inputs) > 1:
            masks = [Input(x, "bool") for x in ((BATCH, LENGTH), (LENGTH, LENGTH))]
            others = [*inputs, Input(None), Input((BATCH,)), *_layouts(0, "ids"), *masks]
            yield from with_each(others)
        yield from resized(self._numbers)
        if attempt.error:
            yield from with_each([each.input for each in self._demands])
            yield from with_each([x for size in (3, 1, *self._numbers) for x in _layouts(size)])

    def _attempt(self, call: Callable[..., object], inputs: tuple[Input, ...]) -> Attempt:
        attempt = self._current = Attempt(inputs)
        try:
            with refusals_ignored(), redirect_stdout(io.StringIO()):
                result = call(*map(_without_values, inputs))
        except NotSimulated:
            pass  # It needs values to go on, which the real run will have.
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            attempt.lines = [line for x, line in frames if x.f_code.co_filename == FILENAME]
            attempt.error = failure_of(error, raising_line(error))
        else:
            first = result[0] if isinstance(result, tuple | list) and result else result
            if isinstance(first, Tensor) and first.ndim:
                attempt.flaws += BATCH not in first.shape[:2]
        return attempt

    def _enter(self, demand: Demand, _: Any, arguments: Sequence[object]) -> None:
        attempt = self._current
        is_first = all(each.batch_axis is None for each in attempt.reached)
        attempt.reached[demand], attempt.inside = None, demand
        given = arguments[0] if arguments else None
        if is_first and demand.batch_axis is not None and isinstance(given, Tensor):
            if given.ndim != len(demand.input.shape or ()):
                attempt.flaws += 3
            elif given.shape[demand.batch_axis] != BATCH:
                attempt.flaws += 1

    def _leave(self, *_: object) -> None:
        self._current.inside = None

    def _demand_on(self, call: Callable[..., object], number: int) -> Demand | None:
        """The layer that decides one of an input's sizes, or else the range of its ids."""
        best = self.best
        shape, dtype = best.inputs[number]
        passed = [each for each in best.reached if each != best.inside]

        def attempt_with(other: Input) -> Attempt:
            return self._attempt(call, (*best.inputs[:number], other, *best.inputs[number + 1 :]))

        if shape and dtype == "int64":
            demand = attempt_with(Input(shape)).inside
            return demand if demand in passed and demand and demand.unit == "ids" else None
        for axis, size in enumerate(shape or ()):
            if shape and any(each.size == size for each in passed):
                other = attempt_with(Input((*shape[:axis], size + 1, *shape[axis + 1 :]), dtype))
                # A reshape before the first layer may refuse the size in its place.
                demand = other.inside if other.reached else passed[0]
                if other.error and demand and demand in passed and demand.size == size:
                    return demand if demand.unit != "ids" else None
        return None


def _demand_of(name: str, layer: Any) -> Demand | None:
    settings = vars(layer)
    # The user's own layers may keep anything under these names.
    is_library = any(
        x.__module__ != "__main__" for x in type(layer).__mro__ if x not in NN.Module.__mro__
    )
    setting = next((each for each in _WIDTHS if is_library and settings.get(each)), None)
    if setting is None or settings.get("_modules", {}).keys() - {"out_proj"}:
        return None
    size, unit, batch_axis = settings[setting], _WIDTHS[setting], None
    shape = _layouts(size, unit)[0].shape
    if setting == "normalized_shape":
        shape, size = (BATCH, LENGTH, *size) if len(size) == 1 else (BATCH, *size), size[-1]
    elif "batch_first" in settings:
        batch_axis = 0 if settings["batch_first"] else 1
        shape = (LENGTH, BATCH, size) if batch_axis else (BATCH, LENGTH, size)
    elif unit == "channel":
        rank = type(layer).__name__[-2:-1]
        side = 28 if size == 1 else 32
        if "Transpose" in type(layer).__name__:  # A generator starts from a single position.
            side = 1 if max(settings["stride"]) == 1 and not any(settings["padding"]) else 8
        sides = [side] * (int(rank) if rank.isdigit() else 2)
        shape, batch_axis = (BATCH, size, *sides), 0 if "kernel_size" in settings else None
    if not all(type(each) is int for each in (size, *(shape or ()))):
        return None
    if not name.partition(".")[0].isidentifier():
        name = f"{type(layer).__name__} {name}"
    name = " ".join(name.split())  # It goes into a comment, which a line break would end.
    return Demand(name, size, unit, Input(shape, _layouts(size, unit)[0].dtype), batch_axis)


def _layouts(size: int, unit: str = "") -> list[Input]:
    """The usual inputs with that many features or channels, or else those of ids."""
    if unit == "ids":
        return [Input(shape, "int64") for shape in ((BATCH, LENGTH), (BATCH,), (1,))]
    last = [(BATCH, size), (BATCH, LENGTH, size), (BATCH, 8, 8, size)]
    return [*map(Input, [*last, (BATCH, size, 32, 32), (BATCH, size, 32)])]


def _resized(tensor: Input, old: int, new: int) -> Input:
    """Change a size where it comes last, so that both sides of a picture change together."""
    shape = [*(tensor.shape or ())]
    axes = [axis for axis, size in enumerate(shape) if size == old]
    for axis in [each for each in axes if each > 1] or axes:
        shape[axis] = new
    return tensor._replace(shape=tuple(shape)) if axes else tensor


def _swapped(tensor: Input) -> Input:
    shape = tensor.shape
    return tensor._replace(shape=(*shape[1::-1], *shape[2:])) if shape else tensor


def _without_values(tensor: Input) -> Tensor | None:
    if tensor.shape is None:
        return None
    return allocate(tensor.shape, getattr(TORCH, tensor.dtype), False, not_held)
