"""Python's operators on tensors, such as `+`, `<` and `*=`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..machinery import entry_point
from ..machinery.arguments import is_array
from ..machinery.operations import ENTRY_POINTS, FUNCTIONS
from ..machinery.types import Tensor, TensorOrNumber
from . import arithmetic, comparisons, mathematics

Operator = Callable[[Any, Any], Any]
_METHODS = ENTRY_POINTS["method"]


def _invert(input: Tensor) -> Tensor:
    if input.is_floating_point():
        raise TypeError(f"~ inverts booleans and integers, not {input.dtype}.")
    return comparisons.bitwise_not(input)


def _reflected_sub(input: TensorOrNumber, other: Tensor) -> Tensor:
    return arithmetic.rsub(other, input)


def _reflected_div(input: TensorOrNumber, other: Tensor) -> Tensor:
    """`number / tensor`. PyTorch multiplies by the reciprocal, and so rounds twice."""
    return arithmetic.mul(arithmetic.reciprocal(other), input)


def _operator(
    call: Operator, is_reflected: bool = False, with_array: Operator | None = None
) -> Operator:
    """The special method for a binary operator. `with_array` handles a NumPy operand."""

    def operator(self: Tensor, other: Any) -> Any:
        if isinstance(other, (Tensor, int, float, complex, np.generic)):
            return call(other, self) if is_reflected else call(self, other)
        # Otherwise Python turns to NumPy next, which reads the tensor and hands one back.
        return with_array(self, other) if with_array and is_array(other) else NotImplemented

    return operator


_COMMUTATIVE = {"add": "add", "mul": "mul"} | {x: f"bitwise_{x}" for x in ("and", "or", "xor")}
_ORDERED = {"sub": "sub", "truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}
_ORDERED |= {"pow": "pow", "lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"}
OPERATION_OF_SYMBOL = _COMMUTATIVE | _ORDERED

_OPERATORS: dict[str, Callable[..., Any]] = {}
for _symbol, _name in OPERATION_OF_SYMBOL.items():
    _OPERATORS[_symbol] = _operator(_METHODS[_name])
    _OPERATORS[f"r{_symbol}"] = _operator(_METHODS[_name], is_reflected=_symbol in _ORDERED)
    _OPERATORS[f"i{_symbol}"] = _operator(_METHODS[f"{_name}_"])
_OPERATORS |= {name: _operator(_METHODS[name]) for name in ("ne", "lt", "le", "gt", "ge")}
_OPERATORS |= {
    "eq": _operator(_METHODS["eq"], False, lambda x, array: x == FUNCTIONS["from_numpy"](array)),
    "rsub": _operator(entry_point("sub", _reflected_sub, complex=True), is_reflected=True),
    "rtruediv": _operator(
        entry_point("div", _reflected_div, complex=True),
        is_reflected=True,
        with_array=lambda x, array: x.reciprocal() * array,
    ),
    "abs": entry_point("abs", mathematics.absolute, complex=True),
    "neg": _METHODS["neg"],
    "pos": entry_point("pos", arithmetic.positive, complex=True),
    "invert": entry_point("invert", _invert),
}
for _symbol, _function in _OPERATORS.items():
    setattr(Tensor, f"__{_symbol}__", _function)
