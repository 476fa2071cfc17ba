"""Finds the result of each line of code, for the editor's margin and for `explain --shapes`."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..traces.caching import cached_for_trace
from ..traces.model import FunctionReturn, Kind, Scope, Site, Span, Step, Trace
from ..traces.syntax import ancestors
from .executions import Event, Execution, ExecutionTree
from .layer_calls import layer_paths
from .results import Events, Result, kept, library_results, results_of, results_text

_REMARKS = {"backward": "gradients", "step": "updates the parameters"}
"""The text shown in place of a shape, for calls that make many steps but have no one result."""


@dataclass(frozen=True)
class LineResult:
    """The tensors that a line gave in one call or loop iteration. A click selects `step`.

    `remark` stands in for the results of such a line as `loss.backward()`. `traps` are its steps
    with a likely mistake, in any call or iteration, this one's first. `has_error` also holds for
    all calls and iterations, and `leads_to_error` says that the line called the code that failed.
    `spans` are its expressions, from the innermost outwards. `repeat_label` is such as "call 3 of
    12".
    """

    number: int
    step: Step | None
    results: tuple[Result, ...] = ()
    remark: str = ""
    copies: tuple[Step, ...] = ()
    traps: tuple[Step, ...] = ()
    has_error: bool = False
    leads_to_error: bool = False
    spans: tuple[tuple[Span, Step], ...] = ()
    repeat_label: str = ""

    @property
    def text(self) -> str:
        return self.remark or results_text(self.results)


@dataclass(frozen=True)
class Occurrence:
    """One run of an operation that ran several times, with a `label` such as "call 3 of 12"."""

    label: str
    step: Step

    @property
    def has_trap(self) -> bool:
        return self.step.has_trap


class LineResults:
    """The results of a trace's lines, for any chosen step. `lines_of` gives a cached one."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._tree = trace, ExecutionTree(trace)
        self._known = library_results(trace)
        self._made: dict[tuple[int, Execution], LineResult] = {}
        self._numbers: dict[Execution, set[int]] = {}
        self._varying: dict[int, bool] = {}
        self._inner: set[ast.AST | None] = set()
        self._all: dict[int, list[Execution]] = {}
        self._traps: dict[int, list[Step]] = {}
        sites: dict[ast.AST | None, Site] = {}
        for each in self._tree.statements:
            own: dict[ast.AST | None, Site] = {site.node: site for site, _ in each.events}
            sites |= own
            self._numbers[each] = {_line_of(site) for site in own.values()}
            for number in self._numbers[each]:
                self._all.setdefault(number, []).append(each)
        for node, site in sites.items():
            outer = (sites[each] for each in ancestors(site.node, site.syntax) if each in sites)
            if any(_line_of(each) == _line_of(site) for each in outer):
                self._inner.add(node)
        for step in trace.steps:
            spans = (step.span_of(note) for note in step.notes if note.topic == "trap")
            for number in {span.line for span in spans if span}:
                self._traps.setdefault(number, []).append(step)

    def at(self, chosen: Step | None = None) -> list[LineResult]:
        """The lines in order, as they were in the call or iteration of the chosen step.

        All the lines of a function or a loop show the same call or iteration of it. One that did
        not run there has no results, and is listed only for a trap or an error.
        """
        around = self._tree.execution_of(chosen).outwards()
        iterations = {each.of: each.count for each in around if isinstance(each.of, Scope)}
        lines: dict[int, LineResult] = {}
        shown = sorted(self._tree.shown(chosen), key=lambda pair: pair[0].start)
        for execution, is_arbitrary in shown:
            for number in self._numbers[execution]:
                if not (is_arbitrary and self.varies(number)):
                    line = self._line_in_iterations(number, execution, iterations)
                    lines[number] = _merge_lines(lines[number], line) if number in lines else line
        for number, traps in self._traps.items():
            line = lines.get(number, LineResult(number, None))
            own = {step for _, step in line.spans}
            lines[number] = replace(line, traps=tuple(sorted(traps, key=lambda x: x not in own)))
        self._mark_error(lines)
        return [lines[number] for number in sorted(lines)]

    def elsewhere(self, chosen: Step | None = None) -> list[LineResult]:
        """The lines for which `at` has no step, each in the first call or iteration that ran it."""
        shown = {line.number for line in self.at(chosen) if line.step or line.text}
        return [
            self._line(n, executions[0]) for n, executions in self._all.items() if n not in shown
        ]

    def step_at(self, line: int, column: int | None, chosen: Step | None = None) -> Step | None:
        """The step of the innermost expression at a character, or else the step of that line."""
        lines = [*self.elsewhere(chosen), *self.at(chosen)]
        around = [
            (span, step)
            for each in lines
            for span, step in each.spans
            if column is not None and _start(span) <= (line, column) < _end(span)
        ]
        if around:
            return min(around, key=lambda pair: _size(pair[0]))[1]
        return next((each.step for each in lines if each.number == line), None)

    def occurrences(self, chosen: Step) -> list[Occurrence]:
        """Every kept run of the chosen step's operation, itself included, or [] if it ran once."""
        steps = self._alike.get(chosen, [])
        return [Occurrence(self.label(step), step) for step in steps] if len(steps) > 1 else []

    def varies(self, number: int) -> bool:
        """Whether a line gave different shapes in different calls or iterations."""
        if number not in self._varying:
            shapes: dict[object, set[object]] = {}
            for execution in self._all.get(number, ()):
                if results := self._line(number, execution).results:
                    shapes.setdefault(execution.of, set()).add(tuple(x.shape for x in results))
            self._varying[number] = any(len(each) > 1 for each in shapes.values())
        return self._varying[number]

    def label(self, step: Step) -> str:
        """Where in the run a step is, such as "call 3 of 12, blocks.2.attn" or "turn 7"."""
        execution = self._tree.execution_of(step)
        return ", ".join(filter(None, [self._tree.label(execution), self._paths.get(step)]))

    @cached_property
    def _paths(self) -> dict[Step, str]:
        return layer_paths(self._trace)

    @cached_property
    def _alike(self) -> dict[Step, list[Step]]:
        """For each step, the steps that match it in other calls and iterations.

        One expression may make several steps, which are matched by their position among them.
        """
        counts: dict[object, int] = {}
        groups: dict[object, list[Step]] = {}
        for step, around in self._tree.around.items():
            if node := step.place.site.node:
                key = (around, node, step.operation)
                counts[key] = counts.get(key, 0) + 1
                groups.setdefault((node, step.operation, counts[key]), []).append(step)
        return {step: steps for steps in groups.values() for step in steps}

    def _line(self, number: int, execution: Execution) -> LineResult:
        if (number, execution) not in self._made:
            self._made[number, execution] = self._new_line(number, execution, execution.events)
        return self._made[number, execution]

    def _line_in_iterations(
        self, number: int, execution: Execution, iterations: Mapping[Scope, int]
    ) -> LineResult:
        """A line's result, limited to the given `iterations` of its comprehensions and lambdas."""
        if iterations.keys().isdisjoint(execution.children):
            return self._line(number, execution)

        def is_chosen(site: Site, event: Event) -> bool:
            inner = (x for x in site.scopes if x in iterations and x.start > execution.start)
            return all(event.iterations.get(scope.start, 0) == iterations[scope] for scope in inner)

        return self._new_line(
            number, execution, [each for each in execution.events if is_chosen(*each)]
        )

    def _new_line(self, number: int, execution: Execution, all_events: Events) -> LineResult:
        statement, label = execution.of, self._tree.label(execution)
        assert isinstance(statement, ast.stmt)
        events = [(site, event) for site, event in all_events if _line_of(site) == number]
        steps = [event for _, event in events if not isinstance(event, FunctionReturn)]
        own = [
            x for site, x in events if not isinstance(x, FunctionReturn) and x.place.site is site
        ]
        outermost = [(site, event) for site, event in events if site.node not in self._inner]
        remark = _REMARKS.get(own[-1].operation, "") if own and own[-1] is steps[-1] else ""
        results = []
        if outermost and not remark and self._tree.is_whole(outermost[0][1], outermost[-1][1]):
            results = results_of(
                statement, outermost, events[-1][1] is execution.events[-1][1], self._known
            )
        leads = [*(each.step for each in results), *map(kept, steps[-1:])]
        if remark:
            leads = [kept(each) for each in own if each.operation == own[-1].operation]
        step = next(filter(None, leads), None)
        copies = (kept(each) for each in own if each.kind is Kind.COPY and not remark)
        return LineResult(
            number,
            step,
            tuple(results),
            remark,
            copies=tuple(filter(None, copies)),
            spans=tuple(_spans(statement, events, step if remark else None)),
            repeat_label=label,
        )

    def _mark_error(self, lines: dict[int, LineResult]) -> None:
        error, failed = self._trace.error, self._trace.failed_step
        if error is None or error.line is None:
            return
        for number in map(_line_of, failed.place.callers if failed else ()):
            lines[number] = replace(
                lines.get(number, LineResult(number, None)), leads_to_error=True
            )
        line = lines.get(error.line, LineResult(error.line, failed))
        lines[error.line] = replace(line, has_error=True)


