"""Batch, instance, group and layer norm differ only in the axes that share their statistics."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from .....core import Layout, Shape
from .....errors import layers
from .....traces import links, recorder
from .....traces.links.windows import within_groups
from ....limits import NotSimulated
from ...families.writes import store
from ...machinery import doubts, dtypes, modes, strides
from ...machinery.budget import NotHeld
from ...machinery.composing import composite
from ...machinery.gradients import keeping, tracks
from ...machinery.graph import Array
from ...machinery.operations import operation
from ...machinery.precision import check_terms
from ...machinery.tensors import Tensor, wrap
from ...machinery.types import Dims, Ints
from ...memory.reshaping import viewed
from .primitives import Use, check_same_dtype, computed, like_image, wide, wrong_channels


@dataclass(frozen=True)
class _Norm:
    """Seen as `grouped`, the input is standardised over `axes`. Parameters lie along `features`."""

    name: str
    grouped: Shape
    axes: Ints
    features: Ints
    eps: float

    def moments(self, values: Array) -> tuple[Array, Array]:
        values, count = values.reshape(self.grouped), prod(self.grouped[a] for a in self.axes)
        mean = values.sum(self.axes, keepdims=True) / count
        return mean, np.square(values - mean).sum(self.axes, keepdims=True) / count

    def __call__(
        self,
        input: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        layout: Layout,
        link: links.Link | None = None,
        running: tuple[Tensor | None, Tensor | None] = (None, None),
        is_frozen: bool = False,
    ) -> Tensor:
        """If it `is_frozen`, the `running` mean and variance stand in for the input's own."""
        shape, everywhere = input._shape, range(input.ndim)
        along = tuple(size if axis in self.features else 1 for axis, size in enumerate(shape))
        others = tuple(axis for axis in everywhere if axis not in self.features)
        x, scale = wide(input), np.float64 if weight is None else wide(weight)
        fixed = [wide(each) for each in running if each is not None and is_frozen]
        has_weight, dtype = weight is not None, input.dtype

        def standardised() -> tuple[Array, Array]:
            modes.run.budget.charge(4 * prod(shape))
            values = x().reshape(self.grouped)
            mean, variance = [read().reshape(along) for read in fixed] or self.moments(values)
            spread = np.sqrt(variance + self.eps)
            return (values - mean) / spread, spread

        def scaled(values: Array) -> Array:
            return values * np.reshape(scale(), along) if has_weight else values

        def compute() -> Array:
            result = scaled(standardised()[0].reshape(shape))
            return result if bias is None else result + wide(bias)().reshape(along)

        def by_input(g: Array) -> Array:
            (z, spread), g = standardised(), scaled(g).reshape(self.grouped)
            if g.size and not is_frozen:  # Each element also moves the mean and the variance.
                g = (
                    g
                    - g.mean(self.axes, keepdims=True)
                    - z * (g * z).mean(self.axes, keepdims=True)
                )
            return np.reshape(g / spread, shape)

        def per_feature(parameter: Tensor, share: Callable[[Array], Array] | None) -> Use:
            own = parameter._shape
            link = links.by_labels(own, self.features, shape, everywhere)

            def total(g: Array) -> Any:
                assert share is not None
                if self.name == "Layer":
                    check_terms(prod(shape[axis] for axis in others), dtype)
                return share(g).sum(others).reshape(own)

            return Use(parameter, link, share and total, (), kept)

        kept = [input, weight, bias if self.name == "Layer" else None]
        shared = [-1 - axis if axis in self.axes and not is_frozen else axis for axis in everywhere]
        uses = [
            Use(
                input, link or links.by_labels(shape, everywhere, shape, shared), by_input, (), kept
            )
        ]
        uses += [per_feature(each, None) for each in running if each is not None and is_frozen]
        if weight is not None:
            uses.append(per_feature(weight, lambda g: g * standardised()[0].reshape(shape)))
        if bias is not None:
            uses.append(per_feature(bias, np.positive))
        result = computed(f"Native{self.name}NormBackward0", layout, compute, uses)
        return keeping(result, *(each for each in running if each is not None), rereads=True)


