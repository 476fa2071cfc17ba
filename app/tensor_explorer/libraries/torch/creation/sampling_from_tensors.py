"""`normal`, `bernoulli`, `poisson` and `multinomial`, which take their parameters from tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ....traces import links
from .. import families
from ..families import Input, overlaps
from ..families.pointwise import values_of
from ..families.views import check_writable, common_shape
from ..families.writes import store
from ..machinery import NotSimulated, dtypes, operation, strides
from ..machinery.allocating import on_meta
from ..machinery.budget import NotHeld
from ..machinery.dtypes import FLOAT64, INT64
from ..machinery.types import Array, Form, Ints, Layout, Tensor, TensorOrNumber
from . import distributions, rejection
from .distributions import Draw, Values, working_type
from .factories import Options, factory
from .generators import Generator, generator_or_default, mark_diverged, stream_of
from .sampling import (
    check_deviation,
    check_samples_floats,
    create_random,
    fill_random,
    reserve_values,
)

_MOST_POISSON = 20_000
"""The most Poisson values to draw as PyTorch does: one at a time, which takes about a second."""


def _elementwise_samples(tensors: list[Tensor], layout: Layout, values: Values) -> Tensor:
    """A result with one sample for each element of the parameters, in the first one's dtype."""
    inputs = [Input(x, links.elementwise(x._shape, layout.shape), np.zeros_like) for x in tensors]
    return families.primitive(layout, tensors[0].dtype, values, *inputs)


_NORMAL_FORMS: list[Form] = [
    lambda mean, std=1, *, generator=None: True,
    lambda mean, std, size, **options: size is not None,
]


@factory("normal", is_random=True, forms=_NORMAL_FORMS)
def normal(
    options: Options, mean: TensorOrNumber, std: TensorOrNumber = 1, size: Ints | None = None
) -> Tensor:
    tensors = [each for each in (mean, std) if isinstance(each, Tensor)]
    if size is not None and not any(each.ndim for each in tensors):
        check_deviation(float(std))
        dtype = options.dtype or dtypes.default()
        check_samples_floats("normal", dtype)
        return create_random(options, size, dtype, distributions.normal(float(mean), float(std)))
    if size is not None or not tensors or options.dtype or options.device or options.requires_grad:
        raise TypeError("normal() takes two numbers and a size, or else a tensor for mean or std.")
    if not isinstance(std, Tensor):
        check_deviation(std)
    layout, dtype = Layout.contiguous(common_shape(*tensors)), tensors[0].dtype
    check_samples_floats("normal", dtype)
    if isinstance(std, Tensor) and std._has_values and std.numel():
        with suppress(NotHeld):
            check_deviation(std._array().min())
    draw = distributions.normal(0, 1 if isinstance(std, Tensor) else std)
    noise = reserve_values(draw, layout, dtype, on_meta(*tensors), options.generator)

    def values() -> Any:
        is_tensor = isinstance(mean, Tensor)
        means = values_of(mean, FLOAT64) if is_tensor else dtypes.widen(mean, dtype)
        scales = values_of(std, FLOAT64) if isinstance(std, Tensor) else 1
        return dtypes.widen(dtypes.widen(noise(), dtype) * scales, dtype) + means

    return _elementwise_samples(tensors, layout, values)


def _bernoulli_draw(probabilities: Tensor) -> Draw:
    def checked() -> Array:
        _check_probabilities(values := probabilities._array())
        return values

    if probabilities.numel():
        check_samples_floats("bernoulli", probabilities.dtype)
    return distributions.bernoulli(checked, working_type(probabilities.dtype))


def _check_probabilities(probabilities: Any) -> None:
    if not np.all((probabilities >= 0) & (probabilities <= 1)):
        raise RuntimeError("A probability must be between 0 and 1.")


@operation(forms=[lambda input, p=..., *, generator=None: p is not None])
def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None
) -> Tensor:
    if p is not None:
        raise NotSimulated("bernoulli with p is simulated in place, as x.bernoulli_(p).")
    layout = Layout.contiguous(input._shape)
    values = reserve_values(_bernoulli_draw(input), layout, input.dtype, input.is_meta, generator)
    return _elementwise_samples([input], layout, values)


