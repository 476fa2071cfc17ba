"""Compiles code so that its operations pass through a hook, since NumPy offers none of its own.

New nodes take the place of the old ones in the text, so spans and tracebacks stay true.
"""

from __future__ import annotations

import ast
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

from ..libraries.numpy.methods import VIEW_ATTRIBUTES
from ..traces.syntax import last_name

_HOOK = "<the hook of Tensor Explorer>"
"""A placeholder constant that is swapped for the hook, so that no variable has to be added."""
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow"},
    **{ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.MatMult: "matmul", ast.BitAnd: "and"},
    **{ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
}
_UNTOUCHED = ("annotation", "returns", "pattern", "type_params")


def _hooked(method: str, place: ast.AST, *args: ast.expr | str | bool) -> ast.expr:
    function = ast.Attribute(ast.Constant(_HOOK), method, ast.Load())
    values = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in args]
    return ast.copy_location(ast.Call(function, values, []), place)


class _Rewriter(ast.NodeTransformer):
    """Turns each operator, subscript and call into a call of the hook."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        kept = {name: getattr(node, name) for name in _UNTOUCHED if hasattr(node, name)}
        vars(node).update(dict.fromkeys(kept))
        vars(super().generic_visit(node)).update(kept)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """Leave a function to a compiler such as Numba, which reads its bytecode."""
        names = map(last_name, node.decorator_list)
        is_compiled = any(name.endswith(("jit", "vectorize")) for name in names)
        return node if is_compiled else self.generic_visit(node)

    def _operation(self, node: ast.expr, op: ast.AST, *operands: ast.expr) -> ast.expr:
        if type(op) not in _OPERATORS or all(isinstance(each, ast.Constant) for each in operands):
            return node
        return _hooked("operate", node, _OPERATORS[type(op)], *operands)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self._operation(node, node.op, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return self._operation(node, node.op, node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        return self._operation(node, node.ops[0], node.left, node.comparators[0])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        match node.target:
            case ast.Subscript(ast.Call(_, arguments)):
                arguments[-1] = ast.Constant(True)
            case ast.Name(name):
                read = ast.copy_location(ast.Name(name, ast.Load()), node.target)
                value = _hooked("operate", node, f"i{_OPERATORS[type(node.op)]}", read, node.value)
                return ast.copy_location(ast.Assign([node.target], value), node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Del):
            node.value = _hooked("indexed", node.value, node.value, False)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load) and node.attr in (*VIEW_ATTRIBUTES, "shape"):
            return _hooked("attribute", node, node.value, node.attr)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = last_name(node) or "call"
        self.generic_visit(node)
        node.func = _hooked("callable", node.func, node.func)
        return _hooked("made", node, node, name)


_in_use: set[HookedCode] = set()


class HookedCode:
    """Code compiled twice: `plain` as written, and `code` with the hook. It modifies `tree`."""

    def __init__(self, tree: Any, filename: str, mode: str, hook: object) -> None:
        self.plain = compile(tree, filename, mode, dont_inherit=True)
        changed = ast.fix_missing_locations(_Rewriter().visit(tree))
        self.code = _with_hook(compile(changed, filename, mode, dont_inherit=True), hook)
        _in_use.add(self)

    def restore(self) -> None:
        """Give the functions that the code has defined their plain code."""
        _in_use.discard(self)
        _replace_code(self.pairs())

    def pairs(self) -> list[tuple[CodeType, CodeType]]:
        """The hooked and the plain code of each function."""
        hooked, plain = [*_nested(self.code)], [*_nested(self.plain)]
        if [x.co_qualname for x in hooked] != [x.co_qualname for x in plain]:
            return []  # They go on passing through the hook, which does nothing more.
        return [*zip(hooked, plain, strict=True)]


@contextmanager
def plain_code() -> Iterator[None]:
    """Give all functions their plain code for a while, for a compiler that reads bytecode."""
    pairs = [pair for each in _in_use for pair in each.pairs()]
    _replace_code(pairs)
    try:
        yield
    finally:
        _replace_code([(plain, hooked) for hooked, plain in pairs])


def _replace_code(pairs: list[tuple[CodeType, CodeType]]) -> None:
    replacements = {id(old): new for old, new in pairs}
    for holder in gc.get_objects() if pairs else ():
        if type(holder) is FunctionType and id(holder.__code__) in replacements:
            holder.__code__ = replacements[id(holder.__code__)]


def _with_hook(code: CodeType, hook: object) -> CodeType:
    def swapped(value: object) -> object:
        if isinstance(value, CodeType):
            return _with_hook(value, hook)
        return hook if isinstance(value, str) and value == _HOOK else value

    return code.replace(co_consts=tuple(map(swapped, code.co_consts)))


def _nested(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _nested(each)
