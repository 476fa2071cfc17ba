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
from ..model import Integers, Key, Operand, Return, Site, Step, Syntax, Trace

_Asked = Mapping[tuple[int, int], str]
"""The name that a size last gave to a factor, by its origin and its size."""
_OTHER, _MENTIONED, _VARIABLE = range(3)


class _Context(NamedTuple):
    """What the variables hold at one place, and how strongly its function prefers each name."""

    integers: Integers
    preferences: Mapping[str, int]


def choose_names(trace: Trace) -> None:
    wording = _Wording(trace)
    for step in trace.steps:
        wording.word_step(step)
    for outline in trace.outlines:
        outline.operand = wording.output_like(outline.like) if outline.like else None
    for returned in trace.returns:
        wording.word_return(returned)
    if trace.result:
        wording.word_result(trace.result)


class _Wording:
    def __init__(self, trace: Trace) -> None:
        self._final = trace.integers
        self._asked: dict[Key, _Asked] = {}
        self._sizes: set[str] = set()
        """The names that are those of variables or attributes."""
        self._said: dict[ast.AST | None, set[str]] = defaultdict(set)
        self._seen: dict[Hashable, list[Integers]] = defaultdict(list)
        self._function_at, self._preferences = cache(_function_around), cache(self._preferred_in)
        self._common_at = cache(lambda key: _common(self._seen.get(key, ())))
        self.output_like = cache(self._output_like)
        for step in trace.steps:
            for claim in step.claims:
                names = {part.name for part in claim.parts}
                if claim.source in ("size", "unpacked"):
                    self._sizes |= names
                elif claim.source in ("comment", "pattern"):
                    self._said[self._function(step.place.site)] |= names
            if step.integers is not None:
                self._seen[step.place].append(step.integers)
                self._seen[step.sort].append(step.integers)
        for returned in trace.returns:
            for depth, integers in enumerate(returned.integers):
                self._seen[returned.place, depth].append(integers)
                self._seen[_sort_of(returned, depth)].append(integers)

    def word_step(self, step: Step) -> None:
        context = self._context(step.place.site, step.integers or self._unseen(step))
        asked: dict[tuple[int, int], str] = {}
        for operand in reversed(step.inputs):
            asked |= self._asked.get(operand.key, {})
        for operand in (*step.inputs, *step.aliases):
            operand.axes = self._worded(operand, context, self._asked.get(operand.key, {}))
        axes = step.output.axes
        for claim in step.claims:
            if claim.input is None and claim.source == "size" and axes:
                for factor, part in zip(axes[claim.axis], claim.parts, strict=False):
                    asked[factor.origin, factor.size] = part.name
        own = ((factor.origin, factor.size) for axis in axes for factor in axis)
        self._asked[step.output.key] = {key: asked[key] for key in own if key in asked}
        step.output.axes = self._worded(step.output, context, asked)

    def word_return(self, returned: Return) -> None:
        """It is shown on its own line, and on its caller's."""
        sites = (returned.place.site, *returned.place.callers[-1:])
        seen = returned.integers or [
            self._steady(_sort_of(returned, n), (returned.place, n)) for n in range(len(sites))
        ]
        contexts = [*map(self._context, sites, seen)]
        for value in returned.values:
            if operand := value.operand:
                value.operand = self._copy(operand, contexts[0])
                value.received = self._copy(operand, contexts[-1])

    def word_result(self, result: Operand) -> None:
        context = self._context(Site(), self._final)
        result.axes = self._worded(result, context, self._asked.get(result.key, {}))

    def _output_like(self, step: Step) -> Operand:
        """For the steps like it that were not kept."""
        return self._copy(step.output, self._context(step.place.site, self._unseen(step)))

    def _unseen(self, step: Step) -> Integers:
        """For a step at which nobody looked at the variables: what held at all those like it."""
        steady = self._steady(step.sort, step.place)
        return steady if step.place.callers else _common([steady, self._final])

    def _steady(self, sort: Hashable, otherwise: Hashable) -> Integers:
        return self._common_at(sort if sort in self._seen else otherwise)

    def _context(self, site: Site, integers: Integers) -> _Context:
        return _Context(integers, self._preferences(self._function(site)))

    def _function(self, site: Site) -> ast.AST | None:
        return self._function_at(site.node, site.syntax)

    def _preferred_in(self, function: ast.AST | None) -> dict[str, int]:
        nodes = [*ast.walk(function)] if function else []
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        variables = {node.id for node in nodes if isinstance(node, ast.Name)}
        mentioned = self._said[function] | (attributes & self._sizes)
        own = (variables if function else self._final.keys()) & self._sizes
        return dict.fromkeys(mentioned, _MENTIONED) | dict.fromkeys(own, _VARIABLE)

    def _copy(self, operand: Operand, context: _Context) -> Operand:
        axes = self._worded(operand, context, self._asked.get(operand.key, {}))
        return operand if axes == operand.axes else replace(operand, axes=axes)

    def _worded(self, operand: Operand, context: _Context, asked: _Asked) -> tuple[Factors, ...]:
        def holds(name: str, size: int) -> bool:
            values = context.integers.get(name)
            # The `h` of a pattern or a comment has nothing to do with a tensor called `h`.
            return values is None or size in values or not (values or name in self._sizes)

        def worded(factor: Factor) -> Factor:
            if not factor.names and not factor.parts:
                return factor
            wanted = asked.get((factor.origin, factor.size))
            name = max(
                (name for name in factor.names if holds(name, factor.size)),
                key=lambda name: (context.preferences.get(name, _OTHER), name == wanted),
                default="",
            )
            parts = tuple(map(worded, factor.parts))
            is_same = (name, parts) == (factor.name, factor.parts)
            return factor if is_same else factor._replace(name=name, parts=parts)

        return tuple(tuple(map(worded, axis)) for axis in operand.axes)


def _sort_of(returned: Return, depth: int) -> Hashable:
    return returned.place, depth, *(value.layout.shape for value in returned.values)


def _common(seen: Iterable[Integers]) -> Integers:
    """A variable that changed has -1, which is no size."""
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
