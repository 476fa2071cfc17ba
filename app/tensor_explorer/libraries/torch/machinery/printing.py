"""Formats a tensor as text, character for character as PyTorch prints it."""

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

_PREFIX = "tensor("


@dataclass
class PrintOptions:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": PrintOptions(),
    "short": PrintOptions(precision=2, edgeitems=2),
    "full": PrintOptions(threshold=math.inf),
}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Change the options that are given. As in PyTorch, every call also sets `sci_mode`."""
    if edgeitems is not None and edgeitems < 1:
        raise NotSimulated("Printing with no elements at the edges is not simulated here.")
    given = {"precision": precision, "threshold": threshold}
    given |= {"edgeitems": edgeitems, "linewidth": linewidth}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    start = _PROFILES.get(profile or "", modes.run.state(PrintOptions))
    modes.run.states[PrintOptions] = replace(start, **changes, sci_mode=sci_mode)


def tensor_text(tensor: Tensor, gradient: str = "") -> str:
    """A tensor's repr. `gradient` is its last detail, such as "requires_grad=True"."""
    details, implied_dtypes = [], [dtypes.default().name]
    if isinstance(tensor.storage, MetaStorage):
        body, details = "...", [f"size={tensor.shape}"]
    elif tensor.layout.size == 0:
        body, details = "[]", ([f"size={tensor.shape}"] if tensor.layout.ndim != 1 else [])
    elif not tensor.has_values:
        body, details = NOT_HELD, [f"size={tensor.shape}"]
    else:
        body = _format_values(tensor)
        is_double = dtypes.default() is dtypes.FLOAT64
        implied_dtypes += ["int64", "bool", "complex128" if is_double else "complex64"]
    if (device := device_of(tensor.storage)).type != "cpu":
        details.insert(0, f"device='{device}'")
    if tensor.dtype_name not in implied_dtypes:
        details.append(f"dtype=torch.{tensor.dtype_name}")
    if gradient:
        details.append(gradient)

    text = _PREFIX + body
    # PyTorch counts the last line of the values as two characters longer than it is.
    used = len(text.rpartition("\n")[2]) + 2
    for detail in details:
        used += len(detail) + 2
        if used > modes.run.state(PrintOptions).linewidth:
            text, used = f"{text},\n{' ' * len(_PREFIX)}{detail}", len(_PREFIX) + len(detail)
        else:
            text += f", {detail}"
    return text + ")"


def _format_values(tensor: Tensor) -> str:
    options = modes.run.state(PrintOptions)
    summarise, edge = tensor.layout.size > options.threshold, options.edgeitems
    shown = _edge_items(tensor, edge if summarise else tensor.layout.size)
    formatter, width = (_complex_formatter if shown.dtype.kind == "c" else _real_formatter)(shown)

    def block(values: Any, shape: Shape, indent: int) -> str:
        if not shape:
            return formatter(values)
        parts = [block(value, shape[1:], indent + 1) for value in values]
        if summarise and shape[0] > 2 * edge:
            parts.insert(edge, "..." if shape[1:] else " ...")
        if not shape[1:]:
            count = max(1, (options.linewidth - indent) // (width + 2))
            parts = [", ".join(parts[at : at + count]) for at in range(0, len(parts), count)]
        gap = "," + "\n" * max(1, len(shape) - 1) + " " * (indent + 1)
        return f"[{gap.join(parts)}]"

    return block(shown.tolist(), tensor.shape, len(_PREFIX))


def _edge_items(tensor: Tensor, edge: int) -> NDArray[Any]:
    """The first and last `edge` entries along each axis, read without touching the middle."""
    axes = []
    for size, stride in zip(tensor.shape, tensor.layout.strides, strict=True):
        long = size > 2 * edge
        axes += [(2, (size - edge) * stride), (edge, stride)] if long else [(size, stride)]
    shape, strides = tuple(size for size, _ in axes), tuple(stride for _, stride in axes)
    if math.prod(shape) > MAX_ELEMENTS // 100:
        raise NotSimulated(f"Shape {tensor.shape} has too much to print: print a slice of it.")
    ends = tensor.with_layout(Layout(shape, strides, tensor.layout.offset)).array()
    return ends.reshape([min(size, 2 * edge) for size in tensor.shape])


def _real_formatter(values: NDArray[Any]) -> tuple[Callable[[Any], str], int]:
    """A formatter and a width that suit all the values, ignoring float zeros, nan and inf."""
    relevant, notation, options = values.ravel().tolist(), "", modes.run.state(PrintOptions)
    if values.dtype.kind == "f":
        relevant = values[np.isfinite(values) & (values != 0)].tolist()
        sizes = [abs(value) for value in relevant] or [1.0]
        is_spread = max(sizes) / min(sizes) > 1000 or max(sizes) > 1e8 or min(sizes) < 1e-4
        notation = "#.0f" if all(size.is_integer() for size in sizes) else f".{options.precision}f"
        if relevant and (is_spread if options.sci_mode is None else options.sci_mode):
            notation = f".{options.precision}e"
    width = max((len(format(value, notation)) for value in relevant), default=1)
    return lambda value: format(value, notation).rjust(width), width


def _complex_formatter(values: NDArray[Any]) -> tuple[Callable[[Any], str], int]:
    """A formatter and a width for complex values. Only the real parts are aligned."""
    real, real_width = _real_formatter(values.real)
    imaginary, imaginary_width = _real_formatter(values.imag)

    def formatter(value: complex) -> str:
        return f"{real(value.real)}+{imaginary(value.imag).lstrip()}j".replace("+-", "-")

    return formatter, real_width + imaginary_width + 1
