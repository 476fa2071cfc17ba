"""The functions of `torch.nn.functional` that people meet while reshaping."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ....core import MAX_ELEMENTS, Layout
from ....core.indexing import index_layout
from ....traces import links
from ....traces.model import Kind
from ...limits import NotSimulated
from ..machinery import dtypes, strides
from ..machinery.allocating import allocate
from ..machinery.arguments import Ints
from ..machinery.dtypes import INT64, Number
from ..machinery.gradients import Pull, derived, picked
from ..machinery.graph import picking
from ..machinery.operations import operation
from ..machinery.tensors import Tensor
from ..pointwise.kernels import Array
from .rearranging import read_through

_NUMPY_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@operation(on=["functional"])
def pad(input: Tensor, pad: Ints, mode: str = "constant", value: Number | None = None) -> Tensor:
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError(
            f"pad takes a pair for each axis, starting from the last, so {pad} does not fit shape "
            f"{input._shape}."
        )
    margins = [(0, 0)] * (input.ndim - len(pad) // 2)
    margins += reversed(list(zip(pad[::2], pad[1::2], strict=True)))
    shape = tuple(size + sum(pair) for size, pair in zip(input._shape, margins, strict=True))
    if mode == "constant":
        return _pad_with(input, margins, shape, value or 0)
    if value:
        raise RuntimeError(f"Only constant padding takes a value, and the mode is {mode!r}.")
    if mode not in _NUMPY_PAD_MODES or not pad or input.ndim - len(pad) // 2 not in (1, 2):
        raise NotImplementedError(
            f"The mode is constant, {', '.join(_NUMPY_PAD_MODES)}; all but constant pad every "
            "axis except the first one or two."
        )
    if min(pad) < 0 or not input.numel() or len(pad) > 6:
        raise NotSimulated(f"{mode} padding is simulated only to grow a tensor with elements.")
    for size, pair in zip(input._shape, margins, strict=True):
        if mode != "replicate" and max(pair) > size - (mode == "reflect"):
            raise RuntimeError(f"An axis of size {size} is too short for {mode} padding of {pair}.")
    if input.dtype is dtypes.BOOL and mode != "circular":
        raise dtypes.no_kernel(f"{mode} padding", input.dtype)
    keeps_format = mode != "circular"
    memory_format = strides.suggested_format(input._layout) if keeps_format else strides.CONTIGUOUS
    layout = strides.in_format(shape, memory_format)
    numpy_mode, own = _NUMPY_PAD_MODES[mode], input._shape
    link = links.padded(own, margins, numpy_mode, shape) if max(shape) <= MAX_ELEMENTS else None
    kind = {"reflect": "Reflection", "replicate": "Replication"}.get(mode)
    name, needs = (f"{kind}Pad{len(pad) // 2}DBackward0", [input]) if kind else ("CopySlices", [])
    return picked(
        input,
        layout,
        lambda x: x[links.pad_key(own, margins, numpy_mode)],
        link,
        name,
        needs,
        input.dtype,
    )


def _pad_with(input: Tensor, margins: list[tuple[int, int]], shape: Ints, value: Number) -> Tensor:
    """A negative margin crops."""
    for size, (before, after) in zip(input._shape, margins, strict=True):
        if size + min(before, 0) + min(after, 0) < 0:
            raise RuntimeError(f"Margins of {(before, after)} crop more than the size, {size}.")
    kept, inner = links.pad_overlap(input._shape, margins)
    layout, filler = (
        strides.like(index_layout(input._layout, kept)),
        np.zeros((), input.dtype.numpy),
    )
    if any(max(pair) > 0 for pair in margins):
        layout = strides.in_format(shape, strides.suggested_format(input._layout))
        filler = dtypes.fitted(float(value), input.dtype)

    def place(values: Array, around: Any = 0) -> Array:
        padded = np.full(shape, around, values.dtype)
        padded[tuple(inner)] = values[tuple(kept)]
        return padded

    result = allocate(layout, input.dtype, input.is_meta, lambda: place(input._array(), filler))
    result._from(Kind.COPY, [input], [links.padded(input._shape, margins, "constant", shape)])
    return derived(result, "ConstantPadNdBackward0", Pull(picking(place, input._shape)))


def _image_axes(input: Tensor, factor: int) -> Ints:
    if input.ndim < 3 or factor <= 0:
        raise RuntimeError(
            f"This needs channels, rows and columns and a positive factor, not {input._shape} "
            f"and {factor}."
        )
    return (prod(input._shape[:-3]), *input._shape[-3:])


def _regrouped(input: Tensor, split: Ints, order: Ints, image: Ints, name: str) -> Tensor:
    memory_format = strides.suggested_format(input._layout)
    if memory_format is strides.MemoryFormat.channels_last_3d:
        raise RuntimeError(f"PyTorch cannot shuffle pixels in {memory_format}. Use contiguous().")
    layout = strides.in_format(input._shape[:-3] + image, memory_format)
    return read_through(input, Layout.contiguous(split).permute(order), layout, name)


@operation(on=["torch", "functional"])
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    r = upscale_factor
    n, c, h, w = _image_axes(input, r)
    if c % r**2:
        raise RuntimeError(f"The number of channels, {c}, must be a multiple of {r} × {r}.")
    return _regrouped(
        input,
        (n, c // r**2, r, r, h, w),
        (0, 1, 4, 2, 5, 3),
        (c // r**2, h * r, w * r),
        "PixelShuffleBackward0",
    )


@operation(on=["torch", "functional"])
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    r = downscale_factor
    n, c, h, w = _image_axes(input, r)
    if h % r or w % r:
        raise RuntimeError(f"The height and the width, {h} and {w}, must be multiples of {r}.")
    if not input.numel():
        raise NotSimulated("pixel_unshuffle is simulated only for tensors that hold elements.")
    h, w = h // r, w // r
    return _regrouped(
        input, (n, c, h, r, w, r), (0, 1, 3, 5, 2, 4), (c * r**2, h, w), "PixelUnshuffleBackward0"
    )


@operation(on=["functional"])
def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    if input.dtype is not INT64:
        raise RuntimeError(f"one_hot takes int64 labels, not {input.dtype}. Use .long().")
    if num_classes == -1:
        num_classes = int(input._array().max(initial=-1)) + 1
    labels = input._array() if input._has_values else np.zeros(0)
    if num_classes <= 0 or ((labels < 0) | (labels >= num_classes)).any():
        raise RuntimeError(f"There must be classes, and labels from 0 to {num_classes - 1}.")
    shape = (*input._shape, num_classes)
    result = allocate(
        shape, INT64, input.is_meta, lambda: input._array()[..., None] == np.arange(num_classes)
    )
    link = links.by_labels(input._shape, range(input.ndim), shape, range(len(shape)))
    return result._from(Kind.COMPUTED, [input], [link])