def _check_dtypes(name: str, input: Tensor, *parameters: Tensor | None) -> None:
    given = [each for each in parameters if each is not None]
    if input.dtype.is_complex:
        raise NotSimulated(f"{name} of complex numbers is not simulated here.")
    is_alike = all(each.dtype is input.dtype for each in given)
    if not input.is_floating_point() and (name == "batch_norm" or is_alike):
        if name == "batch_norm" and not (input.numel() and input.is_contiguous()):
            raise NotSimulated(f"This {name} is simulated only for floats. Convert with .float().")
        notes = [] if is_alike else layers.failed_dtype(input.dtype.name, given[0].dtype.name)
        raise recorder.explained(dtypes.no_kernel(name, input.dtype), *notes)
    # Half precision may have parameters in single precision.
    is_mixed = input.is_floating_point() and input.itemsize == 2
    if not (input.is_meta or (is_mixed and all(each.dtype is dtypes.FLOAT32 for each in given))):
        check_same_dtype(name, input, *given)


def _check_channels(name: str, input: Tensor, setting: str, *parameters: Tensor | None) -> None:
    if input._shape == (0,) or input._shape[1:2] == (0,):
        raise NotSimulated(f"{name} without any channel is not simulated here.")
    if input.ndim < 2:
        error = RuntimeError if name == "group_norm" else IndexError
        raise error(f"{name} takes a batch axis and a channel axis, not shape {input._shape}.")
    for each in parameters:
        if each is not None and each.numel() != input._shape[1]:
            raise wrong_channels(input, input.ndim - 2, each.numel(), setting)
        if each is not None and each.ndim != 1:
            raise NotSimulated(f"{name} is simulated only with parameters that have one axis.")
    _check_dtypes(name.replace("instance", "batch"), input, *parameters)


def _by_channel(
    input: Tensor,
    running: tuple[Tensor | None, Tensor | None],
    weight: Tensor | None,
    bias: Tensor | None,
    axes: Ints,
    training: bool,
    momentum: float,
    eps: float,
    layout: Layout,
) -> Tensor:
    known = [each for each in running if each is not None]
    if len(known) < 2 and not training:
        raise RuntimeError("Outside training, this needs a running mean and a running variance.")
    if len(known) == 1:
        raise ValueError("Give both a running mean and a running variance, or neither.")
    if tracks(known):
        raise RuntimeError("Running statistics are not learnt, so they cannot require gradients.")
    if not input.numel() and tracks([input, weight, bias]):
        raise NotSimulated("The gradient of a norm over an empty batch is not simulated here.")
    norm = _Norm("Batch", input._shape, axes, (1,), eps)
    result = norm(input, weight, bias, layout, running=running, is_frozen=not training)
    count = prod(input._shape[axis] for axis in axes)
    for place, statistic in enumerate(known if training and input.numel() else ()):

        def moved(place: int = place, statistic: Tensor = statistic) -> Any:
            if not result._has_values:
                raise NotHeld
            seen = norm.moments(wide(input)())[place].mean(0).reshape(-1)
            unbiased = seen * (count / (count - 1)) if place else seen
            return (1 - momentum) * wide(statistic)() + momentum * unbiased

        store(_uncounted(statistic), moved)
    return result


def _uncounted(statistic: Tensor) -> Tensor:
    """A write through this spoils no gradient. Otherwise a second batch would spoil the first's."""
    return wrap(statistic._core, statistic.dtype)


@operation(on=["functional"], doubts=[doubts.when_empty])
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    shape = input._shape
    if training and shape and shape[0] * prod(shape[2:]) == 1:
        error = ValueError(
            f"Training needs more than one value a channel, but the shape is {shape}."
        )
        raise recorder.explained(error, *layers.failed_single_value(shape))
    if eps < 0 or (training and not eps):
        raise ValueError(f"eps keeps a division away from zero, so it cannot be {eps}.")
    _check_channels("batch_norm", input, "num_features", running_mean, running_var, weight, bias)
    axes, layout = (0, *range(2, input.ndim)), like_image(input, shape)
    running = (running_mean, running_var)
    return _by_channel(input, running, weight, bias, axes, training, momentum, eps, layout)


