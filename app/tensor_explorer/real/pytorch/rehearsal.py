"""Replays a real PyTorch call in our simulated PyTorch, for its links or the reason it failed.

Links map input to output elements. Stand-in tensors get values only if the links depend on them.
"""

from __future__ import annotations

import inspect
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, reduce
from operator import attrgetter
from types import FunctionType
from typing import Any, NamedTuple

from ... import core
from ...libraries.torch import TORCH
from ...libraries.torch.machinery import dtypes, modes
from ...libraries.torch.machinery.budget import LARGE, Budget
from ...libraries.torch.machinery.composing import tensors_in
from ...libraries.torch.machinery.tensors import Tensor, wrap
from ...libraries.torch.nn import EINOPS_LAYERS, NN
from ...traces import recorder
from ...traces.events import Warned
from ...traces.links import Link
from ...traces.model import Kind, Note, Operand, Step
from ...traces.properties import Property
from ...traces.recording import Recording
from ..calls import mapped
from ..memory import TrackedTensor

_TAKES_INDICES = re.compile(
    r"index|getitem|setitem|gather|scatter|take|put|embedding|masked_select|where|nonzero|one_hot"
    r"|interleave|nll_loss|cross_entropy|unpool|tensor_split|bincount"
)
_ORDERS_VALUES = re.compile(r"sort|topk|kth|median|mode$|^max|^min|max_pool|unique|nonzero")
_MOST_FLOATS = 10_000
_MOST_REMEMBERED = 2_000
_EINOPS = ("Rearrange", "Reduce")
_FUNCTIONAL = ("torch.nn.functional", "torch._C._nn")
_PACKAGES = {
    **dict.fromkeys(_FUNCTIONAL, "nn.functional"),
    "torch._C._linalg": "linalg",
    "torch._C._special": "special",
    "torch.nn.init": "nn.init",
}
_DTYPES = {f"torch.{each.name}": each for each in dtypes.DTYPES}


class RealCall(NamedTuple):
    """A real PyTorch call. The tensors in its arguments are `TrackedTensor`s, also in `tensors`."""

    function: Any
    name: str
    args: Sequence[Any]
    kwargs: dict[str, Any]
    tensors: list[TrackedTensor]


class LayerSpec(NamedTuple):
    """One of PyTorch's own layers: its class's name, and its attributes as in a `RealCall`."""

    kind: str
    attributes: dict[str, Any]


class TensorAt(NamedTuple):
    """Stands for one of a call's `tensors`."""

    place: int


class SimulatedResult(NamedTuple):
    """How the simulation made one result. `inputs` are positions in the call's `tensors`.

    Its `properties` have a `TensorAt` in place of each operand.
    """

    operation: str
    kind: Kind
    shape: core.Shape
    inputs: list[int]
    links: list[Link | None]
    written: Link | None
    properties: list[Property]


class Replayer:
    """Replays real calls in the simulation, and caches the outcomes."""

    def __init__(self) -> None:
        self._remembered: dict[object, tuple[list[SimulatedResult | None], list[Note]]] = {}

    def outcomes(self, call: RealCall) -> list[SimulatedResult | None]:
        """An outcome for each result of the call, or [] if the simulation cannot follow it."""
        outcomes, notes = self._rehearsed(call)
        for note in notes:
            recorder.add_run_note(note)
        return outcomes

    def properties(self, call: RealCall, result: int) -> list[Property]:
        """What the simulation says of the step for one of the call's results."""
        outcomes = self._rehearsed(call)[0]
        return (
            outcome.properties if result < len(outcomes) and (outcome := outcomes[result]) else []
        )

    def _rehearsed(self, call: RealCall) -> tuple[list[SimulatedResult | None], list[Note]]:
        valued = [_needs_values(call.name, each.core) for each in call.tensors]
        key = None if any(valued) or isinstance(call.function, LayerSpec) else _signature(call)
        found = self._remembered.get(key) or _replay(call, valued)
        if key is not None and len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[key] = found
        return found

    def refusal(self, call: RealCall, recording: Recording) -> Exception | None:
        """The error that the simulation raises for a call, or None if it succeeds."""
        try:
            stand_ins = _stand_ins(call, [_is_small(each.core) for each in call.tensors])
        except KeyError:
            return None
        for stand_in, real in zip(stand_ins, call.tensors, strict=True):
            recording.snapshots.let_stand_for(stand_in._core.storage, real.core.storage)
        notes = [*recording.trace.notes]
        try:
            with recorder.one_step():
                _perform(call, stand_ins)
        except Exception as error:
            return error.with_traceback(None)
        finally:
            recording.trace.notes = notes
        return None


def _is_small(tensor: core.Tensor) -> bool:
    most = LARGE if tensor.dtype.kind in "biu" else _MOST_FLOATS
    return tensor.storage_size < most and tensor.has_values


def _needs_values(name: str, tensor: core.Tensor) -> bool:
    takes_indices = tensor.dtype.kind in "biu" and _TAKES_INDICES.search(name)
    return bool(takes_indices or _ORDERS_VALUES.search(name)) and _is_small(tensor)


def _signature(call: RealCall) -> object:
    """A cache key of all that the outcome depends on, or None if an argument is not hashable."""
    storages = [each.core.storage for each in call.tensors]

    def of(value: Any) -> object:
        if isinstance(value, TrackedTensor):
            tensor = value.core
            return tensor.layout, tensor.dtype, storages.index(tensor.storage)
        if isinstance(value, list | tuple):
            return type(value), *map(of, value)
        if isinstance(value, slice):
            return slice, *map(of, (value.start, value.stop, value.step))
        return type(value), value

    try:
        hash(key := (call.function, of(call.args), of([*call.kwargs.items()])))
    except TypeError:
        return None
    return key


