"""`F.nll_loss` and `F.cross_entropy`. The classes lie on axis 1, after the batch."""

from __future__ import annotations

from math import prod

import numpy as np

from .....errors import losses as explain
from .....traces import links, recorder
from ...families import Input, primitive
from ...machinery import check_held, dtypes
from ...machinery.dtypes import INT64, UINT8
from ...machinery.types import Array, Tensor
from .helpers import wide_reader
from .losses import check_constant, loss_operation


def _check_target(input: Tensor, target: Tensor, ignore_index: int) -> None:
    scores, given = input._shape, target._shape
    if not scores or (given != explain.target_shape(scores) and (scores[1:] or given != (1,))):
        # PyTorch counts the examples first, and has another class for that error.
        counts_differ = given[:1] != scores[:1] if scores[1:] else len(given) < 2
        error: Exception = (ValueError if counts_differ else RuntimeError)(
            f"A target of shape {given} does not fit scores of shape {scores}."
        )
        raise recorder.attach_notes(error, *explain.misfit_target(scores, given))
    if target.dtype is not INT64 and (target.dtype is not UINT8 or input.ndim > 2):
        error = RuntimeError(f"The target must hold class numbers as int64, not {target.dtype}.")
        raise recorder.attach_notes(error, *explain.target_type(target.is_floating_point()))
    if target._has_values:
        labels, count = target._array(), scores[explain.class_axis(scores)]
        if (outside := labels[((labels < 0) | (labels >= count)) & (labels != ignore_index)]).size:
            error = IndexError(f"Class {outside[0]} is out of range: use 0 to {count - 1}.")
            raise recorder.attach_notes(error, *explain.class_out_of_range(scores, int(outside[0])))


def _along_classes(weight: Tensor, input: Tensor) -> Tensor:
    """View the weights of the classes so that they broadcast against the scores."""
    axis = explain.class_axis(input._shape)
    if weight._shape != (count := input._shape[axis],):
        raise RuntimeError(
            f"weight needs one number for each of the {count} classes, not shape {weight._shape}."
        )
    return weight.view(count, *[1] * (input.ndim - axis - 1))


def _pick_losses(
    logs: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> tuple[Tensor, float]:
    """Each target's loss, with the class axis kept at size 1, and the targets' total weight."""
    own, axis = logs._shape, explain.class_axis(logs._shape)
    shape, link, total = (*own[:axis], 1, *own[axis + 1 :]), None, 1.0
    if target._has_values and (weight is None or weight._has_values):
        labels = target._array().astype(np.int64).reshape(shape)
        counts = labels != ignore_index
        classes = (labels * counts).astype(np.intp)
        shares = counts if weight is None else wide_reader(weight)()[classes] * counts
        link, total = links.gathered(own, classes, axis), float(shares.sum())

    def losses() -> Array:
        check_held(logs, target, weight)
        return np.where(counts, -np.take_along_axis(logs._array(), classes, axis) * shares, 0)

    def gradient(g: Array) -> Array:
        share = np.zeros(own)
        np.put_along_axis(share, classes, np.where(counts, -g * shares, 0), axis)
        return share

    inputs = [Input(logs, link, gradient, [logs, target, weight])]
    inputs.append(Input(target, links.same_order(target._shape, shape)))
    if weight is not None:
        inputs.append(Input(weight, link and links.indexed(weight._shape, classes)))
    return primitive(shape, logs.dtype, losses, *inputs), total


def _class_number_loss(
    logs: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0,
) -> Tensor:
    """The loss of the log-probabilities `logs`, for a target that holds class numbers."""
    _check_target(logs, target, ignore_index)
    check_constant(weight)
    if not logs.is_floating_point():
        raise dtypes.no_kernel("nll_loss", logs.dtype)
    if weight is not None and weight.dtype is not logs.dtype:
        raise RuntimeError(f"The scores are {logs.dtype}, so weight must be, not {weight.dtype}.")
    weights = None if weight is None else _along_classes(weight, logs)
    axis = explain.class_axis(logs._shape)
    losses, total = _pick_losses(logs, target, weight, ignore_index)

    def reduced(losses: Tensor) -> Tensor:
        if reduction == "none":
            return losses.sum(axis)
        return losses.sum() / total if reduction == "mean" else losses.sum()

    result = reduced(losses)
    if smoothing > 0:
        # That share of each target is spread evenly over all the classes.
        counts = target.long().ne(ignore_index).reshape(losses._shape)
        spread = (logs if weights is None else logs * weights).mean(axis, keepdim=True)
        return (1 - smoothing) * result + smoothing * reduced((-spread).where(counts, 0))
    is_reshaped = reduction == "none" and logs.ndim not in (1, 2, 4)  # As PyTorch does it.
    return result.view(result._shape) if is_reshaped else result


def _probability_loss(
    scores: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    """The cross-entropy for a target that holds a probability for each class."""
    logs = scores.log_softmax(axis := explain.class_axis(scores._shape))
    if smoothing > 0:
        target = target * (1 - smoothing) + smoothing / logs._shape[axis]
    terms = logs * target if weight is None else logs * target * _along_classes(weight, logs)
    if reduction == "none":
        return -terms.sum(axis)
    if reduction == "sum":
        return -terms.sum()
    if not logs.numel():
        return -(terms.sum() * float("nan"))
    return -terms.sum() / prod(explain.target_shape(logs._shape))


@loss_operation()
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    return _class_number_loss(input, target, weight, ignore_index, reduction)


@loss_operation()
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    if label_smoothing > 1:
        raise RuntimeError(f"label_smoothing is a share from 0 to 1, not {label_smoothing}.")
    if input._shape != target._shape:
        logs = input.log_softmax(explain.class_axis(input._shape))
        return _class_number_loss(logs, target, weight, ignore_index, reduction, label_smoothing)
    if not target.is_floating_point():
        error = RuntimeError(
            f"A target with the shape of the scores holds probabilities, so not {target.dtype}."
        )
        raise recorder.attach_notes(error, *explain.misfit_target(input._shape, target._shape))
    if ignore_index >= 0:
        raise RuntimeError("ignore_index is for class numbers, and this target has probabilities.")
    if not input.ndim:
        raise IndexError("The scores need an axis of classes, and these have no axis.")
    return _probability_loss(input, target, weight, reduction, label_smoothing)
