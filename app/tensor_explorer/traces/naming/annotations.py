"""Reads axis names from jaxtyping's annotations, such as `Float[Tensor, "batch time d"]`.

They are read from the syntax tree, so jaxtyping need not be installed, nor check anything.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...core import Shape
from ..factors import ClaimedFactor, ClaimSource, NameClaim
from ..model import Kind, Site, Step, Trace
from ..syntax import around, last_name, scope_of, statement_at
from .comments import is_last_at, parts_of

DTYPE = re.compile(r"(B?Float|U?Int|Complex)(\d\w*)?|Bool|Shaped|Num|Real|Inexact|Integer|Key")
Dims = tuple[str, ...]
"""The words of one annotation, such as ("*batch", "time", "d")."""
_MAX_NESTING = 8


def parameters_at(site: Site) -> dict[str, Dims]:
    """The annotated parameters of the function around a site, but those assigned anew before it."""
    function, statement = scope_of(site), statement_at(site)
    if not (isinstance(function, ast.FunctionDef) and statement):
        return {}
    given = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    shapes = {each.arg: _shapes(each.annotation, site) for each in given if each.annotation}
    assigned = {
        node.id
        for node in (ast.walk(function) if shapes else ())
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        if (node.lineno, node.col_offset) < (statement.lineno, statement.col_offset)
    }
    return {x: dims[0] for x, dims in shapes.items() if len(dims) == 1 and x not in assigned}


def _axes_of(dims: Dims, shape: Shape) -> dict[int, tuple[ClaimedFactor, ...]]:
    """The factors that an annotation gives each axis of a shape, or {} if it does not fit."""
    spare = len(shape) - len(dims)
    words = [x for word in dims for x in [word] * (spare + 1 if _is_variadic(word) else 1)]
    if len(words) != len(shape):
        return {}
    axes = {}
    for axis, word in enumerate(words):
        label, _, entry = word.rpartition("=")
        bare = entry.lstrip("#*?")
        is_one_of_many = _is_variadic(word) and spare
        is_broadcast = "#" in entry and shape[axis] == 1
        parts = parts_of(f"{label}={bare}" if label and bare.isdecimal() else bare)
        if any(x.name for x in parts) and not (is_one_of_many or is_broadcast or bare[0] == "_"):
            axes[axis] = parts
    return axes


def claims_for(tensors: Sequence[tuple[Dims, Shape]], source: ClaimSource) -> list[list[NameClaim]]:
    """The claims on each of a call's tensors. An axis `b` of one gives its size to any `b*t`."""
    axes = [_axes_of(*each) for each in tensors]
    sizes = {
        parts[0].name: shape[axis]
        for own, (_, shape) in zip(axes, tensors, strict=True)
        for axis, parts in own.items()
        if len(parts) == 1
    }

    def sized(parts: tuple[ClaimedFactor, ...]) -> tuple[ClaimedFactor, ...]:
        return tuple(ClaimedFactor(name, size or sizes.get(name)) for name, size in parts)

    return [[NameClaim(None, n, sized(x), source) for n, x in own.items()] for own in axes]


def add_result_claims(trace: Trace) -> None:
    """Name the axes of what annotated functions return, and of annotated assignments."""
    is_last = is_last_at(trace)
    places = {each.place for each in trace.steps} | {each.place for each in trace.returns}
    sites = {id(site): site for each in places for site in (each.site, *each.callers[-1:])}
    shapes = {key: _expected_of(site) for key, site in sites.items()}
    for step in trace.steps:
        if len(own := shapes[id(step.place.site)]) == 1 and is_last(step.place.site, step.number):
            _claim(step, own[0])
    for returned in trace.returns:
        for site in (returned.place.site, *returned.place.callers[-1:]):
            if len(own := shapes[id(site)]) == len(returned.values) and is_last(
                site, returned.after
            ):
                for value, dims in zip(returned.values, own, strict=True):
                    _claim(value.step, dims)


def _claim(step: Step | None, dims: Dims) -> None:
    if step and step.kind is not Kind.FAILED:
        # Like a pattern's, these names are dropped where they contradict the axes that arrive.
        [claims] = claims_for([(dims, step.output.tensor.shape)], "pattern")
        step.claims += [each for each in claims if each not in step.claims]


def _expected_of(site: Site) -> list[Dims]:
    """The annotated shapes of a site's value, if that is assigned or returned."""
    statement = statement_at(site)
    if statement is None or site.node not in (statement, getattr(statement, "value", None)):
        return []
    if isinstance(statement, ast.Return):
        return _shapes(getattr(scope_of(site), "returns", None), site)
    return _shapes(getattr(statement, "annotation", None), site)


def _shapes(node: ast.expr | None, site: Site, depth: int = _MAX_NESTING) -> list[Dims]:
    """An entry for each tensor that an annotation describes, which is () if it has no axes."""

    def inner(*nodes: ast.expr | None) -> list[Dims]:
        return [dims for each in nodes for dims in _shapes(each, site, depth - 1)] if depth else []

    match node:
        case ast.Subscript(kind, ast.Tuple([array, ast.Constant(str(text))])) if DTYPE.fullmatch(
            last_name(kind)
        ):
            return [(*text.split(), *sum(inner(array), ()))]
        case ast.Subscript(kind, ast.Tuple(items)) if last_name(kind).lower() == "tuple":
            return inner(*items)
        case ast.Subscript(kind, ast.Tuple(items)) if last_name(kind) == "Union":
            return _only(inner(x) for x in items)
        case ast.Subscript(kind, item) if last_name(kind) == "Optional":
            return inner(item)
        case ast.BinOp(left, ast.BitOr(), right):
            return _only(map(inner, (left, right)))
        case ast.Constant(str(text)):
            with suppress(SyntaxError, ValueError):
                return inner(ast.parse(text.strip(), mode="eval").body)
        case ast.Name() | ast.Attribute() if last_name(node) in ("Tensor", "ndarray"):
            return [()]
        case ast.Name(name):
            return inner(_alias(name, site))
    return []


def _only(choices: Iterator[list[Dims]]) -> list[Dims]:
    """The one member of a union that has tensors. With several, which was meant is not known."""
    found = [*filter(None, choices)]
    return found[0] if len(found) == 1 else []


def _alias(name: str, site: Site) -> ast.expr | None:
    """The value of a name such as `Image = Float[...]`, if the program assigns it just once."""
    values = [
        getattr(each, "value", None)
        for each in getattr([None, *around(site)][-1], "body", ())
        for target in getattr(each, "targets", [getattr(each, "target", getattr(each, "name", ""))])
        if isinstance(target, ast.Name) and target.id == name
    ]
    return values[0] if len(values) == 1 else None


def _is_variadic(word: str) -> bool:
    return bool(re.match(r"\.\.\.|[#_?]*\*", word.rpartition("=")[2]))
