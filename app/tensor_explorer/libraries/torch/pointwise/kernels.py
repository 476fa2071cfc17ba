"""One line for each element-wise operation: its values, its gradients, and its types.

A gradient is written as a function of `g`, the gradient of the result, and of whichever it needs of
the operands `x`, `y` and `z` and the result `out`. What it names is what PyTorch keeps for it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core import Layout, Shape
from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from ..machinery import dtypes, modes, strides
from ..machinery.allocating import allocate, on_meta
from ..machinery.arguments import TensorOrNumber
from ..machinery.budget import LARGE, SLOW_EXTRA, NotHeld
from ..machinery.composing import tensors_in
from ..machinery.dtypes import BOOL, Category, DType
from ..machinery.gradients import Pull, derived, reader, tracks, underived
from ..machinery.precision import check_half_range
from ..machinery.tensors import Tensor
from ..memory.views import broadcast
from . import error_function

Array = NDArray[Any]
BOOLEANS, FLOATS = Category.BOOL, Category.FLOAT


# All that the type and the strides of a result depend on: an operand's type, shape and strides. A
# plain number has no shape. These are much quicker to hash than a layout.
Form = tuple[DType, Shape | None, Shape]
# The type to compute in, the result's layout, the links, and the usual name of the grad_fn.
Plan = tuple[DType, Layout, list[Link], str]


def _forms(operands: Sequence[TensorOrNumber]) -> list[Form]:
    return [
        (each.dtype, each._shape, each._layout.strides)
        if isinstance(each, Tensor)
        else (dtypes.of_number(each), None, ())
        for each in operands
    ]


def _common_type(forms: Sequence[Form]) -> DType:
    return dtypes.promote_ranks(
        [dtype for dtype, shape, _ in forms if shape],
        [dtype for dtype, shape, _ in forms if shape == ()],
        [dtype for dtype, shape, _ in forms if shape is None],
    )


def result_type(*operands: TensorOrNumber) -> DType:
    """Tensors with axes outrank 0-d tensors, which outrank plain numbers."""
    return _common_type(_forms(operands))


def values_of(operand: TensorOrNumber, dtype: DType) -> Array:
    if not isinstance(operand, Tensor):
        return dtypes.converted(operand, dtype)
    return operand._array() if operand.dtype is dtype else dtypes.converted(operand._array(), dtype)


def is_single(operand: TensorOrNumber) -> bool:
    return not isinstance(operand, Tensor) or operand.numel() == 1


def _with_exact_factor(common: DType, *operands: TensorOrNumber) -> list[Array]:
    input, factor = operands
    first = values_of(input, common).astype(np.float32)
    return [first, values_of(factor, dtypes.FLOAT32 if is_single(factor) else common)]


@lru_cache(maxsize=1024)
def _converted_layout(form: Form, dtype: DType) -> Layout:
    own, shape, steps = form
    layout = Layout(shape or (), steps)
    return layout if own is dtype else strides.like(layout)


def layout_as(operand: TensorOrNumber, dtype: DType) -> Layout:
    """An operand of another type is converted first, and that copy's strides are what counts."""
    return _converted_layout(_forms([operand])[0], dtype)


@lru_cache(maxsize=1024)
def _plan(name: str, least: DType, sees_numbers: bool, *forms: Form) -> Plan:
    """A loop asks for the same often."""
    shapes = [shape for _, shape, _ in forms if shape is not None]
    shape, common = broadcast(*shapes, operation=name), _common_type(forms)
    common = least if common.category < least.category else common
    counted = [form for form in forms if sees_numbers or form[1] is not None]
    seen = [_converted_layout(form, common) for form in counted]
    traced = [links.elementwise(each, shape) for each in shapes]
    grad_fn = f"{name.title().replace('_', '')}Backward0"
    return common, strides.following(shape, seen), traced, grad_fn


@dataclass(frozen=True, slots=True)
class Kernel:
    """What an operation does with its operands' values, once they have a common type."""

    compute: Callable[..., Any]
    gradients: Sequence[Callable[..., Any]] = ()
    gives: DType | None = None
    floats: bool = False
    refuses: Sequence[Category] = ()
    # Whether a plain number takes part in choosing the strides, as a 0-d tensor would.
    sees_numbers: bool = True
    # PyTorch's name for the gradient, where it is not the operation's own with "Backward0".
    grad_fn: str = ""
    # Whether a second operand of one element escapes being rounded to a 16-bit float first.
    keeps_factor: bool = False
    # Whether it takes several times as long as arithmetic, as exp does.
    is_slow: bool = False

    def plan(self, name: str, operands: Sequence[TensorOrNumber]) -> Plan:
        least = dtypes.floating(BOOL) if self.floats else BOOL
        plan = _plan(name, least, self.sees_numbers, *_forms(operands))
        if self.refuses and plan[0].category in self.refuses:
            raise dtypes.no_kernel(name, plan[0])
        return plan

    def values(self, operands: Sequence[TensorOrNumber], common: DType, size: int) -> Any:
        if size >= LARGE and not all(each._has_values for each in tensors_in(operands)):
            raise NotHeld  # Before the other operand is drawn for nothing.
        if self.keeps_factor and common.digits < 24 and common.is_floating_point:
            return self.compute(*_with_exact_factor(common, *operands))
        return self.compute(*[values_of(each, common) for each in operands])

    def __call__(self, name: str, *operands: TensorOrNumber) -> Tensor:
        tensors = [each for each in operands if isinstance(each, Tensor)]
        common, layout, traced, usual_name = self.plan(name, operands)
        values = partial(self.values, operands, common, layout.size)
        result = allocate(layout, self.gives or common, on_meta(*tensors), values)
        if self.is_slow and result._has_values:
            modes.run.budget.charge(layout.size, SLOW_EXTRA)
        result._from(Kind.COMPUTED, tensors, traced)
        if not tracks(tensors):
            return result
        grad_fn = self.grad_fn or usual_name
        if not self.gradients:
            return underived(result, grad_fn, name)
        known = (*operands, result)
        pulls = [
            pull_of(self.gradients[place], each, known, common) if each._wants_gradient() else None
            for place, each in enumerate(operands)
            if isinstance(each, Tensor)
        ]
        return derived(result, grad_fn, *pulls)