@operation(on=["functional"])
@composite
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    shape = input._shape
    if use_input_stats and prod(shape[2:]) == 1:
        raise ValueError(
            f"Each channel of a sample needs several values, but the shape is {shape}."
        )
    _check_channels("instance_norm", input, "num_features", running_mean, running_var, weight, bias)
    # PyTorch works on copies of these, so later writes to them spoil nothing.
    weight, bias = (None if each is None else each.clone() for each in (weight, bias))
    is_updated = use_input_stats and not tracks([running_mean, running_var])
    mean, variance = (
        None if each is None else _uncounted(each) if is_updated else each.clone()
        for each in (running_mean, running_var)
    )
    settings = (
        tuple(range(2, len(shape))),
        use_input_stats,
        momentum,
        eps,
        Layout.contiguous(shape),
    )
    return viewed(_by_channel(input.contiguous(), (mean, variance), weight, bias, *settings), shape)


@operation(on=["functional"])
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    shape = input._shape
    if (
        input.ndim > 1
        and shape[0] * shape[1] // num_groups * num_groups * prod(shape[2:]) == num_groups
    ):
        raise ValueError(f"A lone sample of {shape} has only one value in each of its groups.")
    _check_channels("group_norm", input, "num_channels", weight, bias)
    if num_groups < 0 or shape[1] % num_groups:
        raise RuntimeError(f"{shape[1]} channels cannot be split into {num_groups} equal groups.")
    channels, memory_format = shape[1] // num_groups, strides.suggested_format(input._layout)
    norm = _Norm("Group", (shape[0], num_groups, channels * prod(shape[2:])), (2,), (1,), eps)

    def normalise(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
        packed = input.contiguous(memory_format=memory_format)
        return norm(packed, weight, bias, like_image(input, shape), within_groups(shape, channels))

    is_packed = input.is_contiguous(memory_format=memory_format)
    return (normalise if is_packed else composite(normalise))(input, weight, bias)


def _last_axes(input: Tensor, sizes: Ints, *parameters: Tensor | None) -> Ints:
    if not sizes:
        raise RuntimeError("normalized_shape needs at least one axis.")
    for each in parameters:
        if each is not None and each._shape != sizes:
            raise RuntimeError(
                f"The parameters need the normalised shape, {sizes}, not {each._shape}."
            )
    if input._shape[-len(sizes) :] != sizes:
        error = RuntimeError(f"The input, of shape {input._shape}, does not end in {sizes}.")
        raise recorder.explained(error, *layers.failed_layer_norm(input._shape, sizes))
    return tuple(range(input.ndim - len(sizes), input.ndim))


@operation(on=["torch", "functional"])
def layer_norm(
    input: Tensor,
    normalized_shape: Ints,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    axes, shape = _last_axes(input, normalized_shape, weight, bias), input._shape
    _check_dtypes("layer_norm", input, weight, bias)
    return _Norm("Layer", shape, axes, axes, eps)(input, weight, bias, Layout.contiguous(shape))


@operation(on=["torch", "functional"])
@composite
def rms_norm(
    input: Tensor, normalized_shape: Ints, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    if input.ndim < len(normalized_shape) and (weight is None or weight._shape == normalized_shape):
        raise ValueError(f"Shape {input._shape} has too few axes to end in {normalized_shape}.")
    axes = _last_axes(input, normalized_shape, weight)
    _check_dtypes("rms_norm", input)
    x = input.float() if input.itemsize < 4 else input
    eps = float(np.finfo(x.dtype.numpy).eps) if eps is None else eps
    result = x * (x.pow(2).mean(axes, keepdim=True) + eps).rsqrt()
    result = result if weight is None else result * weight
    if strides.suggested_format(input._layout) is strides.CONTIGUOUS:
        result = result.contiguous()
    return result.to(input.dtype)


@operation(on=["functional"], numpy_keywords=False)
def normalize(input: Tensor, p: Any = 2.0, dim: Dims | None = (1,), eps: float = 1e-12) -> Tensor:
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps).expand_as(input)
