"""Operations that take or replace the elements that a mask chooses: where, masked_fill, nonzero."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core import MAX_ELEMENTS
from ....traces import links
from .. import families
from ..families import Input, common_shape, layout_as, overlaps, result_type, values_of
from ..machinery import as_non_view, dtypes, on_meta, operation, save_for_backward, strides
from ..machinery.dtypes import BOOL, INT64, UINT8
from ..machinery.gradients import rewrite_history
from ..machinery.types import Kind, Layout, Shape, Tensor, TensorOrNumber
from .scattering import check_same_type


def _check_mask(mask: Tensor) -> None:
    if mask.dtype is not BOOL:
        raise RuntimeError(f"A mask must be boolean, not {mask.dtype}. Compare, or use .bool().")


def _masked_input(mask: Tensor, side: bool, operand: Tensor, shape: Shape) -> Input:
    """An operand that reaches the result only where the mask equals `side`."""

    def is_used() -> Any:
        return mask._array().astype(bool) == side

    if mask._has_values and mask.numel() <= MAX_ELEMENTS:
        link = links.chosen_where(is_used(), operand._shape, shape)
    else:
        link = links.AxesOnly(links.elementwise(operand._shape, shape).axis_map())
    return Input(operand, link, lambda g: np.where(is_used(), g, 0), [mask])


@operation(on=["torch"])
def where(
    condition: Tensor, input: TensorOrNumber | None = None, other: TensorOrNumber | None = None
) -> Any:
    if input is None and other is None:
        return nonzero(condition, as_tuple=True)
    if input is None or other is None:
        raise TypeError("where() takes a condition alone, or with both alternatives.")
    if condition.dtype not in (BOOL, UINT8):
        raise RuntimeError(f"The condition must be boolean, such as x > 0, not {condition.dtype}.")
    dtype = result_type(input, other)
    tensors = {side: x for side, x in ((True, input), (False, other)) if isinstance(x, Tensor)}
    shape, meta = common_shape(condition, *tensors.values()), on_meta(condition, *tensors.values())
    sides: list[Any] = [
        each if meta or isinstance(each, Tensor) else dtypes.convert_scalar(each, dtype)
        for each in (input, other)
    ]

    def values() -> Any:
        return np.where(condition._array(), *(values_of(each, dtype) for each in sides))

    layouts = [layout_as(condition, BOOL), layout_as(input, dtype), layout_as(other, dtype)]
    inputs = [Input(condition, links.elementwise(condition._shape, shape))]
    inputs += [_masked_input(condition, side, each, shape) for side, each in tensors.items()]
    return families.primitive(strides.pointwise_layout(shape, layouts), dtype, values, *inputs)


@operation("where", on=["method"])
def where_else(input: Tensor, condition: Tensor, other: TensorOrNumber) -> Any:
    return where(condition, input, other)


@operation()
def masked_fill(input: Tensor, mask: Tensor, value: TensorOrNumber) -> Tensor:
    _check_mask(mask)
    if isinstance(value, Tensor) and value.ndim:
        raise RuntimeError(f"masked_fill takes one value, not shape {value._shape}. Use where.")
    number = value.item() if isinstance(value, Tensor) and value._has_values else value
    filler: Any = (
        number if isinstance(number, Tensor) else dtypes.convert_checked(number, input.dtype)
    )
    shape = common_shape(input, mask)

    def values() -> Any:
        kept = input._array()
        return np.where(mask._array(), values_of(filler, input.dtype), kept)

    inputs = [_masked_input(mask, False, input, shape)]
    inputs.append(Input(mask, links.elementwise(mask._shape, shape)))
    if isinstance(value, Tensor) and value.requires_grad:
        inputs.append(_masked_input(mask, True, value, shape))
    return families.primitive(shape, input.dtype, values, *inputs)


@operation(on=["method"])
def masked_fill_(input: Tensor, mask: Tensor, value: TensorOrNumber) -> Tensor:
    """`masked_fill` in place. Unlike other writes, it takes a tensor whose elements overlap."""
    families.check_writable(input, value)
    overlaps.check_no_partial_overlap(input, mask)
    stretched = mask.expand(input._shape)
    filled, written = masked_fill(input, mask, value), None
    if filled._has_values:
        chosen = stretched._array().copy()
        families.store(input, lambda: filled._array()[chosen], lambda: chosen)
        written = links.indexed(input._shape, chosen, "torch")
    else:
        families.store(input, filled._array)
    if filled._node is not None:
        rewrite_history(input, filled._node)
    sources = zip((input, mask), filled._links, strict=False)
    return families.relink(input, Kind.WRITE, *sources, written=written)


@operation()
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    _check_mask(mask)
    shape = common_shape(input, mask)
    places = np.broadcast_to(np.arange(input.numel()).reshape(input._shape), shape)
    link = links.taken(input._shape, places[mask.expand(shape)._array()], None)
    return families.gather(
        input, link, link.output_shape, Input(mask, None), saves=[mask, input], adds_in=input.dtype
    )


@operation(in_place=families.overwrite_indexed)
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    _check_mask(mask)
    check_same_type(input, source)
    shape = common_shape(input, mask)
    chosen = mask.expand(shape).reshape(-1)
    # Without values, how many are chosen is not known, and does not change the shape.
    positions = chosen.nonzero()[:, 0] if chosen._has_values else chosen[: source.numel()].long()
    if len(positions) > source.numel():
        raise RuntimeError(
            f"The mask chooses {len(positions)} places, but there are only {source.numel()} values."
        )
    values = source.reshape(-1)[: len(positions)]
    flat = families.scatter(input.expand(shape).reshape(-1), 0, positions, values)
    return as_non_view(save_for_backward(flat.view(shape), mask))


@operation()
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    values = np.atleast_1d(input._array()) if as_tuple else input._array()
    found = np.argwhere(values)
    rows = np.broadcast_to(np.flatnonzero(values)[:, None], found.shape)
    source = Input(input, links.taken(input._shape, rows, None))
    result = families.primitive(Layout(found.shape, (1, len(found))), INT64, lambda: found, source)
    return result.unbind(1) if as_tuple else result


@operation()
def argwhere(input: Tensor) -> Any:
    return nonzero(input)
