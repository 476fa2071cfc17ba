"""Tensors as text, character for character as PyTorch prints them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core import MAX_ELEMENTS, Layout, Shape, Tensor
from ...limits import NotSimulated
from . import dtypes, modes
from .budget import NOT_HELD
from .devices import MetaStorage, device_of

_OPENING = "tensor("


@dataclass
class Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": Options(),
    "short": Options(precision=2, edgeitems=2),
    "full": Options(threshold=math.inf),
}


def _options() -> Options:
    options: Options = modes.run.state(Options)
    return options


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """As in PyTorch, every call sets `sci_mode`, and the others stay unless they are given."""
    if edgeitems is not None and edgeitems < 1:
        raise NotSimulated("Printing with no elements at the edges is not simulated here.")
    given = {"precision": precision, "threshold": threshold}
    given |= {"edgeitems": edgeitems, "linewidth": linewidth}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    start = _PROFILES.get(profile or "", _options())
    modes.run.states[Options] = replace(start, **changes, sci_mode=sci_mode)


def tensor_text(tensor: Tensor, gradient: str = "") -> str:
    """`gradient` is what to say of gradients, such as "requires_grad=True"."""
    details, evident_types = [], [dtypes.default().name]
    if isinstance(tensor.storage, MetaStorage):
        body, details = "...", [f"size={tensor.shape}"]
    elif tensor.layout.size == 0:
        body, details = "[]", ([f"size={tensor.shape}"] if tensor.layout.order != 1 else [])
    elif not tensor.has_values:
        body, details = NOT_HELD, [f"size={tensor.shape}"]
    else:
        body = _body(tensor)
        is_double = dtypes.default() is dtypes.FLOAT64
        evident_types += ["int64", "bool", "complex128" if is_double else "complex64"]
    if (device := device_of(tensor.storage)).type != "cpu":
        details.insert(0, f"device='{device}'")
    if tensor.dtype_name not in evident_types:
        details.append(f"dtype=torch.{tensor.dtype_name}")
    if gradient:
        details.append(gradient)

    text = _OPENING + body
    # PyTorch counts the last line of the values as two characters longer than it is.
    used = len(text.rpartition("\n")[2]) + 2
    for detail in details:
        used += len(detail) + 2
        if used > _options().linewidth:
            text, used = f"{text},\n{' ' * len(_OPENING)}{detail}", len(_OPENING) + len(detail)
        else:
            text += f", {detail}"
    return text + ")"


def _body(tensor: Tensor) -> str:
    options = _options()
    summarise, edge = tensor.layout.size > options.threshold, options.edgeitems
    shown = _ends(tensor, edge if summarise else tensor.layout.size)
    spell, width = (_complex_style if shown.dtype.kind == "c" else _number_style)(shown)

    def block(values: Any, shape: Shape, indent: int) -> str:
        if not shape:
            return spell(values)
        parts = [block(value, shape[1:], indent + 1) for value in values]
        if summarise and shape[0] > 2 * edge:
            parts.insert(edge, "..." if shape[1:] else " ...")
        if not shape[1:]:
            count = max(1, (options.linewidth - indent) // (width + 2))
            parts = [", ".join(parts[at : at + count]) for at in range(0, len(parts), count)]
        gap = "," + "\n" * max(1, len(shape) - 1) + " " * (indent + 1)
        return f"[{gap.join(parts)}]"

    return block(shown.tolist(), tensor.shape, len(_OPENING))


def _ends(tensor: Tensor, edge: int) -> NDArray[Any]:
    """Both ends of every long axis, found by strides so that the middle is never touched."""
    axes = []
    for size, stride in zip(tensor.shape, tensor.layout.strides, strict=True):
        long = size > 2 * edge
        axes += [(2, (size - edge) * stride), (edge, stride)] if long else [(size, stride)]
    shape, strides = tuple(size for size, _ in axes), tuple(stride for _, stride in axes)
    if math.prod(shape) > MAX_ELEMENTS // 100:
        raise NotSimulated(f"Shape {tensor.shape} has too much to print: print a slice of it.")
    ends = tensor.with_layout(Layout(shape, strides, tensor.layout.offset)).array()
    return ends.reshape([min(size, 2 * edge) for size in tensor.shape])


def _number_style(values: NDArray[Any]) -> tuple[Callable[[Any], str], int]:
    """One notation and one width for all. Among floats, zeros, nan and inf have no say."""
    telling, notation, options = values.ravel().tolist(), "", _options()
    if values.dtype.kind == "f":
        telling = values[np.isfinite(values) & (values != 0)].tolist()
        sizes = [abs(value) for value in telling] or [1.0]
        is_spread = max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4
        notation = "#.0f" if all(size.is_integer() for size in sizes) else f".{options.precision}f"
        if telling and (is_spread if options.sci_mode is None else options.sci_mode):
            notation = f".{options.precision}e"
    width = max((len(format(value, notation)) for value in telling), default=1)
    return lambda value: format(value, notation).rjust(width), width


def _complex_style(values: NDArray[Any]) -> tuple[Callable[[Any], str], int]:
    """Each part has a notation of its own. Only the real one is lined up."""
    real, real_width = _number_style(values.real)
    imaginary, imaginary_width = _number_style(values.imag)

    def spell(value: complex) -> str:
        return f"{real(value.real)}+{imaginary(value.imag).lstrip()}j".replace("+-", "-")

    return spell, real_width + imaginary_width + 1
