"""Dropout, which multiplies by a random mask that is scaled so that the mean stays as it is."""

from __future__ import annotations

import warnings
from typing import Any

from .....traces import links
from ...creation.distributions import bernoulli, working_type
from ...creation.sampling import reserve_values
from ...families import relink
from ...machinery import (
    NotSimulated,
    allocate,
    check_held,
    current_operation,
    dtypes,
    operation,
    strides,
)
from ...machinery.types import Kind, Layout, Tensor
from .helpers import by_rank, check_axis_count, functional, with_extra_axis


def check_probability(p: float) -> None:
    if p < 0 or p > 1:
        raise ValueError(f"p is the probability of dropping an element, from 0 to 1, not {p}.")


def _drop(input: Tensor, p: float, training: bool, inplace: bool, by_channel: bool) -> Tensor:
    if not (training and p and input.numel()):
        return input
    if p < 1 and by_channel and input.ndim < 2:
        raise RuntimeError(f"Dropping channels needs a batch and channels, not {input._shape}.")
    if p < 1 and not input.is_floating_point():
        raise RuntimeError(f"Dropout scales what it keeps, so it needs floats, not {input.dtype}.")
    channels = input._shape[:2] + (1,) * (input.ndim - 2)
    layout = Layout.contiguous(channels) if by_channel else strides.copy_layout(input._layout)
    kept = (
        reserve_values(bernoulli(lambda: 1 - p), layout, input.dtype, input.is_meta)
        if p < 1
        else None
    )

    def draw() -> Any:
        check_held(input)
        return kept() / dtypes.convert(1 - p, working_type(input.dtype)) if kept else 0

    mask = allocate(layout if p < 1 else (), input.dtype, input.is_meta, draw)
    source = (input, links.elementwise(input._shape, input._shape))
    if inplace:
        return relink(input.mul_(mask), Kind.WRITE, source)
    result = input * mask
    for edge in result._node.edges if result._node else ():
        edge.factors = ()  # A backward step does not show the mask, which the snippet never sees.
    return relink(result, Kind.COMPUTED, source)


@functional
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: Any = False) -> Tensor:
    check_probability(p)
    return _drop(input, p, training, inplace, by_channel=False)


@operation(variants=by_rank("dropout"), on=["functional"])
def channel_dropout(
    spatial: int, input: Tensor, p: float = 0.5, training: bool = True, inplace: Any = False
) -> Any:
    name = current_operation()
    check_probability(p)
    if spatial == 1:
        check_axis_count(name, input, spatial)
    elif input.ndim not in (4, spatial + 2):
        warnings.warn(f"{name} is meant for {spatial + 2} axes, not {input._shape}.", stacklevel=1)
    if spatial == 2 or input.ndim == spatial + 2:
        return _drop(input, p, training, inplace, by_channel=True)
    if inplace:
        raise NotSimulated(f"{name} in place is simulated only with a batch axis.")
    return with_extra_axis(0, _drop, input, p, training, False, True)
