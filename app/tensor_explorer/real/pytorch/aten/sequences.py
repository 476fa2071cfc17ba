"""Rules for attention and recurrence, whose links through their parts would be slow to follow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import eq
from typing import Any

from ....traces.links import Link
from ....traces.links.related import Either, Related, Relation
from ....traces.links.sequences import (
    Seen,
    SequenceAxes,
    in_attention,
    in_attention_layer,
    in_recurrence,
    seen_through,
)
from .table import Node, Sources, by_labels, in_full, rule


def _seen(mask: Node | None, true_hides: bool) -> Seen:
    values = mask.read() if mask else None
    return None if values is None else seen_through(values, true_hides)


def _related(tensor: Node, made: Node, relations: Iterable[Relation] = ()) -> tuple[Node, Link]:
    return tensor, Related(tensor.shape, made.shape, [*relations])


@rule("scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu")
def _attention(given: Any, made: Node) -> Sources:
    query, key, value, mask = given.query, given.key, given.value, given.attn_mask
    if made.number:
        return
    shapes = query.shape, key.shape, value.shape, made.shape
    relations = in_attention(*shapes, _seen(mask, False), given.is_causal)
    yield from map(_related, (query, key, value), [made] * 3, relations)
    if mask:
        yield from by_labels(mask, [*range(-mask.ndim, -1), "key"], made, range(-made.ndim, 0))


@rule("lstm gru rnn_tanh rnn_relu")
def _recurrence(given: Any, made: Node) -> Sources:
    input, *others = given.tensors
    if not hasattr(given, "batch_first"):  # The sequences are packed, so they have no axes.
        return [_related(each, made) for each in given.tensors]
    axes = SequenceAxes.of(input.shape, given.batch_first)
    ways = [[Relation(axes.batch or 0, 1, eq)]]
    if not made.number:
        width = made.shape[-1] // (1 + given.bidirectional)
        ways = in_recurrence(axes, width, given.bidirectional and given.num_layers > 1)
    in_batch = Relation(1, 1 if made.number else axes.batch or 0, eq)
    return [
        (input, Either([Related(input.shape, made.shape, way) for way in ways])),
        *(_related(each, made, [in_batch] * (each.ndim == 3)) for each in others),
    ]


@rule("_native_multi_head_attention _transformer_encoder_layer_fwd")
def _fused_layer(given: Any, made: Node) -> Sources:
    """PyTorch's kernels for inference, which take the batch first and their masks merged."""
    axes = SequenceAxes(1, 0)
    sides = axes, axes.of_weights() if made.number else axes
    found = in_attention_layer(given.input.shape, (), *sides, None, None, False)
    keys = [given.key, given.value] if hasattr(given, "key") else [given.input]
    yield _related(given.input, made, found.query)
    yield from (_related(each, made, found.keys) for each in keys)
    others = (x for x in given.tensors if x is not given.input and x not in keys)
    yield from in_full(made, *others)


def of_attention_layer(given: Any, made: Node) -> Iterator[tuple[Node, Link]]:
    """Link the sequences and masks of a call of an attention layer, given by their names."""
    layer, arguments = getattr(given, "self", None), vars(given)
    batch_first = getattr(getattr(layer, "self_attn", layer), "batch_first", False)
    if "query" in arguments:
        attentions = [(given.query, [given.key, given.value][: 2 - made.number], "")]
    else:
        query = arguments.get("src") or arguments.get("tgt")
        names = [name for name in ("src", "tgt", "memory") if name in arguments]
        attentions = [(query, [arguments[name]], f"{name}_") for name in names]
    for query, keys, prefix in attentions:
        mask = arguments.get(f"{prefix or 'attn_'}mask", arguments.get("mask"))
        padding = arguments[f"{prefix}key_padding_mask"]
        is_causal = bool(arguments.get(f"{prefix}is_causal")) and not mask
        axes = SequenceAxes.of(query.shape, batch_first)
        sides = axes, axes.of_weights() if made.number else axes
        seen = _seen(mask, True), _seen(padding, True)
        found = in_attention_layer(
            query.shape, mask.shape if mask else (), *sides, *seen, is_causal
        )
        pairs = [(query, found.query), *((each, found.keys) for each in keys)]
        pairs += [(padding, found.padding), (mask, found.mask)]
        yield from (_related(tensor, made, relations) for tensor, relations in pairs if tensor)
