"""The family of reductions, which combine the elements along some axes into one."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ....traces import links
from ....traces.model import Kind
from ..machinery import tracks
from ..machinery.allocating import allocate
from ..machinery.gradients import Input, connect
from ..machinery.types import Array, DType, Ints, Layout, Shape, Tensor
from .pointwise import with_gradient
from .primitives import Formula

_MAX_AXES = 64


@lru_cache(maxsize=256)
def _plan(given: Shape, axes: Ints, keepdim: bool) -> tuple[Shape, Layout, links.Link]:
    """The shape with the reduced axes kept, the result's layout, and the link."""
    if len(given) > _MAX_AXES:
        raise RuntimeError(f"A reduction takes at most {_MAX_AXES} axes, not {len(given)}.")
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(given))
    shape = kept if keepdim else tuple(size for axis, size in enumerate(kept) if axis not in axes)
    return kept, Layout.contiguous(shape), links.reduced(given, axes, shape)


def reduce(
    input: Tensor,
    axes: Ints,
    keepdim: bool,
    dtype: DType,
    compute: Callable[[Array], Any],
    gradient: Formula | None = None,
) -> Tensor:
    """Reduce the axes with `compute`. In the gradient, `g` and `out` keep them, with size 1."""
    kept, layout, link = _plan(input._shape, axes, keepdim)

    def values() -> Any:
        return np.asarray(compute(input._array())).reshape(layout.shape)

    result = allocate(layout, dtype, input.is_meta, values)
    if gradient is None or not tracks([input]):
        return result._from(Kind.COMPUTED, [input], [link])
    out = result._view(Layout.contiguous(kept))
    out._origin = None
    rule, saves, _ = with_gradient(gradient, input, (input, out), dtype)
    saves = [result if each is out else each for each in saves]
    source = Input(input, link, lambda g: rule(g.reshape(kept)), saves)
    return connect(result, Kind.COMPUTED, [source])
