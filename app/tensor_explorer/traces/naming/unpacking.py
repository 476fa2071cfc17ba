"""Reads axis names from the variables that get a shape: `B, T, C = x.shape`, `n = len(x)`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ..syntax import last_name
from .values import key_of


class Unpacking(NamedTuple):
    """An assignment of part of a shape to variables.

    `target` gets the entries at `key`, and `reading` is the `x.shape` or `len(x)` that they are
    from.
    """

    reading: ast.Attribute | ast.Call
    key: int | slice
    target: ast.expr

    def names(self, rank: int) -> dict[int, str]:
        """The variable's name for each axis, or {} if the assignment is about to fail."""
        if isinstance(self.key, int):
            pairs = [(self.key % rank, self.target)] if -rank <= self.key < rank else []
        else:
            axes, targets = range(rank)[self.key], getattr(self.target, "elts", [])
            spare = len(axes) - len(targets)
            targets = [
                each
                for target in targets
                for each in [target] * (spare + 1 if isinstance(target, ast.Starred) else 1)
            ]
            pairs = [*zip(axes, targets, strict=True)] if len(axes) == len(targets) else []
        names = {axis: last_name(each) for axis, each in pairs}
        return {axis: name for axis, name in names.items() if name.strip("_")}


def unpackings(statement: ast.AST | None) -> Iterator[Unpacking]:
    match statement:
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
            yield from _unpackings(target, value)


def _unpackings(target: ast.expr, value: ast.expr) -> Iterator[Unpacking]:
    key: object = slice(None)
    match target, value:
        case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
            for pair in zip(targets, values, strict=True):
                yield from _unpackings(*pair)
        case _, ast.Subscript(whole, index):
            value, key = whole, key_of(index, {})
    match value:
        case ast.Call(ast.Attribute(_, "size"), [axis], []) | ast.Call(
            ast.Attribute(_, "size"), [], [ast.keyword("dim", axis)]
        ):
            key = key_of(axis, {})
        case ast.Call(ast.Name("len"), [ast.expr() as owner], []):
            key = None if isinstance(owner, ast.Starred) else 0
        case ast.Attribute(_, "shape") | ast.Call(ast.Attribute(_, "size"), [], []):
            pass
        case _:
            return
    is_several = isinstance(target, ast.Tuple | ast.List)
    if isinstance(key, int) or (isinstance(key, slice) and is_several and key.step != 0):
        yield Unpacking(value, key, target)