_PLACES = {"x": 0, "y": 1, "z": 2, "out": -1}
_stretching = lru_cache(maxsize=1024)(links.elementwise)


def pull_of(
    gradient: Callable[..., Any], input: Tensor, known: Sequence[TensorOrNumber], common: DType
) -> Pull:
    """`known` holds the operands, and then the result."""
    needs, factors = [], []
    readers: list[tuple[Callable[[], Array], DType]] = []
    code = gradient.__code__
    for name in code.co_varnames[1 : code.co_argcount]:
        needs.append(each := known[_PLACES[name]])
        if not isinstance(each, Tensor):
            readers.append((partial(np.asarray, each), common))
        elif name == "out":  # A complex result of real operands is read as it is.
            readers.append((reader(each), each.dtype))
        else:
            readers.append((reader(each), common))
            factors.append((each, _stretching(each._shape, input._shape)))

    def rule(g: Array) -> Any:
        values = [dtypes.widened(read(), dtype) for read, dtype in readers]
        if common is dtypes.FLOAT16:  # Most of PyTorch's rules round each of their steps to it.
            check_half_range(gradient, g, *values)
        # For complex operands, PyTorch multiplies by the conjugate of the slope.
        return gradient(g, *(map(np.conj, values) if common.is_complex else values))

    return Pull(rule, needs, factors, rereads=True)


def _precisely(function: Callable[..., Any]) -> Callable[..., Any]:
    """In float64, so that every machine rounds to the same float32."""
    return lambda *arrays: function(
        *(dtypes.widened(array, dtypes.of_numpy(array.dtype)) for array in arrays)
    )


def _dividing(function: Callable[[Array, Array], Any], *gradients: Callable[..., Any]) -> Kernel:
    def divide(dividend: Array, divisor: Array) -> Any:
        if divisor.dtype.kind != "f" and not divisor.all():
            raise RuntimeError("ZeroDivisionError: an integer was divided by zero.")
        return function(dividend, divisor)

    return Kernel(divide, gradients, refuses=[BOOLEANS])


def _truncated_quotient(dividend: Array, divisor: Array) -> Any:
    if dividend.dtype.kind == "f":
        return np.trunc(dividend / divisor)
    return (dividend - np.fmod(dividend, divisor)) // divisor


def _remainder(dividend: Array, divisor: Array) -> Any:
    """Like NumPy's, except that a zero keeps the sign of the dividend."""
    rest = np.fmod(dividend, divisor)
    return np.where(rest == 0, rest, np.remainder(dividend, divisor))


def _power(base: Array, exponent: Array) -> Any:
    if base.dtype.kind in "fc":
        return _precisely(np.power)(base, exponent)
    # With a negative exponent, only 1 and -1 give a whole number.
    negative = exponent < 0
    powers = base ** np.where(negative, exponent & True, exponent)
    return np.where(negative & (np.abs(base) != 1), 0, powers)


def _sigmoid(x: Array) -> Any:
    """In float32 it is exactly 0 from -89 down, since the power overflows."""
    power = _precisely(np.exp)(-x)
    return 1 / (1 + np.where(np.isinf(power.astype(np.result_type(x, np.float32))), np.inf, power))


def _power_by_base(g: Array, x: Array, y: Array) -> Any:
    return np.where(y == 0, 0, g * y * x ** (y - 1))


def _power_by_exponent(g: Array, x: Array, y: Array, out: Array) -> Any:
    return g * np.where((x == 0) & (y >= 0), 0, out * np.log(x))


def flat(g: Array) -> Any:
    """The gradient of a function that is made of steps."""
    return np.zeros_like(g)


def undefined(g: Array) -> None:
    raise RuntimeError("PyTorch has no gradient for this operation. Use detach() before it.")


def _no_floor_gradient(g: Array) -> None:
    raise RuntimeError('PyTorch has no gradient for //. Use div with rounding_mode="floor".')


