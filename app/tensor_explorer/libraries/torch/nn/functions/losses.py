"""The losses that compare two tensors element by element, or two vectors by their distance."""

from __future__ import annotations

from typing import Any

import numpy as np

from .....core import Layout
from .....errors import losses as explain
from .....traces import recorder
from .....traces.model import Note
from ....limits import NotSimulated
from ...families.pointwise import Kernel, result_type
from ...families.views import common_shape
from ...machinery import doubts, dtypes, strides
from ...machinery.composing import composite
from ...machinery.gradients import tracks
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.tensors import Tensor, called
from ...memory import views
from ...reducing.equations import by_labels
from .activations import logsigmoid
from .primitives import fused

_functional = operation(on=["functional"])
_also_in_torch = operation(on=["functional", "torch"])

# Where the binary cross-entropy stops, so that a prediction of 0 or 1 gives finite numbers.
_LOWEST_LOG, _LEAST_VARIANCE = -100, float(np.float32(1e-12))


def chosen_reduction(reduction: str, size_average: Any = None, reduce: Any = None) -> str:
    """The two flags are an older way to choose, and win if either is given."""
    if size_average is not None or reduce is not None:
        averages, reduces = (flag is None or flag for flag in (size_average, reduce))
        return "none" if not reduces else "mean" if averages else "sum"
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction is "mean", "sum" or "none", not {reduction!r}.')
    return reduction


def _reduced(losses: Tensor, reduction: str) -> Tensor:
    return losses if reduction == "none" else losses.mean() if reduction == "mean" else losses.sum()


def check_constant(*weights: Tensor | None) -> None:
    if tracks(weights):
        raise RuntimeError("This loss has no gradient for its weights. Pass them with detach().")


def _stretched(input: Tensor, target: Tensor) -> list[Tensor]:
    shape = common_shape(input, target)
    if input._shape == target._shape:
        return [input, target]
    return [views.expand(input, shape), views.expand(target, shape)]


def _of_difference(
    name: str, input: Tensor, target: Tensor, reduction: str, value: Any, slope: Any
) -> Tensor:
    """`value` and `slope` are functions of the input less the target."""
    operands, stretched = [input, target], _stretched(input, target)
    if not (common := result_type(*stretched)).is_floating_point:
        raise dtypes.no_kernel(name, common)
    gradients = [lambda g, x, y: g * slope(x - y), lambda g, x, y: -g * slope(x - y)]
    result = _reduced(Kernel(lambda x, y: value(x - y), gradients)(*stretched), reduction)
    called(result, f"{name.title().replace('_', '')}Backward0")
    labels = [range(-each.ndim, 0) for each in operands]
    return by_labels(result, range(-result.ndim, 0), operands, labels)


@operation(on=["functional"], doubts=[doubts.larger_storage])
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    return _of_difference("mse_loss", input, target, reduction, np.square, lambda d: 2 * d)


@_functional
@composite
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    input, target = _stretched(input, target)
    return _reduced((input - target).abs(), chosen_reduction(reduction, size_average, reduce))


def _rounded_off(
    name: str, input: Tensor, target: Tensor, reduction: str, width: float, steepness: float
) -> Tensor:
    """A parabola within `width` of zero, and straight lines beyond."""

    def value(d: Array) -> Any:
        return steepness * np.where(np.abs(d) < width, d * d / (2 * width), np.abs(d) - width / 2)

    def slope(d: Array) -> Any:
        return steepness * np.clip(d / width, -1, 1)

    return _of_difference(name, input, target, reduction, value, slope)


@operation(on=["functional"], doubts=[doubts.larger_storage])
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    if beta < 0:
        raise RuntimeError(f"beta is a width, so it cannot be {beta}.")
    if not beta:
        return l1_loss(input, target, reduction=reduction)
    return _rounded_off("smooth_l1_loss", input, target, reduction, beta, 1)


@operation(on=["functional"], doubts=[doubts.larger_storage, doubts.like_input])
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    reduction = chosen_reduction(reduction)
    if delta <= 0:
        raise RuntimeError(f"delta must be above 0, not {delta}.")
    if input.dtype is not target.dtype:
        raise NotSimulated(
            f"huber_loss of {input.dtype} and {target.dtype} is not simulated here, and PyTorch "
            "has no gradient for it. Give both the same type."
        )
    return _rounded_off("huber_loss", input, target, reduction, delta, delta)


