"""The losses that choose one of several classes. The classes lie on axis 1, after the batch."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .....errors import losses as explain
from .....traces import links, recorder
from ...machinery import dtypes
from ...machinery.composing import composite
from ...machinery.dtypes import INT64, UINT8
from ...machinery.gradients import reader
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.tensors import Tensor, called
from .losses import check_constant, chosen_reduction
from .primitives import Use, computed, wide


def _check_target(input: Tensor, target: Tensor, ignore_index: int) -> None:
    scores, given = input._shape, target._shape
    if not scores or (given != explain.target_shape(scores) and (scores[1:] or given != (1,))):
        # PyTorch counts the examples first, and has another class for that error.
        counts_differ = given[:1] != scores[:1] if scores[1:] else len(given) < 2
        error: Exception = (ValueError if counts_differ else RuntimeError)(
            f"A target of shape {given} does not fit scores of shape {scores}."
        )
        raise recorder.explained(error, *explain.misfit_target(scores, given))
    if target.dtype is not INT64 and (target.dtype is not UINT8 or input.ndim > 2):
        error = RuntimeError(f"The target must hold class numbers as int64, not {target.dtype}.")
        raise recorder.explained(error, *explain.target_type(target.is_floating_point()))
    if target._has_values:
        labels, count = target._array(), scores[explain.class_axis(scores)]
        if (outside := labels[((labels < 0) | (labels >= count)) & (labels != ignore_index)]).size:
            error = IndexError(f"Class {outside[0]} is out of range: use 0 to {count - 1}.")
            raise recorder.explained(error, *explain.class_out_of_range(scores, int(outside[0])))


def _along_classes(weight: Tensor, input: Tensor) -> Tensor:
    axis = explain.class_axis(input._shape)
    if weight._shape != (count := input._shape[axis],):
        raise RuntimeError(
            f"weight needs one number for each of the {count} classes, not shape {weight._shape}."
        )
    return weight.view(count, *[1] * (input.ndim - axis - 1))


def _chosen(
    logs: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> tuple[Tensor, float]:
    """Each target's loss, with the class axis left at size 1, and the weight of all together."""
    own, axis = logs._shape, explain.class_axis(logs._shape)
    shape, read = (*own[:axis], 1, *own[axis + 1 :]), reader(logs)
    link, total = None, 1.0
    if target._has_values and (weight is None or weight._has_values):
        labels = target._array().astype(np.int64).reshape(shape)
        counts = labels != ignore_index
        classes = (labels * counts).astype(np.intp)
        shares = counts if weight is None else wide(weight)()[classes] * counts
        link, total = links.gathered(own, classes, axis), float(shares.sum())

    def losses() -> Array:
        return np.where(counts, -np.take_along_axis(read(), classes, axis) * shares, 0)

    def gradient(g: Array) -> Array:
        share = np.zeros(own)
        np.put_along_axis(share, classes, np.where(counts, -g * shares, 0), axis)
        return share

    uses = [
        Use(logs, link, gradient, needs=[logs, target, weight]),
        Use(target, links.same_order(target._shape, shape)),
    ]
    if weight is not None:
        uses.append(Use(weight, link and links.indexed(weight._shape, classes)))
    return computed("NllLossBackward0", shape, losses, uses), total


def _of_class_numbers(
    logs: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0,
) -> Tensor:
    """`logs` are the logarithms of probabilities."""
    _check_target(logs, target, ignore_index)
    check_constant(weight)
    if not logs.is_floating_point():
        raise dtypes.no_kernel("nll_loss", logs.dtype)
    if weight is not None and weight.dtype is not logs.dtype:
        raise RuntimeError(f"The scores are {logs.dtype}, so weight must be, not {weight.dtype}.")
    weights = None if weight is None else _along_classes(weight, logs)
    axis = explain.class_axis(logs._shape)
    losses, total = _chosen(logs, target, weight, ignore_index)

    def reduced(losses: Tensor) -> Tensor:
        if reduction == "none":
            return losses.sum(axis)
        return losses.sum() / total if reduction == "mean" else losses.sum()

    result = reduced(losses)
    if smoothing > 0:
        # That much of the truth is spread evenly over all the classes.
        counts = target.long().ne(ignore_index).reshape(losses._shape)
        spread = (logs if weights is None else logs * weights).mean(axis, keepdim=True)
        return (1 - smoothing) * result + smoothing * reduced((-spread).where(counts, 0))
    if reduction == "none" and logs.ndim not in (1, 2, 4):
        return result.view(result._shape)
    return called(result, "NllLossBackward0" if logs.ndim < 3 else "NllLoss2DBackward0")


def _of_probabilities(
    logs: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    axis = explain.class_axis(logs._shape)
    if smoothing > 0:
        target = target * (1 - smoothing) + smoothing / logs._shape[axis]
    terms = logs * target if weight is None else logs * target * _along_classes(weight, logs)
    if reduction == "none":
        return -terms.sum(axis)
    if reduction == "sum":
        return -terms.sum()
    if not logs.numel():
        return -(terms.sum() * float("nan"))
    return called(-terms.sum() / prod(explain.target_shape(logs._shape)), "DivBackward1")


@operation(on=["functional"])
@composite
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Any = None,
    ignore_index: int = -100,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    return _of_class_numbers(input, target, weight, ignore_index, reduction)


@operation(on=["functional"])
@composite
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Any = None,
    ignore_index: int = -100,
    reduce: Any = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    if label_smoothing > 1:
        raise RuntimeError(f"label_smoothing is a share from 0 to 1, not {label_smoothing}.")
    has_probabilities = input._shape == target._shape
    if has_probabilities and not target.is_floating_point():
        error = RuntimeError(
            f"A target with the shape of the scores holds probabilities, so not {target.dtype}."
        )
        raise recorder.explained(error, *explain.misfit_target(input._shape, target._shape))
    if has_probabilities and ignore_index >= 0:
        raise RuntimeError("ignore_index is for class numbers, and this target has probabilities.")
    if has_probabilities and not input.ndim:
        raise IndexError("The scores need an axis of classes, and these have no axis.")
    logs = input.log_softmax(explain.class_axis(input._shape))
    if has_probabilities:
        return _of_probabilities(logs, target, weight, reduction, label_smoothing)
    return _of_class_numbers(logs, target, weight, ignore_index, reduction, label_smoothing)
