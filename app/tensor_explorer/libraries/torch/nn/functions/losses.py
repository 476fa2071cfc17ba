"""The losses that compare two tensors element by element, or two vectors by their distance."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from .....errors import losses as explain
from .....traces import recorder
from ...families import Kernel, common_shape, fuse, result_type
from ...linear_algebra.einsum_equations import link_by_labels
from ...machinery import (
    NotSimulated,
    current_operation,
    dtypes,
    needs_gradient,
    operation,
    strides,
    unspecified,
)
from ...machinery.types import Array, Formula, Layout, Shape, Tensor
from ...pointwise.declaring import ArrayFunction
from .activations import logsigmoid
from .helpers import functional, functional_and_torch

_Loss = Callable[..., Tensor]
# The limits that keep the binary cross-entropy finite for a prediction of 0 or 1.
_LOWEST_LOG, _LEAST_VARIANCE = -100, float(np.float32(1e-12))


def resolve_reduction(reduction: str, size_average: Any = None, reduce: Any = None) -> str:
    """Check `reduction`. PyTorch's two older flags override it, if either is given."""
    if size_average is not None or reduce is not None:
        averages, reduces = (flag is None or flag for flag in (size_average, reduce))
        return "none" if not reduces else "mean" if averages else "sum"
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction is "mean", "sum" or "none", not {reduction!r}.')
    return reduction


def loss_operation(*marking_rules: unspecified.Rule) -> Callable[[_Loss], _Loss]:
    """Declare a loss, adding the flags `size_average` and `reduce` where PyTorch has them."""

    def declare(function: _Loss) -> _Loss:
        own = inspect.signature(function).parameters
        parameters, flag = [*own.values()], own["reduction"].replace(default=None, annotation="Any")
        place = [*own].index("reduction")
        parameters.insert(place, flag.replace(name="reduce"))
        parameters.insert(place - ("ignore_index" in own), flag.replace(name="size_average"))
        signature = inspect.Signature(parameters)

        @wraps(function)
        def loss(*args: Any, **kwargs: Any) -> Tensor:
            given = dict(zip(signature.parameters, args, strict=False)) | kwargs
            flags = given.pop("size_average", None), given.pop("reduce", None)
            given["reduction"] = resolve_reduction(given.get("reduction", "mean"), *flags)
            return function(**given)

        vars(loss)["__signature__"] = signature
        return operation(on=["functional"], unspecified=marking_rules)(loss)

    return declare


def _reduce(losses: Tensor, reduction: str, weight: Tensor | None = None) -> Tensor:
    losses = losses if weight is None else losses * weight
    return losses if reduction == "none" else losses.mean() if reduction == "mean" else losses.sum()


def check_constant(*weights: Tensor | None) -> None:
    if needs_gradient(weights):
        raise RuntimeError("This loss has no gradient for its weights. Pass them with detach().")


def _broadcast(input: Tensor, target: Tensor) -> list[Tensor]:
    shape = common_shape(input, target)
    return [x if input._shape == target._shape else x.expand(shape) for x in (input, target)]


def _difference_loss(
    input: Tensor, target: Tensor, reduction: str, value: ArrayFunction, slope: ArrayFunction
) -> Tensor:
    """A loss whose `value` and `slope` are functions of `input - target`."""
    operands, stretched = [input, target], _broadcast(input, target)
    if not (common := result_type(*stretched)).is_floating_point:
        raise dtypes.no_kernel(current_operation(), common)
    gradients = [lambda g, x, y: g * slope(x - y), lambda g, x, y: -g * slope(x - y)]
    result = _reduce(Kernel(lambda x, y: value(x - y), gradients)(*stretched), reduction)
    labels = [range(-each.ndim, 0) for each in operands]
    return link_by_labels(result, range(-result.ndim, 0), operands, labels)


@loss_operation(unspecified.larger_storage)
def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    return _difference_loss(input, target, reduction, np.square, lambda d: 2 * d)


@loss_operation()
def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    input, target = _broadcast(input, target)
    return _reduce((input - target).abs(), reduction)


def _huber(input: Tensor, target: Tensor, reduction: str, width: float, scale: float) -> Tensor:
    """A loss that is a parabola within `width` of zero, and has the slope `scale` beyond."""

    def value(d: Array) -> Any:
        return scale * np.where(np.abs(d) < width, d * d / (2 * width), np.abs(d) - width / 2)

    def slope(d: Array) -> Any:
        return scale * np.clip(d / width, -1, 1)

    return _difference_loss(input, target, reduction, value, slope)


@loss_operation(unspecified.larger_storage)
def smooth_l1_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    if beta < 0:
        raise RuntimeError(f"beta is a width, so it cannot be {beta}.")
    if not beta:
        return l1_loss(input, target, reduction=reduction)
    return _huber(input, target, reduction, beta, 1)


@operation(on=["functional"], unspecified=[unspecified.larger_storage, unspecified.like_input])
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    reduction = resolve_reduction(reduction)
    if delta <= 0:
        raise RuntimeError(f"delta must be above 0, not {delta}.")
    if input.dtype is not target.dtype:
        raise NotSimulated(
            f"huber_loss of {input.dtype} and {target.dtype} is not simulated here, and PyTorch "
            "has no gradient for it. Give both the same type."
        )
    return _huber(input, target, reduction, delta, delta)


