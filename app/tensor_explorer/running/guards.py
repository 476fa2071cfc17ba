"""Rewrites a snippet's syntax tree so that it can neither hang the interpreter nor mark it.

Loops and functions call the watchdog. The few operators and built-ins that can spend minutes in
C, where nothing can stop them, are sized first. The environment is told whose attributes are set,
and where a failed import would be caught, and the recorder what functions return and whose
shapes are unpacked. New nodes take the place of the old ones in the text, so spans and line numbers
stay true.
"""

from __future__ import annotations

import ast
import itertools
import math
import operator
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from ..libraries.limits import NotSimulated
from ..libraries.numpy import Wrapped, call, desktop
from ..libraries.numpy.sizes import shape_of
from ..libraries.torch.machinery.budget import type_of
from ..traces.naming.unpacking import unpackings
from ..traces.recorder import measured, one_step, returned
from .lengths import check_length
from .source_map import start_of
from .watchdog import Watchdog

_MAX_BITS = 1_000_000
_SEQUENCES = (str, bytes, bytearray, list, tuple)
_CAN_GROW = (int, *_SEQUENCES)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mult": operator.mul,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
}
_NO_PROXY = (np.generic, np.ndarray, np.poly1d)
_SHIFTS = ("LShift", "RShift")
_ENDLESS = ("count", "cycle", "repeat", "product", "permutations", "combinations")
# These must stay real types, for comparing with dtypes, so it is their calls that are traced.
_SCALAR_TYPES = {name for name in np.sctypeDict if isinstance(name, str)} - {"int", "float", "str"}
_CATCH_IMPORTS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
# A scalar, a masked array or a matrix has no proxy. These methods need one all the same, for a
# browser's 32-bit indices or for the arrays that they are given.
_ARRAY_METHODS = {
    *("argmax", "argmin", "argsort", "argpartition", "count", "nonzero", "searchsorted"),
    *("choose", "compress", "conj", "conjugate", "dot", "partition", "put", "repeat", "take"),
}
_WATCHED_CALLS = {
    *("range", "pow", "factorial", "sleep", "bytearray"),
    *(*_ENDLESS, *_SCALAR_TYPES, *_ARRAY_METHODS),
}


def guarded(tree: ast.Module) -> ast.Module:
    _Guard().visit(tree)
    return ast.fix_missing_locations(tree)


def helpers(watchdog: Watchdog) -> dict[str, object]:
    """What guarded code calls, under names that no snippet can spell."""
    return {
        "<caught>": watchdog.caught,
        "<turn>": watchdog.turn,
        "<enter>": watchdog.enter,
        "<returned>": returned,
        "<measured>": measured,
        "<operate>": lambda name, left, right: _OPERATORS[name](left, _sized(name, left, right)),
        "<sized>": _sized,
        "<watched>": partial(_watched, watchdog),
    }


def _helper(name: str, place: ast.AST, *args: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(f"<{name}>", ast.Load()), list(args), []), place)


def _start(scope: ast.expr | ast.stmt | ast.comprehension) -> ast.expr:
    return ast.Tuple([*map(ast.Constant, start_of(scope))], ast.Load())


class _Guard(ast.NodeTransformer):
    def __init__(self) -> None:
        self._looped_over: set[ast.expr] = set()

    def visit_While(self, node: ast.While | ast.For) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(_helper("turn", node, _start(node))), node))
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(_helper("caught", node)), node))
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self._looped_over.add(node.iter)
        return self.visit_While(node)

    def visit_Try(self, node: ast.Try) -> ast.Try:
        self.generic_visit(node)
        if any(not each.type or _catches_imports(each.type) for each in node.handlers):
            node.body = [ast.copy_location(ast.With([_fallback(node)], node.body), node)]
        return node

    def visit_With(self, node: ast.With) -> ast.With:
        """For `with suppress(ImportError)`."""
        self.generic_visit(node)
        if any(_catches_imports(item.context_expr) for item in node.items):
            node.items.append(_fallback(node))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.Attribute:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = _helper("remembered", node.value, node.value)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        self.generic_visit(node)
        has_docstring = ast.get_docstring(node) is not None
        entering = ast.Expr(_helper("enter", node, _start(node)))
        node.body.insert(has_docstring, ast.copy_location(entering, node))
        return node

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> ast.stmt:
        readings = [each.reading for each in unpackings(node)]
        self.generic_visit(node)
        for reading in readings:
            match reading:
                case ast.Call(ast.Attribute() as link) | (ast.Attribute() as link):
                    link.value = _helper("measured", reading, link.value)
                case ast.Call(_, arguments):
                    arguments[0] = _helper("measured", reading, arguments[0])
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return self.visit_Assign(node)

    def visit_Return(self, node: ast.Return) -> ast.Return:
        self.generic_visit(node)
        node.value = node.value and _helper("returned", node, node.value)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        self._looped_over.add(node.iter)
        self.generic_visit(node)
        node.ifs.insert(0, _helper("turn", node.iter, _start(node)))
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.Lambda:
        self.generic_visit(node)
        body = _helper("returned", node.body, node.body)
        node.body = ast.BoolOp(ast.And(), [_helper("enter", node, _start(node)), body])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not _can_explode(node.op, node.left, node.right):
            return node
        if isinstance(node.left, ast.Name):  # It can be read twice, so the operator may stay.
            node.right = _sized_operand(node.left, node.op, node.right)
            return node
        return _helper("operate", node, ast.Constant(type(node.op).__name__), node.left, node.right)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AugAssign:
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and _can_explode(node.op, node.target, node.value):
            node.value = _sized_operand(node.target, node.op, node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        # With three arguments, type reads the module of the new class from its caller.
        is_watched = name in _WATCHED_CALLS or (name == "type" and _has_one_argument(node))
        if is_watched and not (name == "range" and node in self._looped_over):
            node.func = _helper("watched", node.func, node.func)
        return node


def _sized_operand(left: ast.Name, sign: ast.operator, right: ast.expr) -> ast.expr:
    name, again = ast.Constant(type(sign).__name__), ast.Name(left.id, ast.Load())
    return _helper("sized", right, name, again, right)


def _has_one_argument(call: ast.Call) -> bool:
    return len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)