@cached_for_trace
def lines_of(trace: Trace) -> LineResults:
    return LineResults(trace)


def _line_of(site: Site) -> int:
    return site.span.line if site.span else 0


def _start(span: Span) -> tuple[int, int]:
    return span.line, span.column


def _end(span: Span) -> tuple[int, int]:
    return span.end_line, span.end_column


def _size(span: Span) -> tuple[int, int]:
    return span.end_line - span.line, span.end_column - span.column


def _spans(statement: ast.stmt, events: Events, instead: Step | None) -> list[tuple[Span, Step]]:
    """Each expression with the step of its result, or failing that with its last step."""
    by_node: dict[ast.AST | None, list[tuple[Site, Event]]] = {}
    for site, event in events:
        by_node.setdefault(site.node, []).append((site, event))
    spans = []
    for group in by_node.values():
        made: Iterable[Step | None] = [
            each.step for each in results_of(statement, group, False, {})
        ]
        steps = [kept(event) for _, event in group if not isinstance(event, FunctionReturn)]
        made = [instead] if instead and instead in steps else made
        step = next(filter(None, [*made, *steps[-1:]]), None)
        if step and (span := group[0][0].span):
            spans.append((span, step))
    return sorted(spans, key=lambda pair: _size(pair[0]))


def _merge_lines(first: LineResult, second: LineResult) -> LineResult:
    """Merge the results of two statements on one line."""
    results = first.results + second.results
    return replace(
        second,
        step=second.step or first.step,
        results=results,
        remark="" if results else ", ".join(filter(None, [first.remark, second.remark])),
        copies=first.copies + second.copies,
        spans=first.spans + second.spans,
    )
