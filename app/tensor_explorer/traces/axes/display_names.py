"""Chooses, at each place in the code, which of its names an axis is shown with.

A name is left out where a variable of that name holds something else. Of the rest, those that the
function itself uses come first.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ..factors import Factor, Factors
from ..model import FunctionReturn, Integers, Operand, Site, Step, Syntax, TensorKey, Trace

_Asked = Mapping[tuple[int, int], str]
"""The name that a size expression last gave to each factor, by the factor's origin and size."""
_OTHER, _MENTIONED, _VARIABLE = range(3)


class _Context(NamedTuple):
    """What the variables hold at one place, and how strongly its function prefers each name."""

    integers: Integers
    preferences: Mapping[str, int]


def choose_names(trace: Trace) -> None:
    chooser = _NameChooser(trace)
    for step in trace.tape:
        chooser.name_step(step)
    for summary in trace.summaries:
        summary.operand = chooser.output_like(summary.like) if summary.like else None
    for returned in trace.returns:
        chooser.name_return(returned)
    if trace.result:
        chooser.name_result(trace.result)


class _NameChooser:
    """Sets the name to show on every factor (an axis, or a part merged into one) of a trace."""

    def __init__(self, trace: Trace) -> None:
        self._final = trace.integers
        self._asked: dict[TensorKey, _Asked] = {}
        self._sizes: set[str] = set()
        """The names that are those of variables or attributes."""
        self._mentioned: dict[ast.AST | None, set[str]] = defaultdict(set)
        self._seen: dict[Hashable, list[Integers]] = defaultdict(list)
        self._function_at, self._preferences = cache(_function_around), cache(self._preferred_in)
        self._common_at = cache(lambda key: _common(self._seen.get(key, ())))
        self.output_like = cache(self._output_like)
        for step in trace.steps:
            for claim in step.claims:
                names = {part.name for part in claim.parts}
                if claim.source in ("size", "unpacked"):
                    self._sizes |= names
                elif claim.source in ("comment", "annotation", "pattern"):
                    self._mentioned[self._function(step.place.site)] |= names
            if step.integers is not None:
                self._seen[step.place].append(step.integers)
                self._seen[step.repeat_key].append(step.integers)
        for returned in trace.returns:
            for depth, integers in enumerate(returned.integers):
                self._seen[returned.place, depth].append(integers)
                self._seen[_repeat_key(returned, depth)].append(integers)

    def name_step(self, step: Step) -> None:
        context = self._context(step.place.site, step.integers or self._assumed_integers(step))
        asked: dict[tuple[int, int], str] = {}
        for operand in reversed(step.inputs):
            asked |= self._asked.get(operand.key, {})
        for operand in (*step.inputs, *step.aliases):
            operand.axes = self._named_axes(operand, context, self._asked.get(operand.key, {}))
        axes = step.output.axes
        for claim in step.claims:
            if claim.input is None and claim.source == "size" and axes:
                for factor, part in zip(axes[claim.axis], claim.parts, strict=False):
                    asked[factor.origin, factor.size] = part.name
        own = ((factor.origin, factor.size) for axis in axes for factor in axis)
        self._asked[step.output.key] = {key: asked[key] for key in own if key in asked}
        step.output.axes = self._named_axes(step.output, context, asked)

    def name_return(self, returned: FunctionReturn) -> None:
        """Name a returned tensor twice: for the `return` line, and for its caller's line."""
        sites = (returned.place.site, *returned.place.callers[-1:])
        seen = returned.integers or [
            self._constant_integers(_repeat_key(returned, n), (returned.place, n))
            for n in range(len(sites))
        ]
        contexts = [*map(self._context, sites, seen)]
        for value in returned.values:
            if operand := value.operand:
                value.operand = self._copy(operand, contexts[0])
                value.received = self._copy(operand, contexts[-1])

    def name_result(self, result: Operand) -> None:
        context = self._context(Site(), self._final)
        result.axes = self._named_axes(result, context, self._asked.get(result.key, {}))

    def _output_like(self, step: Step) -> Operand:
        """A copy of a step's output, with axis names for the similar steps that a run dropped."""
        return self._copy(step.output, self._context(step.place.site, self._assumed_integers(step)))

    def _assumed_integers(self, step: Step) -> Integers:
        """For a step kept without its variables, the integers that held at all similar steps."""
        constant = self._constant_integers(step.repeat_key, step.place)
        return constant if step.place.callers else _common([constant, self._final])

    def _constant_integers(self, repeat_key: Hashable, otherwise: Hashable) -> Integers:
        return self._common_at(repeat_key if repeat_key in self._seen else otherwise)

    def _context(self, site: Site, integers: Integers) -> _Context:
        return _Context(integers, self._preferences(self._function(site)))

    def _function(self, site: Site) -> ast.AST | None:
        return self._function_at(site.node, site.syntax)

    def _preferred_in(self, function: ast.AST | None) -> dict[str, int]:
        nodes = [*ast.walk(function)] if function else []
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        variables = {node.id for node in nodes if isinstance(node, ast.Name)}
        mentioned = self._mentioned[function] | (attributes & self._sizes)
        own = (variables if function else self._final.keys()) & self._sizes
        return dict.fromkeys(mentioned, _MENTIONED) | dict.fromkeys(own, _VARIABLE)

    def _copy(self, operand: Operand, context: _Context) -> Operand:
        axes = self._named_axes(operand, context, self._asked.get(operand.key, {}))
        return operand if axes == operand.axes else replace(operand, axes=axes)

    def _named_axes(
        self, operand: Operand, context: _Context, asked: _Asked
    ) -> tuple[Factors, ...]:
        def holds(name: str, size: int) -> bool:
            values = context.integers.get(name)
            # The `h` of a pattern or a comment has nothing to do with a tensor called `h`.
            return values is None or size in values or not (values or name in self._sizes)

        def named(factor: Factor) -> Factor:
            if not factor.names and not factor.parts:
                return factor
            wanted = asked.get((factor.origin, factor.size))
            name = max(
                (name for name in factor.names if holds(name, factor.size)),
                key=lambda name: (context.preferences.get(name, _OTHER), name == wanted),
                default="",
            )
            parts = tuple(map(named, factor.parts))
            is_same = (name, parts) == (factor.name, factor.parts)
            return factor if is_same else factor._replace(name=name, parts=parts)

        return tuple(tuple(map(named, axis)) for axis in operand.axes)


def _repeat_key(returned: FunctionReturn, depth: int) -> Hashable:
    return returned.place, depth, *(value.layout.shape for value in returned.values)


def _common(seen: Iterable[Integers]) -> Integers:
    """The integers that all these scopes agree on. A variable that changed gets -1."""
    common: dict[str, tuple[int, ...]] = {}
    for integers in seen:
        for name, values in integers.items():
            if common.setdefault(name, values) != values:
                common[name] = tuple(n for n in values if n in common[name]) or (-1,)
    return common


def _function_around(node: ast.AST | None, syntax: Syntax | None) -> ast.AST | None:
    while syntax and node and not isinstance(node, ast.FunctionDef):
        node = syntax.parent_of(node)
    return node