@operation(on=["method"])
def bernoulli_(
    input: Tensor, p: TensorOrNumber = 0.5, *, generator: Generator | None = None
) -> Tensor:
    if not isinstance(p, Tensor):
        _check_probabilities(p)
        return fill_random(input, distributions.bernoulli(lambda: p), generator)
    check_writable(input, p)
    overlaps.check_not_expanded(input)
    draw = _bernoulli_draw(p.expand(input._shape))
    store(input, reserve_values(draw, input._layout, input.dtype, input.is_meta, generator))
    source = Input(p, links.elementwise(p._shape, input._shape), np.zeros_like)
    return families.write(input, source)


@operation(on=["torch"])
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    def values() -> Any:
        rates = values_of(input, FLOAT64)
        if not (rates >= 0).all():
            raise RuntimeError("The rate of a Poisson distribution cannot be negative.")
        if rates.max() > 1e9:
            raise NotSimulated("poisson is simulated for rates up to 1e9.")
        stream = stream_of(generator)
        if rates.size <= _MOST_POISSON:
            counts = [rejection.poisson(stream, rate) for rate in rates.ravel().tolist()]
            return np.reshape(counts, rates.shape)
        if generator_or_default(generator)._is_seeded:
            raise NotSimulated(f"With a seed, poisson is simulated for {_MOST_POISSON:,} values.")
        return np.random.default_rng(stream.integers(1)()).poisson(rates)

    check_samples_floats("poisson", input.dtype)
    result = _elementwise_samples([input], Layout.contiguous(input._shape), values)
    if not (result._has_values or result.is_meta):
        mark_diverged(generator, "poisson")
    return result


def _check_weights(weights: Array) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any(-1).all():
        raise RuntimeError(
            "The weights must be finite, not negative, and not all 0 in any row. If they are "
            "logits, apply softmax first."
        )


def _without_replacement(
    generator: Generator, weights: Tensor, count: int
) -> Callable[[Array], Array]:
    """Sample without replacement: take the largest weights, each divided by exponential noise."""
    dtype = weights.dtype
    noise = distributions.exponential()(
        generator._stream, strides.copy_layout(weights._layout), dtype
    )

    def pick(values: Array) -> Any:
        scores = dtypes.convert(values / dtypes.convert(noise(), dtype), dtype)
        if count == 1:
            return scores.argmax(-1, keepdims=True)
        order = np.argsort(-scores, kind="stable")[..., : count + 1]
        if generator._is_seeded and not np.diff(np.take_along_axis(scores, order, -1)).all():
            raise NotSimulated(
                "These samples tie, as they do with weights of 0 or of 16 bits, and PyTorch's "
                "order among them is not simulated here. Draw fewer, or use float64 weights."
            )
        return order[..., :count]

    return pick


def _with_replacement(
    generator: Generator, weights: Tensor, count: int
) -> Callable[[Array], Array]:
    """Sample with replacement: look up uniform numbers in the cumulative weights."""
    *rows, choices = weights._shape
    points = generator._stream.fractions(math.prod(rows) * count)

    def pick(values: Array) -> Any:
        ends = values.reshape(-1, choices).cumsum(1, dtype=working_type(weights.dtype).numpy)
        pairs = zip(ends / ends[:, -1:], points().reshape(-1, count), strict=True)
        return np.reshape([np.searchsorted(*pair) for pair in pairs], (*rows, count))

    return pick


@operation(gradient=False)
def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    if input.ndim not in (1, 2) or not input.is_floating_point():
        raise RuntimeError(
            "multinomial takes floats, as one row of weights or a batch of rows, not "
            f"{input.dtype} of shape {input._shape}."
        )
    *rows, choices = input._shape
    if num_samples <= 0 or not choices or (num_samples > choices and not replacement):
        raise RuntimeError(
            f"{num_samples} samples cannot be drawn from {choices} choices"
            f"{'' if replacement else ' without replacement=True'}."
        )
    shape = (*rows, num_samples)
    if input._has_values:
        with suppress(NotHeld):
            _check_weights(input._array())
    source = Generator() if input.is_meta else generator_or_default(generator)
    sampler = _with_replacement if replacement and num_samples > 1 else _without_replacement
    pick = sampler(source, input, num_samples)
    batch = range(len(rows))
    link = links.by_labels(input._shape, [*batch, "choice"], shape, [*batch, "sample"])
    return families.primitive(shape, INT64, lambda: pick(input._array()), Input(input, link))