def _catches_imports(caught: ast.expr) -> bool:
    return any(getattr(node, "id", None) in _CATCH_IMPORTS for node in ast.walk(caught))


def _fallback(place: ast.AST) -> ast.withitem:
    return ast.withitem(_helper("with fallback", place))


def _can_explode(sign: ast.operator, *operands: ast.expr) -> bool:
    if isinstance(sign, ast.Add):
        return not any(isinstance(operand, ast.Constant) for operand in operands)
    return type(sign).__name__ in _OPERATORS


def _sized(name: str, left: Any, right: Any) -> Any:
    """Give `right` back, if the result of the operator has a bearable size."""
    if name in _SHIFTS and (isinstance(left, _NO_PROXY) or isinstance(right, _NO_PROXY)):
        desktop.check_shift(right)
    if not isinstance(left, _CAN_GROW):
        return right
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length()
        if name == "Pow":
            _check_bits((bits - 1) * right if bits else 0)
        elif name in ("Mult", "LShift"):
            _check_bits(bits + (right.bit_length() if name == "Mult" else right))
    elif isinstance(left, _SEQUENCES):
        if name == "Add" and isinstance(right, _SEQUENCES):
            check_length(len(left) + len(right))
        elif name == "Mult" and isinstance(right, int):
            check_length(len(left) * right)
    elif name == "Mult" and isinstance(left, int) and isinstance(right, _SEQUENCES):
        check_length(left * len(right))
    return right


def _check_bits(bits: int) -> None:
    if bits > _MAX_BITS:
        raise NotSimulated(
            "That number is too large to work out here: it has hundreds of thousands of digits."
        )


def _watched(watchdog: Watchdog, function: Any) -> Any:
    """What to call in place of `function`. Only its name has been seen so far."""
    if function is type:
        return type_of
    if isinstance(function, type) and issubclass(function, np.generic):
        return partial(_cast, function)
    is_method = type(function) in (MethodType, BuiltinMethodType)
    if is_method and issubclass(type(function.__self__), _NO_PROXY):
        return partial(_call_method, function)
    if function is time.sleep:
        return watchdog.sleep
    if any(function is getattr(itertools, name) for name in _ENDLESS):
        return lambda *args, **kwargs: _ticking(watchdog, function(*args, **kwargs))
    if any(function is sized for sized in (range, pow, math.factorial, bytes, bytearray)):
        return partial(_call_sized, function)
    return function


def _cast(scalar_type: type, *args: Any, **kwargs: Any) -> Any:
    if all(isinstance(value, int | float | str) for value in args):
        return scalar_type(*args, **kwargs)
    return Wrapped(scalar_type, "astype")(*args, **kwargs)


def _call_method(method: MethodType, /, *args: Any, **kwargs: Any) -> Any:
    def unbound(_: object, /, *args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    with one_step():
        return call(method.__name__, unbound, (method.__self__, *args), kwargs)


def _ticking(watchdog: Watchdog, items: Iterator[Any]) -> Iterator[Any]:
    return (item for item in items if watchdog.tick())


def _call_sized(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if function is range:
        check_length(shape_of(range(*args))[0])
    elif function is pow:
        if len(args) == 2 and not kwargs:
            _sized("Pow", *args)
    elif args and isinstance(args[0], int):
        if function is math.factorial:
            _check_bits(args[0] * args[0].bit_length())
        check_length(args[0])
    return function(*args, **kwargs)
