"""`F.linear`, `F.bilinear` and `F.embedding`."""

from __future__ import annotations

from contextlib import suppress
from math import prod

import numpy as np

from .....errors import layers
from .....traces import links, recorder
from .....traces.links import Label
from .....traces.model import Kind
from ....limits import NotSimulated
from ...families.writes import store
from ...machinery import dtypes, modes
from ...machinery.allocating import on_meta
from ...machinery.budget import NotHeld
from ...machinery.composing import composite
from ...machinery.gradients import aliased, reader, tracks
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.precision import combine_at, product
from ...machinery.tensors import Tensor, called
from ...memory.reshaping import viewed
from ...reducing.equations import by_labels
from ...reducing.products import matmul
from .primitives import Use, check_same_dtype, computed, fused, wide


@operation(on=["functional"])
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not input.ndim or weight.ndim not in (1, 2):
        raise RuntimeError(
            f"linear takes an input with an axis and a matrix, not {input._shape} and "
            f"{weight._shape}."
        )
    if input._shape[-1] != weight._shape[-1]:
        error = RuntimeError(
            f"The last axis of {input._shape} must have size {weight._shape[-1]} for this layer, "
            f"whose weight is {weight._shape}."
        )
        sizes = (prod(weight._shape[:-1]), weight._shape[-1])
        notes = layers.failed_linear(input._shape, sizes, recorder.history(input))
        raise recorder.explained(error, *notes)
    if weight.ndim == 1 and bias is not None:
        raise NotSimulated("linear with a bias is simulated only for a weight with two axes.")
    if input.numel() and weight.numel():
        check_same_dtype("linear", input, weight)
    # PyTorch has one kernel for the product and the sum, and uses it where the input is a matrix
    # or can be seen as one.
    is_plain = bias is not None and bias._shape == weight._shape[:1]
    if bias is None or not is_plain or input.dtype is dtypes.BOOL:
        return _in_parts(input, weight, bias)
    if input.ndim != 2 and not (input.is_contiguous() and bias.is_contiguous()):
        return _in_parts(input, weight, bias)
    check_same_dtype("linear", input, weight, bias)
    result = _affine(input, weight, bias)
    if input.ndim == 2:
        return result
    return viewed(result, result._shape)._from(Kind.COMPUTED, [input, weight, bias], result._links)


