"""Evaluates Python expressions of numbers and lists of numbers, without running any code."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...core import TensorError

_MAX_NESTING = 100
_MAX_REPEATED_CHARACTERS = 20_000
_MODULES = ("", "math", "np", "numpy", "torch")
_CONSTANTS = {"nan": math.nan, "inf": math.inf, "pi": math.pi}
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
_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "floor", "ceil")},
    **{"abs": abs, "int": int, "min": min, "max": max, "pow": _power},
    "round": lambda number, digits=None: round(float(number), digits),
}
_OF_A_LIST: dict[str, Callable[..., Any]] = {"sum": sum, "prod": math.prod, "min": min, "max": max}
FUNCTION_NAMES = {*_OF_NUMBERS, *_OF_A_LIST}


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
        case ast.Name() | ast.Attribute() if (name := _bare_name(node)) in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Tuple(items):
            return tuple(map(evaluate, items))
        case ast.List(items):
            return list(map(evaluate, items))
        case ast.Call(function, arguments, []) if (name := _bare_name(function)) in FUNCTION_NAMES:
            values = [*map(evaluate, arguments)]
            if name in _OF_A_LIST and len(values) == 1 and isinstance(values[0], list | tuple):
                return _apply(node, lambda *items: _OF_A_LIST[name](items), *values[0])
            if name in _OF_NUMBERS:
                return _apply(node, _OF_NUMBERS[name], *values)
        case ast.Call(function, [inner], []) if _WRAPPER.fullmatch(ast.unparse(function)):
            return evaluate(inner)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(operand))
        case ast.BinOp(_, op, _) if type(op) in _OPERATORS:
            return _binary_operation(node)
    raise NotANumber(node)


def _bare_name(node: ast.expr) -> str:
    """The name in `sqrt` or `np.sqrt`, or "" for a method such as `x.sqrt`."""
    module, _, name = ast.unparse(node).rpartition(".")
    return name if module in _MODULES else ""


def _apply(node: ast.expr, function: Callable[..., Any], *operands: Any) -> Any:
    """Call a function on numbers. `node` is blamed for other operands, and for sqrt(-1)."""
    if all(isinstance(operand, int | float) for operand in operands):
        with suppress(TypeError, ValueError):
            return function(*operands)
    raise NotANumber(node)


def _binary_operation(node: ast.BinOp) -> Any:
    """Evaluate an operator. A list may be divided or scaled, and one of one entry repeated."""
    left, right, function = evaluate(node.left), evaluate(node.right), _OPERATORS[type(node.op)]
    written = node.left
    if isinstance(node.op, ast.Mult) and isinstance(right, list | tuple):
        left, right, written = right, left, node.right
    if not isinstance(node.op, ast.Mult | ast.Div) or not isinstance(left, list | tuple):
        return _apply(node, function, left, right)
    if isinstance(node.op, ast.Mult) and type(right) is int and not isinstance(written, ast.Call):
        if len(left) != 1:  # Python repeats such a list, and mathematics scales it.
            raise TensorError("A list times a whole number has two meanings: write it out.")
        if len(repr(left)) * right > _MAX_REPEATED_CHARACTERS:
            raise OverflowError
        return left * right

    def each(value: Any) -> Any:
        is_list = isinstance(value, list | tuple)
        return [*map(each, value)] if is_list else _apply(node, function, value, right)

    return each(left)


def _number(node: ast.expr) -> float:
    if not isinstance(value := evaluate(node), int | float):
        raise NotANumber(node)
    return value
