"""The methods of `nn.Module` that convert its tensors to another dtype or device, untraced."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from ..machinery import check_argument, modes
from ..machinery.allocating import set_lazy_values
from ..machinery.budget import LARGE
from ..machinery.devices import Device
from ..machinery.operations import FUNCTIONS
from ..machinery.types import Tensor
from .parameter import Parameter, Uninitialized
from .tree import ModuleTree

Conversion = Callable[[Tensor], Tensor]


def pending_values(tensor: Tensor) -> Callable[[], Any] | None:
    """For a large tensor whose values are not computed yet, a function that computes them."""
    live = tensor._core
    if tensor.numel() < LARGE or live.storage.held is not None or live.storage.source is None:
        return None
    storage = replace(live.storage)
    return lambda: replace(live, storage=replace(storage)).array()


def _convert_lazily(tensor: Tensor, convert: Conversion) -> Tensor:
    """Convert a tensor, leaving pending values pending, so that a large model costs nothing."""
    if (values := pending_values(tensor)) is None:
        return convert(tensor)
    without_values = tensor._view(tensor._layout)
    without_values._core = replace(tensor._core, storage=replace(tensor._core.storage, source=None))
    result = convert(without_values)
    if result is without_values:
        return tensor
    set_lazy_values(result, values)
    return result


def _convert_parameter(parameter: Parameter, convert: Conversion) -> Parameter:
    """Convert in place, since an optimizer may hold the parameter, except to or from meta."""
    is_lazy = isinstance(parameter, Uninitialized)
    new = convert(parameter._placeholder() if isinstance(parameter, Uninitialized) else parameter)
    gradient, moved = parameter._grad, parameter
    if is_lazy:
        parameter._set_memory(new)
    elif new.is_meta == parameter.is_meta:
        parameter.data = new
    else:
        moved = Parameter(new, parameter.requires_grad)
        moved._label = parameter._label
    if gradient is not None and moved is parameter:
        gradient.data = convert(gradient)
    elif gradient is not None:
        moved._grad = convert(gradient)
    return moved


def _floats_only(cast: Conversion) -> Conversion:
    return lambda tensor: _convert_lazily(tensor, cast) if tensor.is_floating_point() else tensor


class ConversionMixin(ModuleTree):
    def _apply(self, fn: Conversion, recurse: bool = True) -> Self:
        for child in self.children() if recurse else ():
            child._apply(fn)
        with modes.unrecorded():
            for name, parameter in self._parameters.items():
                if parameter is not None:
                    with modes.no_grad():
                        self._parameters[name] = _convert_parameter(parameter, fn)
            for name, buffer in self._buffers.items():
                if isinstance(buffer, Uninitialized):
                    buffer._set_memory(fn(buffer._placeholder()))
                elif buffer is not None:
                    moved = self._buffers[name] = fn(buffer)
                    moved._label = buffer._label
        return self

    def to(self, *targets: Any, **options: Any) -> Self:
        for target in targets:
            if isinstance(target, Tensor):
                options |= {"dtype": target.dtype, "device": target.device}
            elif not isinstance(target, bool):
                options["device" if isinstance(target, Device | str | int) else "dtype"] = target
        dtype = check_argument("to", "dtype", "DType | None", options.pop("dtype", None))
        memory_format = options.pop("memory_format", None)
        if dtype is not None and not dtype.has_gradients:
            raise TypeError(f"A module can be converted only to a float type, not {dtype}.")

        def convert(tensor: Tensor) -> Tensor:
            return tensor.to(
                dtype=dtype if tensor.dtype.has_gradients else None,
                memory_format=memory_format if tensor.ndim in (4, 5) else None,
                **options,
            )

        return self._apply(lambda tensor: _convert_lazily(tensor, convert))

    def float(self) -> Self:
        return self._apply(_floats_only(lambda tensor: tensor.float()))

    def double(self) -> Self:
        return self._apply(_floats_only(lambda tensor: tensor.double()))

    def half(self) -> Self:
        return self._apply(_floats_only(lambda tensor: tensor.half()))

    def bfloat16(self) -> Self:
        return self._apply(_floats_only(lambda tensor: tensor.bfloat16()))

    def type(self, dst_type: Any) -> Self:
        return self._apply(lambda tensor: tensor.type(dst_type))

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: Any = None) -> Self:
        return self.to("cuda" if device is None else device)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        return self._apply(lambda tensor: FUNCTIONS["empty_like"](tensor, device=device), recurse)