def _check_pairs(input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    if input._shape != target._shape:
        error = ValueError(f"The input, {input._shape}, and the target, {target._shape}, differ.")
        raise recorder.explained(error, *explain.unequal_pairs(input._shape, target._shape))
    check_constant(*weights)
    for weight in weights:
        if weight is not None and common_shape(input, weight) != input._shape:
            raise RuntimeError(f"Weights of {weight._shape} do not stretch to {input._shape}.")
    if not target.is_floating_point():
        raise RuntimeError(
            f"The target holds probabilities, so it cannot be {target.dtype}, even if they are all "
            "0 or 1. Convert it with .float()."
        )


def _surprise(p: Array, truth: Array) -> Any:
    if not ((p >= 0) & (p <= 1)).all():
        error = RuntimeError("Each element of the input must lie between 0 and 1.")
        raise recorder.explained(error, *explain.not_probabilities())
    if not ((truth >= 0) & (truth <= 1)).all():
        raise RuntimeError("Each element of the target must lie between 0 and 1.")
    yes, no = np.maximum(np.log(p), _LOWEST_LOG), np.maximum(np.log1p(-p), _LOWEST_LOG)
    return (truth - 1) * no - truth * yes


_BINARY_CROSS_ENTROPY = Kernel(
    _surprise,
    [
        lambda g, x, y: g * (x - y) / np.maximum(x * (1 - x), _LEAST_VARIANCE),
        lambda g, x: -g * np.log(x / (1 - x)),
    ],
)


@operation(on=["functional"], doubts=[doubts.larger_storage])
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    _check_pairs(input, target, weight)
    if input.dtype is not target.dtype:
        raise RuntimeError(
            f"The input is {input.dtype} and the target {target.dtype}. Convert one of them, as in "
            "target.float()."
        )

    def body(p: Tensor, truth: Tensor, weight: Tensor | None) -> Tensor:
        losses = _BINARY_CROSS_ENTROPY(p, truth)
        return _reduced(losses if weight is None else losses * weight, reduction)

    layout = strides.like(input._layout) if reduction == "none" else Layout((), ())
    name = "BinaryCrossEntropyBackward0"
    return fused(name, body, input, target, weight, layout=lambda _: layout)


@operation(on=["functional"], doubts=[doubts.when_ambiguous])
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    if not input.is_floating_point() and input._shape == target._shape:
        raise dtypes.no_kernel("binary_cross_entropy_with_logits", input.dtype)
    _check_pairs(input, target, weight, pos_weight)

    def body(x: Tensor, truth: Tensor, weight: Tensor | None, boost: Tensor | None) -> Tensor:
        # log(1 - sigmoid(x)) is logsigmoid(x) - x, so one logarithm serves both outcomes.
        logs = logsigmoid(x) if boost is None else logsigmoid(x) * ((boost - 1) * truth + 1)
        losses = (1 - truth) * x - logs
        return _reduced(losses if weight is None else losses * weight, reduction)

    return fused(
        "BinaryCrossEntropyWithLogitsBackward0",
        body,
        *(input, target, weight, pos_weight),
        dtype=target.dtype,
        layout=lambda shape: strides.following(shape, [target._layout] if shape else []),
    )


# At 0 the slope is infinite, and PyTorch gives nan.
_X_LOG_X = Kernel(
    lambda x: np.where(x == 0, 0, x * np.log(x)), [lambda g, x: g * (np.log(x) + x / x)]
)


@_functional
@composite
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    per_example = reduction == "batchmean"
    how = chosen_reduction("sum" if per_example else reduction, size_average, reduce)
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"kl_div takes floats, not {input.dtype} and {target.dtype}.")
    if how == "mean" and input.ndim > 1:
        text = (
            'With reduction="mean", kl_div also divides by the number of classes. PyTorch warns '
            'about this: for the divergence itself, use "batchmean".'
        )
        recorder.remark(Note("trap", text))
    if log_target:
        result = _reduced(target.exp() * (target - input), how)
    else:
        result = _reduced(_X_LOG_X(target) - target * input, how)
    return result / len(input) if per_example and input.ndim else result


def _at_least_zero(input: Tensor) -> Tensor:
    return called(input.clamp(min=0), "ClampMinBackward0")


@_also_in_torch
@composite
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    shape, common = common_shape(x1, x2), result_type(x1, x2)
    if not common.is_floating_point or eps < 0:
        raise RuntimeError("cosine_similarity takes floats, and an eps that is not negative.")
    # The gradient does not see the lower limit.
    limited = Kernel(lambda x: np.maximum(x, eps), [lambda g: g])
    vectors = [each.to(common).expand(shape) for each in (x1, x2)]
    first, second = (each / limited(each.norm(2, dim, True)) for each in vectors)
    return (first * second).sum(dim)


@_also_in_torch
@composite
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    return called((x1 - x2 + eps).norm(p, -1, keepdim), "NormBackward1")


def _check_same_order(*tensors: Tensor) -> None:
    if len({each.ndim for each in tensors}) > 1:
        shapes = ", ".join(str(each._shape) for each in tensors)
        raise RuntimeError(f"These tensors need the same number of axes, but are {shapes}.")


@_functional
@composite
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0.0,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    _check_same_order(input1, input2, target)
    return _reduced(_at_least_zero(-target * (input1 - input2) + margin), reduction)


@_functional
@composite
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    if margin <= 0:
        raise ValueError(f"The margin must be above 0, not {margin}.")
    _check_same_order(anchor, positive, negative)
    near, far = (pairwise_distance(anchor, each, p, eps) for each in (positive, negative))
    if swap:
        far = far.minimum(pairwise_distance(positive, negative, p, eps))
    return _reduced(_at_least_zero(margin + near - far), reduction)


@_functional
@composite
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0.0,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
) -> Tensor:
    reduction = chosen_reduction(reduction, size_average, reduce)
    if target.ndim > 1 or {input1.ndim, input2.ndim} != {target.ndim + 1}:
        raise RuntimeError(
            "This loss takes two batches of vectors and a 1 or a -1 for each pair, not "
            f"{input1._shape}, {input2._shape} and {target._shape}."
        )
    first, second = ((each * each).sum(-1) + 1e-12 for each in (input1, input2))
    cosine = (input1 * input2).sum(-1) / (first * second).sqrt()
    alike, unlike = 1 - cosine, _at_least_zero(cosine - margin)
    return _reduced(alike.where(target.eq(1), 0) + unlike.where(target.eq(-1), 0), reduction)
