"""Makes a real call that failed again in the simulation, whose errors explain themselves."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from ... import core
from ...libraries.arguments import mapped
from ...libraries.torch import TORCH
from ...libraries.torch.machinery import dtypes, modes
from ...libraries.torch.machinery.budget import Budget
from ...libraries.torch.machinery.tensors import Tensor, wrap
from ...libraries.torch.nn import EINOPS_LAYERS, NN
from ...traces import recorder
from ...traces.recording import Recording
from .counterparts import REFLECTED, counterpart, name_of
from .real_calls import RealCall, is_small, isolated

_DTYPES = {each.name: each for each in dtypes.DTYPES}


def refusal_of(call: RealCall, recording: Recording) -> Exception | None:
    """The error that the simulation raises for a call, or None if it succeeds or cannot try."""
    if call.obstacle or any(each.core.dtype_name not in _DTYPES for each in call.tensors):
        return None
    stand_ins = _stand_ins(call)
    for stand_in, real in zip(stand_ins, call.tensors, strict=True):
        recording.snapshots.let_stand_for(stand_in._core.storage, real.core.storage)
    notes = [*recording.trace.notes]
    try:
        with recorder.one_step(), isolated(), _fresh_run():
            _perform(call, stand_ins)
    except Exception as error:
        return error.with_traceback(None)
    finally:
        recording.trace.notes = notes
    return None


def _stand_ins(call: RealCall) -> list[Tensor]:
    """Make simulated tensors like the call's, on new storages so that no write is real."""
    storages: dict[core.Storage, core.Storage] = {}
    made = []
    for each in call.tensors:
        tensor = each.core
        storage = storages.setdefault(tensor.storage, core.Storage(tensor.storage.nbytes))
        if is_small(tensor, tensor.storage_size) and (data := tensor.storage.data) is not None:
            storage.held = data.copy()
        dtype = _DTYPES[tensor.dtype_name]
        made.append(wrap(core.Tensor(tensor.layout, storage, dtype.stored), dtype))
    return made


def _perform(call: RealCall, stand_ins: list[Tensor]) -> None:
    args, kwargs = mapped(_simulated, call.arguments(stand_ins))
    if call.takes_layer:
        args[0].forward(*args[1:], **kwargs)
    elif function := counterpart(call.function):
        # A function such as `F.softmax` passes on all its arguments, private ones and defaults too.
        defaults = _defaults(call.function) if isinstance(call.function, FunctionType) else {}
        kwargs = {
            name: value
            for name, value in kwargs.items()
            if name != "generator" and name[0] != "_" and value is not defaults.get(name, ...)
        }
        function(*(args[::-1] if name_of(call.function) in REFLECTED else args), **kwargs)


def _simulated(value: Any) -> Any:
    """The simulation's own form of an argument."""
    torch = sys.modules["torch"]
    if isinstance(value, torch.nn.Module):
        kind = type(value).__name__.removeprefix("NonDynamicallyQuantizable")
        layer = object.__new__(getattr(EINOPS_LAYERS if kind in dir(EINOPS_LAYERS) else NN, kind))
        own: Any = {name: {} if name.endswith("_hooks") else x for name, x in vars(value).items()}
        vars(layer).update(mapped(_simulated, own))
        return layer
    if isinstance(value, torch.dtype | torch.memory_format | torch.layout):
        return getattr(TORCH, str(value).removeprefix("torch."))
    if isinstance(value, torch.device):
        return "cpu"
    return (counterpart(value) or value) if inspect.isroutine(value) else value


def _defaults(function: FunctionType) -> dict[str, object]:
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    return {name: each.default for name, each in parameters.items()}


@contextmanager
def _fresh_run() -> Iterator[None]:
    """Give the simulation a state of its own, with no budget for values."""
    earlier, modes.run = modes.run, modes.Run(Budget(0))
    try:
        yield
    finally:
        modes.run = earlier
