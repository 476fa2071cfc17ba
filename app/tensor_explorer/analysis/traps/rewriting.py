"""Reads the call that made a step, and writes the code that was probably meant."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...traces.model import Edit, Step
from ..labels import plain_name

_MODULES = {"np", "numpy", "torch", "th", "F", "functional", "einops"}
_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


class Call(NamedTuple):
    """`x.f(a, k=b)` and `np.f(x, a, k=b)` alike. `arguments` are a and b."""

    node: ast.Call
    subject: ast.expr
    arguments: list[ast.expr]


class Rewrite(NamedTuple):
    """A step's whole expression as it was meant, and the edit that makes it so."""

    meant: str = ""
    edit: Edit | None = None


def function_name(step: Step) -> str:
    match step.place.site.node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
    return ""


def call_of(step: Step) -> Call | None:
    """None unless the code called this very operation, rather than a layer that uses it."""
    node = step.place.site.node
    if not isinstance(node, ast.Call) or function_name(step) != plain_name(step):
        return None
    given = [*node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node.func, ast.Attribute):
        owner = node.func.value
        last_word = owner.attr if isinstance(owner, ast.Attribute) else getattr(owner, "id", "")
        if last_word not in _MODULES or last_word == step.inputs[0].name:
            return Call(node, owner, given)
    return Call(node, given[0], given[1:]) if node.args else None


def text_of(step: Step, node: ast.expr) -> str:
    syntax = step.place.site.syntax
    return syntax.text_of(node) if syntax else ast.unparse(node)


def atom(step: Step, node: ast.expr) -> str:
    """Its text, in brackets if a dot could not follow it."""
    return text_of(step, node) if isinstance(node, _ATOMS) else f"({text_of(step, node)})"


def method(name: str, arguments: Iterable[object]) -> str:
    return f".{name}({', '.join(map(str, arguments))})"


def permuting(step: Step, order: Sequence[int]) -> str:
    moved = [axis for axis, source in enumerate(order) if axis != source]
    if len(order) == 2:
        return ".T"
    if step.output.library == "numpy":
        return method("transpose", order)
    return method("transpose", moved) if len(moved) == 2 else method("permute", order)


def rechained(step: Step, call: Call, methods: str) -> Rewrite:
    """Other methods in place of the call. The earlier links of its chain stay as written."""
    meant = atom(step, call.subject) + methods
    text = methods if step.source.startswith(".") else meant
    return Rewrite(meant, Edit(step.span, text) if step.span else None)


def replaced(step: Step, part: ast.expr, text: str) -> Rewrite:
    """Other text in place of a part of the step's expression."""
    node, syntax = step.place.site.node, step.place.site.syntax
    if node is None or syntax is None:
        return Rewrite()
    whole, span = syntax.span_of(node), syntax.span_of(part)
    meant = text
    if whole.line == whole.end_line:
        written = syntax.text_of(node)
        meant = written[: span.column - whole.column] + text
        meant += written[span.end_column - whole.column :]
    return Rewrite(meant, Edit(span, text))
