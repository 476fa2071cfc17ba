"""`F.scaled_dot_product_attention`, and the weights that the attention layers share with it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .....errors import sequences, shape_mismatches
from .....traces import links, recorder
from .....traces.links.sequences import Seen, in_attention, seen_through
from ...families import RESULT, Input, broadcast, fuse, primitive
from ...machinery import NotSimulated, check_held, operation, strides
from ...machinery.budget import LARGE
from ...machinery.composing import composite
from ...machinery.dtypes import BOOL, FLOAT32
from ...machinery.types import Array, Shape, Tensor
from .dropout import dropout
from .helpers import functional, wide_reader
from .sequences import link_directly


def _additive_mask(mask: Tensor, true_hides: bool) -> Any:
    values = mask._array()
    return np.where(values == true_hides, -np.inf, 0) if mask.dtype is BOOL else values


@operation(on=())
def attention_weights(
    query: Tensor,
    key: Tensor,
    scale: float,
    masks: Sequence[Tensor],
    *,
    true_hides: bool,
    is_causal: bool,
    if_all_hidden: float,
) -> Tensor:
    """The softmax of the scaled and masked scores. `if_all_hidden` fills a row that sees no key."""
    root = math.sqrt(abs(scale))
    scores = (query * math.copysign(root, scale)) @ (key.mT * root)
    shape, read_scores = scores._shape, wide_reader(scores)

    def softmax() -> Any:
        check_held(scores, *masks)
        if np.isinf(plain := read_scores()).any():
            raise NotSimulated("Attention scores that overflow are not simulated here.")
        values = plain + sum(_additive_mask(mask, true_hides) for mask in masks)
        if is_causal:
            values = np.where(np.tri(shape[-2], shape[-1], dtype=np.bool_), values, -np.inf)
        top = values.max(-1, keepdims=True)
        powers = np.exp(values - top)
        return np.where(top == -np.inf, if_all_hidden, powers / powers.sum(-1, keepdims=True))

    def gradient(g: Array) -> Any:
        weights = read_weights()
        return weights * (g - (g * weights).sum(-1, keepdims=True))

    def link_rows(given: Shape) -> links.Link:
        labels = [*range(-len(shape), -1)]
        return links.by_labels(given, [*labels, "in"][-len(given) :], shape, [*labels, "out"])

    inputs = [Input(each, link_rows(each._shape), gradient) for each in (scores, *masks)]
    result = primitive(shape, scores.dtype, softmax, *inputs)
    read_weights = wide_reader(result)
    return result


def seen_keys(mask: Tensor | None, true_hides: bool) -> Seen:
    is_read = mask is not None and mask._has_values and mask.numel() < LARGE
    return seen_through(mask._array(), true_hides) if mask is not None and is_read else None


def _check_operands(query: Tensor, key: Tensor, value: Tensor, enable_gqa: bool) -> None:
    operands = (query, key, value)
    shapes = f"{query._shape}, {key._shape} and {value._shape}"
    if not (query.dtype is key.dtype is value.dtype):
        raise RuntimeError(
            f"The query, key and value need one type, not {query.dtype}, {key.dtype} and "
            f"{value.dtype}."
        )
    if min(each.ndim for each in operands) < 2:
        raise RuntimeError(f"Attention needs axes of tokens and of features, not {shapes}.")
    if not all(each.numel() for each in operands):
        raise NotSimulated("Attention is simulated here only for tensors that hold elements.")
    if not query.is_floating_point():
        raise RuntimeError(f"Attention needs floats, not {query.dtype}. Convert with .float().")
    if enable_gqa and min(each.ndim for each in operands) < 3:
        raise IndexError(f"enable_gqa needs an axis of heads, third from the end, in {shapes}.")
    if enable_gqa and any(query._shape[-3] % each._shape[-3] for each in (key, value)):
        raise RuntimeError(f"The heads of the key and value must divide the query's, in {shapes}.")
    if query._shape[-1] != key._shape[-1]:
        raise RuntimeError(
            f"Each query is multiplied by each key, so their last axes must be equal, but they are "
            f"{query._shape} and {key._shape}."
        )


def _check_mask(mask: Tensor, query: Tensor, scores: Shape) -> None:
    if mask.dtype not in (BOOL, FLOAT32, query.dtype):
        error = RuntimeError(f"A mask of {mask.dtype} does not suit a query of {query.dtype}.")
        raise recorder.attach_notes(error, *sequences.failed_mask_type(true_hides=False))
    if mask.ndim < 2 and len(scores) == 4:
        raise NotSimulated("This mask is simulated here only with axes of queries and of keys.")
    if shape_mismatches.failed_stretch(mask._shape, scores):
        error = RuntimeError(f"A mask of shape {mask._shape} does not fit scores of {scores}.")
        raise recorder.attach_notes(error, *sequences.failed_score_mask(mask._shape, scores))


def _suits_flash_kernel(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, enable_gqa: bool
) -> bool:
    """Whether PyTorch uses its fused kernel, whose result has the query's order in memory."""
    operands = (query, key, value)
    if query.is_meta or any(each.ndim != 4 or each._layout.strides[-1] != 1 for each in operands):
        return False
    batches, heads, features = ({each._shape[axis] for each in operands} for axis in (0, 1, 3))
    heads_fit = key._shape[1] == value._shape[1] if enable_gqa else len(heads) == 1
    mask_fits = mask is None or (mask.ndim in (2, 4) and not mask.requires_grad)
    return len(batches) == len(features) == 1 and heads_fit and mask_fits


