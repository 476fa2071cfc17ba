"""The call behind a step of real PyTorch: its facts, and how to make it again on other values."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import core
from ...libraries.torch.machinery.operations import DEFINITIONS
from ...libraries.torch.machinery.recorded_calls import PROPERTIES
from ...traces.model import NotReplayable, Operand, Step
from ...traces.properties import Property
from ...traces.traced import Traced, requires_grad
from ..memory import TrackedTensor, is_tensor
from .aten import tensors_in
from .counterparts import counterpart
from .real_calls import RealCall, isolated, own_draws


class RecordedCall:
    """A call whose `tensors` have become operands. The step is about its result number `result`."""

    def __init__(
        self,
        call: RealCall,
        tensors: Sequence[TrackedTensor],
        result: int,
        operand_of: Callable[[Traced], Operand],
    ) -> None:
        torch = sys.modules["torch"]
        self._call, self._result = call, result
        self._given = [*map(operand_of, tensors)]
        # Some layers choose their kernel by whether gradients are needed.
        has_gradients = call.takes_layer and torch.is_grad_enabled()
        self._has_gradients = has_gradients and any(map(requires_grad, tensors))
        self._autocast = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu")

    @property
    def operands(self) -> Sequence[Operand]:
        return [*dict.fromkeys(self._given)]

    def properties(self, step: Step) -> Iterable[Property]:
        """The facts that the simulation declares for the same call."""
        call, given = self._call, SimpleNamespace()
        if (declared := PROPERTIES.get(step.operation)) is None:
            return ()
        # Many facts need no arguments, and hold for a form that the simulation lacks.
        with suppress(TypeError):
            definition: Any = call.function if call.takes_layer else _definition(call.function)
            given = call.named(definition, self._given)
        return declared(step, given)

    def replay(self, tensor_for: Callable[[Operand], core.Tensor]) -> core.Tensor:
        torch = sys.modules["torch"]
        if self._call.obstacle:
            raise NotReplayable(self._call.obstacle)

        @cache
        def tensor(operand: Operand) -> Any:
            if operand.library == "numpy":
                return tensor_for(operand).array()
            own = tensor_for(operand)
            # A norm writes to its running statistics, and an embedding may to its table.
            may_write = len(own.shape) == 1 or self._call.kwargs.get("max_norm") is not None
            made = _as_torch(own, may_write)
            return made.requires_grad_(self._has_gradients and made.is_floating_point())

        with (
            isolated(),
            own_draws(),
            torch.inference_mode(False),
            torch.set_grad_enabled(self._has_gradients),
            torch.autocast("cpu", self._autocast or None, bool(self._autocast), False),
        ):
            given = [*map(tensor, self._given)]
            results = tensors_in(self._call.make(given)) or given[:1]
            return _as_core(results[min(self._result, len(results) - 1)])


@lru_cache(maxsize=2000)
def _definition(function: Any) -> Callable[..., Any] | None:
    return DEFINITIONS.get(counterpart(function))


def _as_torch(tensor: core.Tensor, may_write: bool) -> Any:
    """A tensor of PyTorch's on the same bytes, or on a copy if they must not change but may."""
    torch, layout, data = sys.modules["torch"], tensor.layout, tensor.storage.data
    if tensor.form:
        raise NotReplayable(f"a {tensor.form} tensor is on the way")
    dtype = getattr(torch, tensor.dtype_name)
    if not layout.size:
        return torch.empty(layout.shape, dtype=dtype, device="cpu")
    if data is None:
        raise NotReplayable("its values are not held")
    if tensor.coding and not tensor.coding.name:  # It is conjugated or negated as it is read.
        return torch.from_numpy(tensor.array().copy())
    data = data.copy() if may_write and not data.flags.writeable else data
    stored = torch.from_numpy(data[: tensor.storage_size * dtype.itemsize]).view(dtype)
    return stored.as_strided(layout.shape, layout.strides, layout.offset)


def _as_core(result: Any) -> core.Tensor:
    if not is_tensor(result):
        return core.Tensor.of(result)
    result = result.detach().resolve_conj().resolve_neg()
    torch = sys.modules["torch"]
    if str(result.dtype).removeprefix("torch.") not in np.sctypeDict:  # Such as bfloat16.
        result = result.to(torch.complex64 if result.is_complex() else torch.float32)
    data = torch.empty(0, dtype=torch.uint8, device="cpu").set_(result.untyped_storage()).numpy()
    layout = core.Layout(tuple(result.shape), result.stride(), result.storage_offset())
    dtype = np.dtype(str(result.dtype).removeprefix("torch."))
    return core.Tensor(layout, core.Storage(data.nbytes, data), dtype)