def _check_binary_operands(input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    if input._shape != target._shape:
        error = ValueError(f"The input, {input._shape}, and the target, {target._shape}, differ.")
        raise recorder.attach_notes(error, *explain.unequal_pairs(input._shape, target._shape))
    check_constant(*weights)
    for weight in weights:
        if weight is not None and common_shape(input, weight) != input._shape:
            raise RuntimeError(f"Weights of {weight._shape} do not stretch to {input._shape}.")
    if not target.is_floating_point():
        raise RuntimeError(
            f"The target holds probabilities, so it cannot be {target.dtype}, even if they are all "
            "0 or 1. Convert it with .float()."
        )


def _binary_log_loss(p: Array, truth: Array) -> Any:
    if not ((p >= 0) & (p <= 1)).all():
        error = RuntimeError("Each element of the input must lie between 0 and 1.")
        raise recorder.attach_notes(error, *explain.not_probabilities())
    if not ((truth >= 0) & (truth <= 1)).all():
        raise RuntimeError("Each element of the target must lie between 0 and 1.")
    yes, no = np.maximum(np.log(p), _LOWEST_LOG), np.maximum(np.log1p(-p), _LOWEST_LOG)
    return (truth - 1) * no - truth * yes


@loss_operation(unspecified.larger_storage)
def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    _check_binary_operands(input, target, weight)
    if input.dtype is not target.dtype:
        raise RuntimeError(
            f"The input is {input.dtype} and the target {target.dtype}. Convert one of them, as in "
            "target.float()."
        )
    gradients: list[Formula] = [
        lambda g, x, y: g * (x - y) / np.maximum(x * (1 - x), _LEAST_VARIANCE),
        lambda g, x: -g * np.log(x / (1 - x)),
    ]

    def body(p: Tensor, truth: Tensor, weight: Tensor | None) -> Tensor:
        return _reduce(Kernel(_binary_log_loss, gradients)(p, truth), reduction, weight)

    layout = strides.copy_layout(input._layout) if reduction == "none" else Layout((), ())
    return fuse(body, input, target, weight, layout=lambda _: layout)


@loss_operation(unspecified.when_ambiguous)
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    if not input.is_floating_point() and input._shape == target._shape:
        raise dtypes.no_kernel(current_operation(), input.dtype)
    _check_binary_operands(input, target, weight, pos_weight)

    def body(x: Tensor, truth: Tensor, weight: Tensor | None, boost: Tensor | None) -> Tensor:
        # log(1 - sigmoid(x)) is logsigmoid(x) - x, so one logarithm serves both outcomes.
        logs = logsigmoid(x) if boost is None else logsigmoid(x) * ((boost - 1) * truth + 1)
        return _reduce((1 - truth) * x - logs, reduction, weight)

    def layout(shape: Shape) -> Layout:
        return strides.pointwise_layout(shape, [target._layout] if shape else [])

    return fuse(body, input, target, weight, pos_weight, dtype=target.dtype, layout=layout)


# At 0 the slope is infinite, and PyTorch gives nan.
_X_LOG_X = Kernel(
    lambda x: np.where(x == 0, 0, x * np.log(x)), [lambda g, x: g * (np.log(x) + x / x)]
)


@functional
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: Any = None,
    reduce: Any = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    per_example = reduction == "batchmean"
    reduction = resolve_reduction("sum" if per_example else reduction, size_average, reduce)
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"kl_div takes floats, not {input.dtype} and {target.dtype}.")
    losses = target.exp() * (target - input) if log_target else _X_LOG_X(target) - target * input
    result = _reduce(losses, reduction)
    return result / len(input) if per_example and input.ndim else result


@functional_and_torch
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    shape, common = common_shape(x1, x2), result_type(x1, x2)
    if not common.is_floating_point or eps < 0:
        raise RuntimeError("cosine_similarity takes floats, and an eps that is not negative.")
    at_least_eps = Kernel(lambda x: np.maximum(x, eps), [lambda g: g])  # The gradient ignores it.
    vectors = [each.to(common).expand(shape) for each in (x1, x2)]
    first, second = (each / at_least_eps(each.norm(2, dim, True)) for each in vectors)
    return (first * second).sum(dim)


@functional_and_torch
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    return (x1 - x2 + eps).norm(p, -1, keepdim)


def _check_same_ndim(*tensors: Tensor) -> None:
    if len({each.ndim for each in tensors}) > 1:
        shapes = ", ".join(str(each._shape) for each in tensors)
        raise RuntimeError(f"These tensors need the same number of axes, but are {shapes}.")


@loss_operation()
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    _check_same_ndim(input1, input2, target)
    return _reduce((-target * (input1 - input2) + margin).clamp_min(0), reduction)


@loss_operation()
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    if margin <= 0:
        raise ValueError(f"The margin must be above 0, not {margin}.")
    _check_same_ndim(anchor, positive, negative)
    near, far = (pairwise_distance(anchor, each, p, eps) for each in (positive, negative))
    if swap:
        far = far.minimum(pairwise_distance(positive, negative, p, eps))
    return _reduce((margin + near - far).clamp_min(0), reduction)


@loss_operation()
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    if target.ndim > 1 or {input1.ndim, input2.ndim} != {target.ndim + 1}:
        raise RuntimeError(
            "This loss takes two batches of vectors and a 1 or a -1 for each pair, not "
            f"{input1._shape}, {input2._shape} and {target._shape}."
        )
    first, second = ((each * each).sum(-1) + 1e-12 for each in (input1, input2))
    cosine = (input1 * input2).sum(-1) / (first * second).sqrt()
    alike, unlike = 1 - cosine, (cosine - margin).clamp_min(0)
    return _reduce(alike.where(target.eq(1), 0) + unlike.where(target.eq(-1), 0), reduction)