def _rounding(function: Callable[[Array], Any]) -> Kernel:
    return Kernel(function, [flat], refuses=[BOOLEANS])


def real_function(function: Callable[..., Any], *gradients: Callable[..., Any]) -> Kernel:
    return Kernel(_precisely(function), gradients, floats=True, is_slow=True)


def _extreme(function: Callable[..., Any], loses: Callable[..., Any]) -> Kernel:
    """In a tie, each operand gets half."""

    def share(g: Array, own: Array, other: Array) -> Any:
        return np.where(loses(own, other), 0, np.where(own == other, g / 2, g))

    return Kernel(function, [lambda g, x, y: share(g, x, y), lambda g, x, y: share(g, y, x)])


def _test(function: Callable[..., Any]) -> Kernel:
    return Kernel(function, gives=BOOL)


UNARY = {
    "abs": Kernel(np.abs, [lambda g, x: g * np.sign(x).conj()], refuses=[BOOLEANS]),
    "bitwise_not": Kernel(np.invert, refuses=[FLOATS]),
    "ceil": _rounding(np.ceil),
    "cos": real_function(np.cos, lambda g, x: -g * np.sin(x)),
    "erf": real_function(error_function.erf, lambda g, x: g * error_function.erf_slope(x)),
    "erfc": real_function(error_function.erfc, lambda g, x: -g * error_function.erf_slope(x)),
    "exp": real_function(np.exp, lambda g, out: g * out),
    "floor": _rounding(np.floor),
    "isfinite": _test(np.isfinite),
    "isinf": _test(np.isinf),
    "isnan": _test(np.isnan),
    "log": real_function(np.log, lambda g, x: g / x),
    "log10": real_function(np.log10, lambda g, x: g / (x * np.log(10))),
    "log2": real_function(np.log2, lambda g, x: g / (x * np.log(2))),
    "logical_not": _test(np.logical_not),
    "neg": Kernel(np.negative, [lambda g: -g], refuses=[BOOLEANS]),
    "reciprocal": real_function(np.reciprocal, lambda g, out: -g * out**2),
    "relu": Kernel(lambda x: np.where(x < 0, 0, x), [lambda g, out: np.where(out <= 0, 0, g)]),
    "round": _rounding(np.round),
    "rsqrt": real_function(lambda x: 1 / np.sqrt(x), lambda g, out: -g * out**3 / 2),
    "sigmoid": Kernel(_sigmoid, [lambda g, out: g * out * (1 - out)], floats=True, is_slow=True),
    "sign": Kernel(lambda x: (x > 0).astype(np.int8) - (x < 0), [flat]),
    "sin": real_function(np.sin, lambda g, x: g * np.cos(x)),
    "sqrt": real_function(np.sqrt, lambda g, out: g / (2 * out)),
    "tanh": real_function(np.tanh, lambda g, out: g * (1 - out**2)),
}

BINARY = {
    "add": Kernel(np.add, [lambda g: g, lambda g: g]),
    "bitwise_and": Kernel(np.bitwise_and, refuses=[FLOATS]),
    "bitwise_left_shift": Kernel(np.left_shift, refuses=[BOOLEANS, FLOATS]),
    "bitwise_right_shift": Kernel(np.right_shift, refuses=[BOOLEANS, FLOATS]),
    "bitwise_or": Kernel(np.bitwise_or, refuses=[FLOATS]),
    "bitwise_xor": Kernel(np.bitwise_xor, refuses=[FLOATS]),
    "div": Kernel(
        np.divide,
        [lambda g, y: g / y, lambda g, x, y: -g * (x / y / y)],
        floats=True,
        keeps_factor=True,
    ),
    "eq": _test(np.equal),
    "floor_divide": replace(
        _dividing(np.floor_divide, _no_floor_gradient, _no_floor_gradient),
        grad_fn="NotImplemented",
        keeps_factor=True,
    ),
    "fmod": _dividing(np.fmod, lambda g: g, lambda g, x, y: -g * np.trunc(x / y)),
    "ge": _test(np.greater_equal),
    "gt": _test(np.greater),
    "le": _test(np.less_equal),
    "logical_and": _test(np.logical_and),
    "logical_or": _test(np.logical_or),
    "logical_xor": _test(np.logical_xor),
    "lt": _test(np.less),
    "maximum": _extreme(np.maximum, np.less),
    "minimum": _extreme(np.minimum, np.greater),
    "mul": Kernel(np.multiply, [lambda g, y: g * y, lambda g, x: g * x], keeps_factor=True),
    "ne": _test(np.not_equal),
    "pow": Kernel(_power, [_power_by_base, _power_by_exponent], sees_numbers=False),
    "remainder": _dividing(_remainder, lambda g: g, lambda g, x, y: -g * (x // y)),
    "sub": Kernel(np.subtract, [lambda g: g, lambda g: -g]),
}

ROUNDED_DIVISION = {
    mode: replace(
        _dividing(quotient, lambda g, y: flat(g), lambda g, x, y: flat(g)), keeps_factor=True
    )
    for mode, quotient in (("floor", np.floor_divide), ("trunc", _truncated_quotient))
}