def _replay(call: RealCall, valued: list[bool]) -> tuple[list[SimulatedResult | None], list[Note]]:
    scratch = Recording()
    try:
        stand_ins = _stand_ins(call, valued)
        keys = [scratch.snapshots.operand(*each._traced()).key for each in stand_ins]
        with recorder.recording(scratch):
            result = _perform(call, stand_ins)
    except Exception:  # Whatever stops the simulation, the real call has its result.
        return [], []
    made = {step.output.key: step for step in scratch.trace.steps}

    def placed(value: object) -> object:
        return TensorAt(keys.index(value.key)) if isinstance(value, Operand) else value

    def outcome(step: Step | None) -> SimulatedResult | None:
        if step is None:
            return None
        pairs = [*zip((each.key for each in step.inputs), step.links, strict=True)]
        if any(key not in keys and key in made for key, _ in pairs):
            return None  # It took several steps.
        known = [(keys.index(key), link) for key, link in pairs if key in keys]
        inputs, links = [place for place, _ in known], [link for _, link in known]
        shape = step.output.tensor.shape
        is_whole = all(each.key in keys for each in step.operands)
        facts = mapped(placed, [*step.properties]) if is_whole else []
        return SimulatedResult(step.operation, step.kind, shape, inputs, links, step.written, facts)

    results = tensors_in([result]) or stand_ins[:1]
    steps = (made.get(key) if (key := scratch.snapshots.key(x._core)) else None for x in results)
    notes = [note for note in scratch.trace.notes if note.topic != "simulation"]
    notes += [each.trap for each in scratch.trace.events_of(Warned)]
    return [*map(outcome, steps)], notes


def _stand_ins(call: RealCall, valued: list[bool]) -> list[Tensor]:
    """Make simulated tensors like the call's, on new storages so that no write is real."""
    storages: dict[core.Storage, core.Storage] = {}
    made = []
    for each, has_values in zip(call.tensors, valued, strict=True):
        tensor = each.core
        storage = storages.setdefault(tensor.storage, core.Storage(tensor.storage.nbytes))
        if has_values and (data := tensor.storage.data) is not None:
            storage.held = data.copy()
        dtype = _DTYPES[f"torch.{tensor.dtype_name}"]
        made.append(wrap(core.Tensor(tensor.layout, storage, dtype.stored), dtype))
    return made


def _perform(call: RealCall, stand_ins: list[Tensor]) -> object:
    torch, by_id = sys.modules["torch"], dict(zip(map(id, call.tensors), stand_ins, strict=True))

    def simulated(value: Any) -> Any:
        if isinstance(value, LayerSpec):
            layer = object.__new__(
                getattr(EINOPS_LAYERS if value.kind in _EINOPS else NN, value.kind)
            )
            vars(layer).update(simulated(value.attributes))
            return layer
        if isinstance(value, dict):
            return {name: simulated(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(simulated, value))
        if getattr(value, "__module__", None) in _FUNCTIONAL and callable(value):
            return getattr(NN.functional, value.__name__)
        if isinstance(value, torch.dtype | torch.memory_format | torch.layout):
            return getattr(TORCH, str(value).removeprefix("torch."))
        if isinstance(value, torch.device) or (isinstance(value, str) and value == "meta"):
            return "cpu"
        return by_id.get(id(value), value)

    # A function such as `F.softmax` passes on all its arguments, private ones and defaults too.
    defaults = _defaults(call.function) if isinstance(call.function, FunctionType) else {}
    kwargs = {
        name: simulated(value)
        for name, value in call.kwargs.items()
        if name != "generator" and name[0] != "_" and value is not defaults.get(name, ...)
    }
    with _fresh_run():
        is_layer = isinstance(call.function, LayerSpec)
        function = simulated(call.function).forward if is_layer else _counterpart(call)
        return function(*map(simulated, call.args), **kwargs)


@cache
def _defaults(function: FunctionType) -> dict[str, object]:
    return {
        name: each.default
        for name, each in inspect.signature(function, follow_wrapped=False).parameters.items()
    }


@contextmanager
def _fresh_run() -> Iterator[None]:
    """Give the simulation a state of its own, with no budget for values and no warnings."""
    earlier, modes.run = modes.run, modes.Run(Budget(0))
    # `catch_warnings` would make Python forget which warnings it has shown.
    filters: Any = warnings.filters
    filters.insert(0, ("ignore", None, Warning, None, 0))
    try:
        yield
    finally:
        modes.run = earlier
        del filters[0]


def _counterpart(call: RealCall) -> Any:
    name, module = call.name, getattr(call.function, "__module__", None) or ""
    found: Any
    if getattr(call.function, "__name__", "") == "__get__":
        found = attrgetter(name)
    elif getattr(call.function, "__qualname__", "").startswith("Tensor"):
        found = getattr(Tensor, name.replace("__rdiv__", "__rtruediv__"))
    elif package := _PACKAGES.get(module):
        found = reduce(getattr, [*package.split("."), name.removeprefix(f"{package}_")], TORCH)
    else:
        found = getattr(TORCH if name in dir(TORCH) else TORCH.nn.functional, name)
    return found
