"""Looks up the value of an expression without running any of the user's code.

Whatever needs a call, a property or `__getattr__` is unknown, and so None.
"""

from __future__ import annotations

import ast
import operator
from collections import namedtuple
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

import numpy as np

from ...core import Tensor
from ..model import Integers

Variables = Mapping[str, object]

_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_MAX_AXES = 64
_SLOTS = (MemberDescriptorType, type(vars(namedtuple("Pair", "first"))["first"]))
# A metaclass could stand in the way of `kind.__mro__` and `vars(kind)`.
_ancestors, _members = vars(type)["__mro__"].__get__, vars(type)["__dict__"].__get__


def value_of(node: ast.expr | None, variables: Variables) -> object:
    match node:
        case ast.Name(name):
            return variables.get(name)
        case ast.Constant(value):
            return value
        case ast.Attribute(owner, "shape") | ast.Call(ast.Attribute(owner, "size"), [], []):
            return _shape(value_of(owner, variables))
        case ast.Attribute(owner, name):
            return attribute(value_of(owner, variables), name)
        case ast.Call(ast.Attribute(owner, "size"), [axis]):
            return _item(_shape(value_of(owner, variables)), integer_of(axis, variables))
        case ast.Call(ast.Name("len"), [owner]):
            return _item(_shape(value_of(owner, variables)), 0)
        case ast.Subscript(owner, key):
            return _item(value_of(owner, variables), key_of(key, variables))
        case ast.UnaryOp(ast.USub(), operand):
            number = integer_of(operand, variables)
            return number and -number
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            first, second = integer_of(left, variables), integer_of(right, variables)
            if first is not None and second:
                return _ARITHMETIC[type(sign)](first, second)
    return None


def integer_of(node: ast.expr | None, variables: Variables) -> int | None:
    return integer(value_of(node, variables))


def key_of(node: ast.expr, variables: Variables) -> int | str | slice | None:
    """The value of what stands between square brackets."""
    if isinstance(node, ast.Slice):
        bounds = (node.lower, node.upper, node.step)
        values = [integer_of(bound, variables) for bound in bounds]
        return slice(*values) if values.count(None) == bounds.count(None) else None
    value = value_of(node, variables)
    return value if type(value) is str else integer(value)


def integer(value: Any) -> int | None:
    kind = type(value)
    return int(value) if kind is int or kind is np.int64 or kind is np.int32 else None


def integers_in(variables: Variables) -> Integers:
    found: dict[str, tuple[int, ...]] = {
        name: () if (number := integer(value)) is None else (number,)
        for name, value in variables.items()
    }
    for name, value in dict.items(_own_attributes(variables.get("self"))):
        if (number := integer(value)) is not None:
            found[name] = (*found.get(name, ()), number)
    return found


def items(value: Any) -> list[object] | None:
    """The items of a tuple or list that is short enough to be a shape."""
    kind: Any
    for kind in (tuple, list):
        if issubclass(type(value), kind) and kind.__len__(value) <= _MAX_AXES:
            return [*kind.__iter__(value)]
    return None


def attribute(owner: object, name: str) -> object:
    """Like `getattr`, but it gives None where that would run the owner's code."""
    if issubclass(type(owner), type):
        return _member(owner, name)
    member = _member(type(owner), name)
    with suppress(AttributeError, TypeError):
        if issubclass(type(member), _SLOTS):
            return member.__get__(owner)
        member = dict.get(_own_attributes(owner), name, member)
    return None if issubclass(type(member), property) else member


def fields_of(value: object) -> object:
    """A dataclass's fields as a dict, or else the value itself."""
    has_fields = not issubclass(type(value), dict) and _member(type(value), "__dataclass_fields__")
    return _own_attributes(value) if has_fields else value


def _own_attributes(owner: object) -> dict[str, object]:
    table = _member(type(owner), "__dict__")
    with suppress(AttributeError, TypeError):
        if issubclass(type(table), (GetSetDescriptorType, MemberDescriptorType)):
            own: dict[str, object] = table.__get__(owner)
            return own if issubclass(type(own), dict) else {}
    return {}


def _member(kind: object, name: str) -> Any:
    for ancestor in _ancestors(kind):
        if name in (members := _members(ancestor)):
            return members[name]
    return None


def tensor_of(value: Any) -> Tensor | None:
    return value._traced()[0] if _member(type(value), "_traced") is not None else None


def _shape(value: object) -> object:
    return tensor.shape if (tensor := tensor_of(value)) else attribute(value, "shape")


def _item(owner: Any, key: int | str | slice | None) -> object:
    if issubclass(type(owner), dict):
        return None if isinstance(key, slice) else dict.get(owner, key)
    if isinstance(key, int | slice) and (entries := items(owner)) is not None:
        with suppress(IndexError, ValueError):
            return entries[key]
    return None