def _in_parts(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    result = matmul(input, weight.t())
    batch, outputs = list(range(1 - input.ndim, 0)), ["out"][: weight.ndim - 1]
    labels: list[list[Label]] = [[*batch, "in"], [*outputs, "in"]]
    if bias is None:
        return by_labels(result, [*batch, *outputs], [input, weight], labels)
    if bias.dtype is not input.dtype:
        raise NotSimulated("linear is simulated here only with a bias of the input's dtype.")
    if (
        input.ndim != 2
        and bias.ndim
        and bias._shape != weight._shape[:1]
        and bias.squeeze().ndim < 2
    ):
        raise NotSimulated("linear of a batch is simulated with one bias for each output feature.")
    result = result + bias.expand(result._shape)
    labels.append([*range(1 - bias.ndim, 0), "out"][: bias.ndim])
    called(result, "AddmmBackward0" if input.ndim == 2 else "AddBackward0")
    return by_labels(result, [*batch, "out"], [input, weight, bias], labels)


def _affine(input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    (outputs, features), own = weight._shape, input._shape
    rows, shape = prod(own[:-1]), (*own[:-1], outputs)
    # PyTorch keeps the transposed weight, and a batch as a matrix.
    kept = input if input.ndim == 2 else aliased(input)
    x, w, b, dtype = reader(kept), aliased(weight)._array, reader(bias), input.dtype

    def afford() -> None:
        modes.run.budget.multiply(rows * features * outputs)

    def compute() -> Array:
        afford()
        return np.reshape(product(x().reshape(rows, features), w().T, dtype) + b(), shape)

    def by_input(g: Array) -> Array:
        afford()
        return product(g.reshape(rows, outputs), w(), dtype).reshape(own)

    def by_weight(g: Array) -> Array:
        afford()
        return product(g.reshape(rows, outputs).T, x().reshape(rows, features), dtype)

    batch = range(input.ndim - 1)
    sides = (own, (*batch, "in")), (weight._shape, ("out", "in")), (shape, (*batch, "out"))

    def link(source: int, target: int) -> links.Link:
        return links.by_labels(*sides[source], *sides[target])

    uses = [
        Use(input, link(0, 2), by_input, [(weight, link(1, 0))], [weight], True),
        Use(weight, link(1, 2), by_weight, [(input, link(0, 1))], [input], True),
        Use(bias, links.by_labels(bias._shape, ["out"], *sides[2]), lambda g: g),
    ]
    return computed("AddmmBackward0", shape, compute, uses)


@operation(on=["functional"])
@composite
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    first, second = input1._shape, input2._shape
    if not first or first[:-1] != second[:-1] or weight._shape[1:] != first[-1:] + second[-1:]:
        raise RuntimeError(
            f"A weight of {weight._shape} pairs the last axes of two inputs that are otherwise "
            f"alike, so {first} and {second} do not fit it."
        )
    if bias is not None and bias._shape != weight._shape[:1]:
        raise RuntimeError(f"A weight of {weight._shape} cannot have a bias of {bias._shape}.")
    check_same_dtype("bilinear", input1, input2, weight)

    def paired(left: Tensor, right: Tensor, weight: Tensor) -> Tensor:
        pairs = left[..., :, None] * right[..., None, :]
        return pairs.flatten(-2) @ weight.flatten(1).T

    result = fused("TrilinearBackward0", paired, input1, input2, weight)
    return viewed(result, result._shape) if bias is None else result + bias


@operation(on=["functional"])
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if weight.ndim != 2:
        raise RuntimeError(f"An embedding's weight is a table with two axes, not {weight._shape}.")
    rows, width = weight._shape
    padding_row = None if padding_idx is None else row_number(padding_idx, rows)
    if input.dtype not in (dtypes.INT64, dtypes.INT32):
        error = RuntimeError(f"An embedding takes ids of int64 or int32, not {input.dtype}.")
        raise recorder.explained(error, *layers.failed_ids(input.dtype.name))
    if sparse and tracks([weight]):
        raise NotSimulated("Sparse gradients are not simulated here. Leave out sparse=True.")
    shape, ids, dtype = (*input._shape, width), reader(input), weight.dtype
    link = links.looked_up_blindly(weight._shape, [0], 0, shape)
    meta = weight.is_meta or on_meta(input, weight)
    with suppress(NotHeld):
        if not meta:
            _check_ids(ids(), weight._shape, IndexError if max_norm is None else RuntimeError)
            link = links.taken(weight._shape, ids(), 0)
    if max_norm is not None:
        _shorten_rows(weight, input, max_norm, norm_type)

    def look_up() -> Array:
        chosen = ids()  # First, so that the table is not drawn for nothing.
        return np.asarray(weight._array()[chosen])

    def by_weight(g: Array) -> Array:
        chosen = ids().reshape(-1).astype(np.intp)
        shares = g.reshape(chosen.size, width)
        if scale_grad_by_freq:
            shares = shares / np.bincount(chosen)[chosen, None]
        sums = combine_at(np.add, np.zeros((rows, width), dtype.numpy), chosen, shares, dtype)
        if padding_row is not None:
            sums[padding_row] = 0
        return sums

    by_id = links.by_labels(input._shape, range(input.ndim), shape, range(len(shape)))
    uses = [Use(weight, link, by_weight, needs=[input])]
    result = computed("EmbeddingBackward0", shape, look_up, uses, Kind.COPY)
    if result._node is not None and isinstance(link, links.Lookup) and padding_row is not None:
        is_learnt = (ids() != padding_row)[..., None]
        learnt = links.Filtered(link, lambda index: bool(is_learnt[(*index[:-1], 0)]))
        result._node.edges[0].link = learnt
    return result._from(Kind.COPY, [input, weight], [by_id, link])


def row_number(padding_idx: int, rows: int) -> int:
    if padding_idx and not -rows <= padding_idx < rows:
        raise AssertionError(f"padding_idx={padding_idx} is no row of a table with {rows} rows.")
    return padding_idx + rows * (padding_idx < 0)


def _check_ids(ids: Array, table: tuple[int, ...], error: type[Exception]) -> None:
    rows = table[0]
    if (outside := ids[(ids < 0) | (ids >= rows)]).size:
        refusal = error(f"Id {outside[0]} is out of range for an embedding with {rows} rows.")
        raise recorder.explained(refusal, *layers.failed_id(int(outside[0]), int(ids.max()), table))


def _shorten_rows(weight: Tensor, ids: Tensor, max_norm: float, norm_type: float) -> None:
    """The rows that are looked up are scaled down in the table itself."""

    if not weight.is_floating_point():
        raise RuntimeError(f"max_norm needs a table of floats, not of {weight.dtype}.")

    def used() -> Array:
        return np.unique(ids._array())

    def shortened() -> Array:
        rows = wide(weight)()[used()]
        norms = np.linalg.norm(rows, norm_type, axis=1, keepdims=True)
        return np.where(norms > max_norm, rows * max_norm / (norms + 1e-7), rows)

    store(weight, shortened, used)
