"""Random tensors. Large ones are drawn only when they are read."""

from __future__ import annotations

import math

from ....core import Layout, Shape
from ...limits import NotSimulated
from .. import families
from ..families import overlaps
from ..families.views import check_writable
from ..families.writes import store_lazily
from ..machinery import devices, dtypes, strides
from ..machinery.arguments import Form
from ..machinery.budget import LARGE
from ..machinery.devices import Device
from ..machinery.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64, DType
from ..machinery.operations import operation
from ..machinery.strides import PRESERVE, MemoryFormat
from ..machinery.tensors import Tensor
from ..machinery.types import Ints
from . import distributions
from .creation import new, promised
from .distributions import Draw, Values
from .generators import Generator, stream_of


def check_deviation(std: float) -> None:
    if not std >= 0:
        raise RuntimeError(f"A standard deviation cannot be negative, but it is {std}.")


def _integers(low: int, high: int, dtype: DType) -> Draw:
    if low >= high:
        raise RuntimeError(f"No integer is at least {low} and below {high}.")
    dtypes.check_range(low, dtype)
    dtypes.check_range(high - 1, dtype)
    if dtype is BOOL and (low < 0 or high > 2):
        raise RuntimeError(f"Booleans are 0 or 1, so they cannot run from {low} to {high - 1}.")
    if dtype.is_floating_point:
        above_low, below_high = map(int, dtypes.converted([low + 1, high - 1], dtype))
        if above_low < low or below_high >= high:
            raise NotSimulated(
                f"Random integers from {low} to {high - 1} are not simulated in {dtype}, which "
                "rounds the ends of that range. Use an integer type."
            )
    return distributions.integers(low, high)


def check_floats(name: str, dtype: DType) -> None:
    if not dtype.is_floating_point:
        raise NotImplementedError(f"{name} is for floats, not {dtype}. For integers, use randint.")


def taken(
    draw: Draw, layout: Layout, dtype: DType, is_meta: bool, generator: Generator | None = None
) -> Values:
    """Move the generator past a tensor's values. For a meta tensor, PyTorch draws nothing."""
    if is_meta or not layout.size:
        return lambda: 0
    return draw(stream_of(generator), layout, dtype)


def drawn(
    draw: Draw,
    layout: Layout | Shape,
    dtype: DType,
    device: Device | None,
    requires_grad: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    layout = layout if isinstance(layout, Layout) else Layout.contiguous(layout)
    values = taken(draw, layout, dtype, devices.is_meta(device), generator)
    make = new if layout.size < LARGE else promised
    return make(layout, dtype, device, requires_grad, lambda *_: values())


def _offer_floats(name: str, draw: Draw, each_part: Draw) -> None:
    """`each_part` is for complex numbers."""

    @operation(name, on=["torch"], spread=["torch"], complex=True)
    def of_size(
        size: Ints | Layout,
        *,
        generator: Generator | None = None,
        dtype: DType | None = None,
        device: Device | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        dtype = dtype or dtypes.default()
        if name == "rand" or 0 not in (size.shape if isinstance(size, Layout) else size):
            check_floats(name, dtype.real)
        return drawn(
            distributions.in_both_parts(each_part) if dtype.is_complex else draw,
            size,
            dtype,
            device,
            requires_grad,
            generator,
        )

    @operation(f"{name}_like", on=["torch"], complex=True)
    def like(
        input: Tensor,
        *,
        generator: Generator | None = None,
        dtype: DType | None = None,
        device: Device | None = None,
        requires_grad: bool = False,
        memory_format: MemoryFormat = PRESERVE,
    ) -> Tensor:
        return of_size(
            strides.like(input._layout, memory_format),
            generator=generator,
            dtype=dtype or input.dtype,
            device=device or input.device,
            requires_grad=requires_grad,
        )


_offer_floats("rand", distributions.uniform(), distributions.uniform())
_offer_floats("randn", distributions.normal(), distributions.normal(0, 1 / math.sqrt(2)))


_RANDINT_FORMS: list[Form] = [
    lambda high, size, **options: None not in (high, size) and "low" not in options,
    lambda low, high, size, **options: None not in (low, high, size),
]
_RANDINT_LIKE_FORMS: list[Form] = [
    lambda input, high, **options: high is not None and "low" not in options,
    lambda input, low, high, **options: None not in (low, high),
]


@operation(on=["torch"], forms=_RANDINT_FORMS)
def randint(
    low: int | None = None,
    high: int | Ints | None = None,
    size: Ints | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    given = [each for each in (low, high, size) if each is not None]
    match [0, *given][-3:]:
        case [int(least), int(limit), tuple(shape)]:
            dtype = dtype or INT64
            draw = _integers(least, limit, dtype)
            return drawn(draw, shape, dtype, device, requires_grad, generator)
    raise TypeError("randint() takes (high, size) or (low, high, size), with a tuple for size.")


@operation(on=["torch"], forms=_RANDINT_LIKE_FORMS)
def randint_like(
    input: Tensor,
    low: int = 0,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
    memory_format: MemoryFormat = PRESERVE,
) -> Tensor:
    dtype, layout = dtype or input.dtype, strides.like(input._layout, memory_format)
    draw = _integers(*((0, low) if high is None else (low, high)), dtype)
    return drawn(draw, layout, dtype, device or input.device, requires_grad, generator)


@operation(on=["torch"])
def randperm(
    n: int,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    if dtype in (FLOAT16, FLOAT32) and n - 1 > 2**dtype.digits:
        raise RuntimeError(f"{dtype} cannot tell all the whole numbers below {n} apart.")
    return drawn(distributions.permutation, (n,), dtype or INT64, device, requires_grad, generator)


def redrawn(input: Tensor, name: str, draw: Draw, generator: Generator | None = None) -> Tensor:
    """Fill a tensor at random, as `normal_` does. A new one's values wait until they are read."""
    check_writable(input)
    overlaps.check_not_expanded(input)
    store_lazily(input, taken(draw, input._layout, input.dtype, input.is_meta, generator))
    return families.write(input)


@operation(on=["method"])
def uniform_(
    input: Tensor, start: float = 0, to: float = 1, *, generator: Generator | None = None
) -> Tensor:
    check_floats("uniform_", input.dtype)
    if start > to:
        raise RuntimeError(f"No number is at least {start} and below {to}.")
    return redrawn(input, "", distributions.uniform(start, to), generator)


@operation(on=["method"])
def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    check_deviation(std)
    check_floats("normal_", input.dtype)
    return redrawn(input, "", distributions.normal(mean, std), generator)


@operation(on=["method"])
def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    if not lambd > 0 or not input.is_floating_point():
        raise RuntimeError(f"This needs floats and a rate above 0, not {input.dtype} and {lambd}.")
    return redrawn(input, "", distributions.exponential(lambd), generator)


@operation(on=["method"])
def random_(
    input: Tensor, *bounds: int | None, to: int | None = None, generator: Generator | None = None
) -> Tensor:
    """Without an end, it draws up to the last of the whole numbers that the type holds in a row."""
    given = bounds if to is None else (*bounds, to)
    if given[2:]:
        raise TypeError("random_() takes an end, or a start and an end.")
    low, high = (None, None, *given)[-2:]
    if high is None:
        high = 2**input.dtype.digits + input.is_floating_point()
    if not given:
        draw = distributions.integers(0, high, is_wide=input.dtype in (INT64, FLOAT64))
    else:
        draw = _integers(low or 0, high, input.dtype)
    return redrawn(input, "", draw, generator)
