"""Rules for the ATen operations that make new tensors, or that only move elements."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ....core import Layout
from ....core.indexing import index_layout
from ....traces import links
from ....traces.links.axis_maps import LabelMap
from ....traces.model import Kind
from .table import Node, Sources, by_labels, elementwise, in_full, rule

_PAD_MODES = {"con": "constant", "ref": "reflect", "rep": "edge"}


@rule(
    "empty_like zeros_like ones_like full_like rand_like randn_like randint_like new_empty "
    "new_zeros new_ones new_full new_empty_strided zero uniform normal_ random exponential cauchy "
    "geometric log_normal",
    Kind.NEW,
)
def _new(given: Any, made: Node) -> Sources:
    return ()


@rule("clone _to_copy lift_fresh_copy _conj_physical", Kind.COPY)
def _same(given: Any, made: Node) -> Sources:
    yield given.input, links.same_order(given.input.shape, made.shape)


@rule("copy fill", Kind.COPY)
def _overwrite(given: Any, made: Node) -> Sources:
    return elementwise(made, *given.tensors[1:])


@rule("view_as_real view_as_complex", Kind.VIEW)
def _complex_parts(given: Any, made: Node) -> Sources:
    return by_labels(given.input, range(given.input.ndim), made, range(made.ndim))


@rule("cat stack", Kind.COPY)
def _join(given: Any, made: Node) -> Sources:
    [axis], shapes = made.axes(given.dim), [each.shape for each in given.tensors]
    parts = [(*x[:axis], 1, *x[axis:]) if given.name == "stack" else x for x in shapes]
    return zip(given.tensors, links.joined(shapes, parts, axis, made.shape), strict=True)


@rule("repeat", Kind.COPY)
def _tile(given: Any, made: Node) -> Sources:
    yield given.input, links.tiled(given.input.shape, made.shape)


@rule("flip", Kind.COPY)
def _flip(given: Any, made: Node) -> Sources:
    axes = made.axes(given.dims) if given.dims else []
    key = [slice(None, None, -1 if axis in axes else 1) for axis in range(made.ndim)]
    reads = index_layout(Layout.contiguous(made.shape), key)
    yield given.input, links.rearranged(made.shape, reads, made.shape)


@rule("roll", Kind.COPY)
def _roll(given: Any, made: Node) -> Sources:
    axes = made.axes(given.dims) if given.dims else []
    yield given.input, links.rolled(made.shape, given.shifts, axes)


@rule("tril triu", Kind.COPY)
def _triangle(given: Any, made: Node) -> Sources:
    yield given.input, links.triangle(made.shape, given.name == "triu", given.diagonal, made.shape)


@rule("constant_pad_nd reflection_pad{}d replication_pad{}d", Kind.COPY)
def _pad(given: Any, made: Node) -> Sources:
    mode = _PAD_MODES[given.name[:3]]
    sides = given.pad if mode == "constant" else given.padding
    margins = [*zip(sides[::2], sides[1::2], strict=True)][::-1]
    margins[:0] = [(0, 0)] * (made.ndim - len(margins))
    own = given.input.shape
    if mode == "constant" or min(sides) >= 0:
        yield given.input, links.padded(own, margins, mode, made.shape)
    else:  # It crops the padded tensor.
        added = [(max(before, 0), max(after, 0)) for before, after in margins]
        grown = tuple(size + sum(each) for size, each in zip(own, added, strict=True))
        cuts = [(min(before, 0), min(after, 0)) for before, after in margins]
        crop = links.padded(grown, cuts, "constant", made.shape)
        yield given.input, links.in_turn(links.padded(own, added, mode, grown), crop)


@rule("diag_embed", Kind.COPY)
def _on_diagonal(given: Any, made: Node) -> Sources:
    whole = Layout.contiguous(made.shape)
    first, second = made.axes([given.dim1, given.dim2])
    others = [stride for axis, stride in enumerate(whole.strides) if axis not in (first, second)]
    start = abs(given.offset) * whole.strides[second if given.offset > 0 else first]
    strides = (*others, whole.strides[first] + whole.strides[second])
    yield given.input, links.SameCells(Layout(given.input.shape, strides, start), whole)


def _masked(mask: Node, side: bool, tensor: Any, made: Node) -> Sources:
    """Link a tensor that reaches the result only where the mask equals `side`."""
    for _, link in elementwise(made, tensor):
        if (values := mask.read()) is not None:
            yield tensor, links.chosen_where(values.astype(bool) == side, tensor.shape, made.shape)
        elif link:
            yield tensor, links.AxesOnly(link.axis_map())


@rule("where")
def _where(given: Any, made: Node) -> Sources:
    if not hasattr(given, "other"):
        raise NotImplementedError
    yield from elementwise(made, given.condition)
    yield from _masked(given.condition, True, given.self, made)
    yield from _masked(given.condition, False, given.other, made)


@rule("masked_fill")
def _masked_fill(given: Any, made: Node) -> Sources:
    yield from _masked(given.mask, False, given.input, made)
    yield from elementwise(made, given.mask)
    yield from _masked(given.mask, True, given.value, made)
    if given.is_in_place and (values := given.mask.read()) is not None:
        made.written = links.indexed(made.shape, np.broadcast_to(values, made.shape), "torch")


@rule("masked_select", Kind.COPY)
def _masked_select(given: Any, made: Node) -> Sources:
    own, mask = given.input.shape, given.mask.read()
    places, mask = np.broadcast_arrays(np.arange(prod(own)).reshape(own), mask)
    yield given.input, links.taken(own, places[mask], None)
    yield from in_full(made, given.mask)


@rule("masked_scatter", Kind.COPY)
def _masked_scatter(given: Any, made: Node) -> Sources:
    yield from _masked(given.mask, False, given.input, made)
    yield from elementwise(made, given.mask)
    if (mask := given.mask.read()) is None:
        yield given.source, None
        return
    chosen = links.indexed(made.shape, np.broadcast_to(mask, made.shape), "torch")
    read = links.taken(given.source.shape, np.arange(chosen.output_shape[0]), None)
    yield given.source, links.in_turn(read, links.Inverse(chosen))


@rule("nonzero")
def _nonzero(given: Any, made: Node) -> Sources:
    rows = np.broadcast_to(np.flatnonzero(given.input.read())[:, None], made.shape)
    yield given.input, links.taken(given.input.shape, rows, None)


def _selection(given: Any) -> links.LookupLink | None:
    """Link a tensor to its elements at `given.indices`, if those have values."""
    key: list[Any] = [slice(None) if each is None else each.read() for each in given.indices]
    if any(each is None for each in key):
        return None
    pairs = zip(given.indices, key, strict=True)
    key = [x.astype(bool) if node and node.is_mask else x for node, x in pairs]
    return links.indexed(given.input.shape, tuple(key), "torch")


@rule("index _unsafe_index", Kind.COPY)
def _index(given: Any, made: Node) -> Sources:
    axes = [axis for axis, each in enumerate(given.indices) if each]
    start = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    by_axes = links.looked_up_axes_only(given.input.shape, axes, start, made.shape)
    yield given.input, _selection(given) or by_axes


@rule("index_put _index_put_impl", Kind.COPY)
def _index_put(given: Any, made: Node) -> Sources:
    made.written = places = _selection(given)
    own = given.values.shape
    if given.accumulate or not given.is_in_place:
        yield given.input, _kept(made, places, given.accumulate)
    if places and given.accumulate:
        spread = links.elementwise(own, places.output_shape)
        yield given.values, links.in_turn(spread, links.Inverse(places))
    else:
        yield given.values, places and links.assigned(places, own)


def _kept(made: Node, places: links.Link | None, keeps_all: bool) -> links.Link:
    """Link a target to the result of writing at some `places` of it."""
    whole = links.same_order(made.shape, made.shape)
    if keeps_all:
        return whole
    return links.untouched(made.shape, places) if places else links.AxesOnly(whole.axis_map())


@rule("embedding", Kind.COPY)
def _embedding(given: Any, made: Node) -> Sources:
    table, ids = given.weight.shape, given.indices.read()
    yield from by_labels(given.indices, range(made.ndim - 1), made, range(made.ndim))
    by_axes = links.looked_up_axes_only(table, [0], 0, made.shape)
    yield given.weight, by_axes if ids is None else links.taken(table, ids, 0)


@rule("embedding_renorm")
def _limit_rows(given: Any, made: Node) -> Sources:
    return by_labels(given.input, [0, "features"], made, range(made.ndim))


@rule("embedding_bag")
def _embedding_bag(given: Any, made: Node) -> Sources:
    """Which rows make a bag depends on values, so any may."""
    yield from by_labels(given.weight, ["row", 1], made, range(made.ndim))
    yield from in_full(made, *given.tensors[1:])


@rule("one_hot")
def _one_hot(given: Any, made: Node) -> Sources:
    return by_labels(given.input, range(made.ndim - 1), made, range(made.ndim))


@rule("index_select", Kind.COPY)
def _index_select(given: Any, made: Node) -> Sources:
    [axis], own, entries = made.axes(given.dim), given.input.shape, given.index.read()
    by_axes = links.gathered_axes_only(own, made.shape, axis)
    yield given.input, by_axes if entries is None else links.taken(own, entries.ravel(), axis)
    yield from by_labels(given.index, [axis] * given.index.ndim, made, range(made.ndim))


@rule("take", Kind.COPY)
def _take(given: Any, made: Node) -> Sources:
    entries = given.index.read()
    yield given.input, None if entries is None else links.taken(given.input.shape, entries, None)
    yield from elementwise(made, given.index)


def gathered(input: Node, indices: Node, axis: int, made: Node) -> links.Link:
    if (entries := indices.read()) is None:
        return links.gathered_axes_only(input.shape, made.shape, axis)
    return links.gathered(input.shape, entries, axis)


@rule("gather", Kind.COPY)
def _gather(given: Any, made: Node) -> Sources:
    [axis], own = made.axes(given.dim), given.input.shape
    link = gathered(given.input, given.index, axis, made)
    if isinstance(link, links.LookupLink):  # A gather does not keep its axis as a sort does.
        kept = [(x, x) for x in range(made.ndim) if x != axis and own[x] == made.shape[x]]
        link = replace(link, along=kept)
    return [(given.input, link), *elementwise(made, given.index)]


@rule("scatter", Kind.COPY)
@rule("scatter_add scatter_reduce")
def _scatter(given: Any, made: Node) -> Sources:
    [axis], own, entries = made.axes(given.dim), given.index.shape, given.index.read()
    combines = given.name != "scatter" or bool(getattr(given, "reduce", ""))
    made.written = places = None if entries is None else links.gathered(made.shape, entries, axis)
    moved = places and (links.Inverse(places) if combines else links.assigned(places, own))
    yield given.input, _kept(made, places, combines and getattr(given, "include_self", True))
    yield given.index, moved
    if isinstance(source := getattr(given, "src", None), Node):
        whole = Layout.contiguous(source.shape)
        part = links.SameCells(whole, Layout(own, whole.strides))
        yield source, moved if source.shape == own else links.in_turn(part, moved)


@rule("index_copy index_fill", Kind.COPY)
@rule("index_add index_reduce")
def _index_write(given: Any, made: Node) -> Sources:
    [axis], entries = made.axes(given.dim), given.index.read()
    combines = given.name in ("index_add", "index_reduce")
    places = None if entries is None else links.taken(made.shape, entries.ravel(), axis)
    made.written = places
    yield given.input, _kept(made, places, combines)
    for source in given.tensors[2:]:
        others = [(x, x) for x in range(source.ndim) if x != axis]
        by_axes = links.AxesOnly([LabelMap.of_pairs(source.shape, made.shape, others)])
        moved = places and (
            links.Inverse(places) if combines else links.assigned(places, source.shape)
        )
        yield source, moved or by_axes