@functional
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    _check_operands(query, key, value, enable_gqa)
    is_flash = not dropout_p and _suits_flash_kernel(query, key, value, attn_mask, enable_gqa)
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"dropout_p is a probability, from 0 to 1, not {dropout_p}.")
    if key._shape[-2] != value._shape[-2]:
        raise (NotSimulated if is_flash else RuntimeError)(
            f"Each key needs one value, but their shapes are {key._shape} and {value._shape}."
        )
    if attn_mask is not None:
        key_batch = (*key._shape[:-3], 1) if enable_gqa else key._shape[:-2]
        batch = broadcast(query._shape[:-2], key_batch)
        _check_mask(attn_mask, query, (*batch, query._shape[-2], key._shape[-2]))
        if is_causal and not is_flash:
            raise RuntimeError("is_causal makes its own mask. Give it or attn_mask, not both.")

    def body(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
        dtype = q.dtype
        if dtype.itemsize < FLOAT32.itemsize:
            q, k, v = q.float(), k.float(), v.float()
        if enable_gqa and not q._shape[-3] == k._shape[-3] == v._shape[-3]:
            k, v = (x.repeat_interleave(q._shape[-3] // x._shape[-3], -3) for x in (k, v))
        factor = 1 / math.sqrt(q._shape[-1]) if scale is None else scale
        masks = [] if mask is None else [mask]
        weights = attention_weights(
            q, k, factor, masks, true_hides=False, is_causal=is_causal, if_all_hidden=0
        )
        return ((dropout(weights, dropout_p) if dropout_p else weights) @ v).to(dtype)

    inputs = (query, key, value, attn_mask)
    if is_flash:
        # Of a boolean mask, PyTorch saves a copy in floats.
        saves = [*(each for each in inputs if each is not None and each.dtype is not BOOL), RESULT]
        result = fuse(
            body, *inputs, saves=saves, layout=lambda _: strides.copy_layout(query._layout)
        )
    else:
        result = composite(body)(*inputs)
    shapes = query._shape, key._shape, value._shape, result._shape
    relations = in_attention(*shapes, seen_keys(attn_mask, False), is_causal)
    return link_directly(result, zip((query, key, value), relations, strict=True))
