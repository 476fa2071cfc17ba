"""Dropout: a product with a random mask, which is scaled so that the mean stays as it is."""

from __future__ import annotations

import warnings
from typing import Any

from .....core import Layout, Shape
from .....traces import links
from .....traces.model import Kind
from ....limits import NotSimulated
from ...machinery import dtypes, strides
from ...machinery.allocating import allocate
from ...machinery.budget import NotHeld
from ...machinery.operations import operation
from ...machinery.tensors import Tensor
from ...making.distributions import bernoulli, working_type
from ...making.sampling import taken
from .primitives import check_axis_count, with_extra_axis


def check_probability(p: float) -> None:
    if p < 0 or p > 1:
        raise ValueError(f"p is the probability of dropping an element, from 0 to 1, not {p}.")


def _dropped(input: Tensor, p: float, training: bool, inplace: bool, by_channel: bool) -> Tensor:
    check_probability(p)
    if not (training and p and input.numel()):
        return input
    if p < 1 and by_channel and input.ndim < 2:
        raise RuntimeError(f"Dropping channels needs a batch and channels, not {input._shape}.")
    if p < 1 and input.dtype.is_complex:
        raise dtypes.no_kernel("dropout", input.dtype)
    if p < 1 and not input.is_floating_point():
        raise RuntimeError(f"Dropout scales what it keeps, so it needs floats, not {input.dtype}.")
    shape: Shape = input._shape[:2] + (1,) * (input.ndim - 2) if by_channel else input._shape
    layout = Layout.contiguous(shape) if by_channel else strides.like(input._layout)
    kept = taken(bernoulli(lambda: 1 - p), layout, input.dtype, input.is_meta) if p < 1 else None

    def draw() -> Any:
        if not input._has_values:
            raise NotHeld
        return kept() / dtypes.converted(1 - p, working_type(input.dtype)) if kept else 0

    mask = allocate(layout if p < 1 else (), input.dtype, input.is_meta, draw)
    link = links.elementwise(input._shape, input._shape)
    if inplace:
        return input.mul_(mask)._from(Kind.WRITE, [input], [link])
    result = input * mask
    if result._node is not None:  # The mask is no tensor of the snippet's.
        for edge in result._node.edges:
            edge.factors = ()
    return result._from(Kind.COMPUTED, [input], [link])


@operation(on=["functional"])
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: Any = False) -> Tensor:
    return _dropped(input, p, training, inplace, by_channel=False)


def _offer_by_channel(spatial: int) -> None:
    name = f"dropout{spatial}d"

    @operation(name, on=["functional"])
    def by_channel(
        input: Tensor, p: float = 0.5, training: bool = True, inplace: Any = False
    ) -> Any:
        check_probability(p)
        if spatial == 1:
            check_axis_count(name, input, spatial)
        elif input.ndim not in (4, spatial + 2):
            warnings.warn(
                f"{name} is meant for {spatial + 2} axes, not {input._shape}.", stacklevel=1
            )
        if spatial == 2 or input.ndim == spatial + 2:
            return _dropped(input, p, training, inplace, True)
        if inplace:
            raise NotSimulated(f"{name} in place is simulated only with a batch axis.")
        return with_extra_axis(0, _dropped, input, p, training, False, True)


for _spatial in (1, 2, 3):
    _offer_by_channel(_spatial)
