"""Builds the source edits that fix a trap, which is code that runs but is probably a mistake."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...traces.model import Edit, Step
from ...traces.syntax import last_name, text_of
from ..labels import plain_name

_MODULES = {"np", "numpy", "torch", "th", "F", "functional", "einops"}
_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


class OperationCall(NamedTuple):
    """A call as `x.f(a, k=b)` or `np.f(x, a, k=b)`. `subject` is x, and `arguments` are a and b."""

    node: ast.Call
    subject: ast.expr
    arguments: list[ast.expr]


class Rewrite(NamedTuple):
    """A suggested fix: the step's corrected expression, `meant`, and the edit that applies it."""

    meant: str = ""
    edit: Edit | None = None


def call_of(step: Step) -> OperationCall | None:
    """The call that made a step. It is None if the code called a layer that uses the operation."""
    node = step.place.site.node
    if not isinstance(node, ast.Call) or last_name(node) != plain_name(step):
        return None
    given = [*node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node.func, ast.Attribute):
        owner = node.func.value
        last_word = "" if isinstance(owner, ast.Call) else last_name(owner)
        if last_word not in _MODULES or any(last_word == x.name for x in step.inputs[:1]):
            return OperationCall(node, owner, given)
    return OperationCall(node, given[0], given[1:]) if node.args else None


def parenthesised(step: Step, node: ast.expr) -> str:
    """A node's source, in parentheses if it needs them before a `.method()` or an index."""
    return text_of(step, node) if isinstance(node, _ATOMS) else f"({text_of(step, node)})"


def method_call(name: str, arguments: Iterable[object]) -> str:
    return f".{name}({', '.join(map(str, arguments))})"


def permute_call(step: Step, order: Sequence[int]) -> str:
    """The method call that permutes axes into this order, in the step's library."""
    moved = [axis for axis, source in enumerate(order) if axis != source]
    if len(order) == 2:
        return ".T"
    if step.output.library == "numpy":
        return method_call("transpose", order)
    return method_call("transpose", moved) if len(moved) == 2 else method_call("permute", order)


def replace_call(step: Step, call: OperationCall, methods: str) -> Rewrite:
    """Replace a call with other `methods`. The earlier calls of its chain stay as written."""
    meant = parenthesised(step, call.subject) + methods
    text = methods if step.source.startswith(".") else meant
    return Rewrite(meant, Edit(step.span, text) if step.span else None)


def replace_node(step: Step, part: ast.expr, text: str) -> Rewrite:
    """Replace one part of the step's expression with `text`."""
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
