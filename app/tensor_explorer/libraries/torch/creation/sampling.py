"""Random tensors, new (`rand`) or filled in place (`normal_`). Large ones are drawn lazily."""

from __future__ import annotations

import math

from .. import families
from ..families import overlaps
from ..families.views import check_writable
from ..families.writes import store_lazily
from ..machinery import NotSimulated, devices, dtypes, operation
from ..machinery.budget import LARGE
from ..machinery.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64
from ..machinery.types import DType, Form, Ints, Layout, Tensor
from . import distributions
from .distributions import Draw, Values
from .factories import Options, create, factory
from .generators import Generator, stream_of


def check_deviation(std: float) -> None:
    if not std >= 0:
        raise RuntimeError(f"A standard deviation cannot be negative, but it is {std}.")


def _checked_integers(low: int, high: int, dtype: DType) -> Draw:
    if low >= high:
        raise RuntimeError(f"No integer is at least {low} and below {high}.")
    dtypes.check_range(low, dtype)
    dtypes.check_range(high - 1, dtype)
    if dtype is BOOL and (low < 0 or high > 2):
        raise RuntimeError(f"Booleans are 0 or 1, so they cannot run from {low} to {high - 1}.")
    if dtype.is_floating_point:
        above_low, below_high = map(int, dtypes.convert([low + 1, high - 1], dtype))
        if above_low < low or below_high >= high:
            raise NotSimulated(
                f"Random integers from {low} to {high - 1} are not simulated in {dtype}, which "
                "rounds the ends of that range. Use an integer type."
            )
    return distributions.integers(low, high)


def check_samples_floats(name: str, dtype: DType) -> None:
    if not dtype.is_floating_point:
        raise NotImplementedError(f"{name} is for floats, not {dtype}. For integers, use randint.")


def reserve_values(
    draw: Draw, layout: Layout, dtype: DType, is_meta: bool, generator: Generator | None = None
) -> Values:
    """Advance the generator past a tensor's values, and return a function that computes them."""
    if is_meta or not layout.size:  # PyTorch draws nothing for these.
        return lambda: 0
    return draw(stream_of(generator), layout, dtype)


def create_random(options: Options, size: Ints | Layout, dtype: DType, draw: Draw) -> Tensor:
    layout = size if isinstance(size, Layout) else Layout.contiguous(size)
    values = reserve_values(draw, layout, dtype, devices.is_meta(options.device), options.generator)
    return create(layout, dtype, options, values, is_lazy=layout.size >= LARGE)


def fill_random(input: Tensor, draw: Draw, generator: Generator | None) -> Tensor:
    """Overwrite a tensor with random values. If it has never been read, they are drawn lazily."""
    check_writable(input)
    overlaps.check_not_expanded(input)
    store_lazily(input, reserve_values(draw, input._layout, input.dtype, input.is_meta, generator))
    return families.write(input)


@factory("rand", like="rand_like", is_random=True, spread=True, complex=True)
def rand(options: Options, size: Ints | Layout) -> Tensor:
    dtype, draw = options.dtype or dtypes.default(), distributions.uniform()
    check_samples_floats("rand", dtype.real)
    if dtype.is_complex:
        draw = distributions.in_both_parts(draw)
    return create_random(options, size, dtype, draw)


@factory("randn", like="randn_like", is_random=True, spread=True, complex=True)
def randn(options: Options, size: Ints | Layout) -> Tensor:
    dtype, draw = options.dtype or dtypes.default(), distributions.normal()
    if 0 not in (size.shape if isinstance(size, Layout) else size):
        check_samples_floats("randn", dtype.real)
    if dtype.is_complex:
        draw = distributions.in_both_parts(distributions.normal(0, 1 / math.sqrt(2)))
    return create_random(options, size, dtype, draw)


_RANDINT_FORMS: list[Form] = [
    lambda high, size, **options: None not in (high, size) and "low" not in options,
    lambda low, high, size, **options: None not in (low, high, size),
]
_RANDINT_LIKE_FORMS: list[Form] = [
    lambda input, high, **options: high is not None and "low" not in options,
    lambda input, low, high, **options: None not in (low, high),
]


@factory("randint", is_random=True, forms=_RANDINT_FORMS)
def randint(
    options: Options,
    low: int | None = None,
    high: int | Ints | None = None,
    size: Ints | None = None,
) -> Tensor:
    given, dtype = [each for each in (low, high, size) if each is not None], options.dtype or INT64
    match [0, *given][-3:]:
        case [int(least), int(limit), tuple(shape)]:
            return create_random(options, shape, dtype, _checked_integers(least, limit, dtype))
    raise TypeError("randint() takes (high, size) or (low, high, size), with a tuple for size.")


@factory(like="randint_like", is_random=True, forms=_RANDINT_LIKE_FORMS)
def randint_like(options: Options, layout: Layout, low: int = 0, high: int | None = None) -> Tensor:
    dtype, bounds = options.dtype or INT64, (0, low) if high is None else (low, high)
    return create_random(options, layout, dtype, _checked_integers(*bounds, dtype))


@factory("randperm", is_random=True)
def randperm(options: Options, n: int) -> Tensor:
    dtype = options.dtype or INT64
    if dtype in (FLOAT16, FLOAT32) and n - 1 > 2**dtype.digits:
        raise RuntimeError(f"{dtype} cannot tell all the whole numbers below {n} apart.")
    return create_random(options, (n,), dtype, distributions.permutation)


@operation(on=["method"])
def uniform_(
    input: Tensor, start: float = 0, to: float = 1, *, generator: Generator | None = None
) -> Tensor:
    check_samples_floats("uniform_", input.dtype)
    if start > to:
        raise RuntimeError(f"No number is at least {start} and below {to}.")
    return fill_random(input, distributions.uniform(start, to), generator)


@operation(on=["method"])
def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    check_deviation(std)
    check_samples_floats("normal_", input.dtype)
    return fill_random(input, distributions.normal(mean, std), generator)


@operation(on=["method"])
def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    if not lambd > 0 or not input.is_floating_point():
        raise RuntimeError(f"This needs floats and a rate above 0, not {input.dtype} and {lambd}.")
    return fill_random(input, distributions.exponential(lambd), generator)


@operation(on=["method"])
def random_(
    input: Tensor, *bounds: int | None, to: int | None = None, generator: Generator | None = None
) -> Tensor:
    """Fill with random integers, by default from 0 to the last that the dtype holds exactly."""
    given = bounds if to is None else (*bounds, to)
    if given[2:]:
        raise TypeError("random_() takes an end, or a start and an end.")
    low, high = (None, None, *given)[-2:]
    if high is None:
        high = 2**input.dtype.digits + input.is_floating_point()
    if not given:
        draw = distributions.integers(0, high, is_wide=input.dtype in (INT64, FLOAT64))
    else:
        draw = _checked_integers(low or 0, high, input.dtype)
    return fill_random(input, draw, generator)
