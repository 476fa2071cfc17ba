"""Evaluates Python expressions of numbers and lists of numbers, without running any code."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

from ...core import TensorError

_MAX_NESTING = 100
_CONSTANTS = {"nan": math.nan, "inf": math.inf}
_WRAPPER = re.compile(r"(\w+\.)?(array|tensor|Tensor|Size|tuple|list|(u?int|float|bool)\d*_?)")
"""Calls that the libraries print around values, such as `tensor(...)`. They are ignored."""


class NotANumber(TensorError):
    """Raised for an expression that cannot be evaluated. `part` is the piece at fault."""

    def __init__(self, node: ast.expr) -> None:
        self.part = ast.unparse(node)
        super().__init__(f"{self.part} is not a number.")


def parse_expression(source: str) -> ast.expr | None:
    """The syntax tree of one Python expression, or None if the source is not one."""
    if _nesting(source) > _MAX_NESTING:
        raise TensorError("That is too long or too deeply nested to work out.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _nesting(source: str) -> int:
    """An upper bound on how deeply Python's parser would recurse. Too deep can crash Pyodide."""
    deepest, rows = 0, [0]  # Tokens since the last comma, in each open bracket.
    for token in re.findall(r"\w+|\S", source):
        if token == ",":
            rows[-1] = 0
        elif token in ")]}":
            rows = rows[:-1] or [0]
        else:
            rows[-1] += 1
            if token in "([{":
                rows.append(0)
        deepest = max(deepest, sum(rows))
    return deepest


def _power(base: float, exponent: float) -> Any:
    math.pow(base, exponent)  # This overflows at once where whole numbers would take for ever.
    return base**exponent


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}


def evaluate(node: ast.expr) -> Any:
    """Evaluate to a constant, or to lists and tuples of them. Every number must fit a float."""
    try:
        value = _evaluate_unchecked(node)
        if isinstance(value, int):
            float(value)
    except OverflowError:
        raise TensorError("That number is too large to work out.") from None
    except ZeroDivisionError:
        raise TensorError("That divides by zero.") from None
    return value


def _evaluate_unchecked(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int() | float() | str() | None as value):
            return value
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Tuple(items):
            return tuple(map(evaluate, items))
        case ast.List(items):
            return list(map(evaluate, items))
        case ast.Call(function, [inner], []) if _WRAPPER.fullmatch(ast.unparse(function)):
            return evaluate(inner)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            operands = _number(left), _number(right)
            try:
                return _OPERATORS[type(op)](*operands)
            except ValueError:  # A power such as (-1) ** 0.5.
                raise NotANumber(node) from None
    raise NotANumber(node)


def _number(node: ast.expr) -> float:
    if not isinstance(value := evaluate(node), int | float):
        raise NotANumber(node)
    return value
