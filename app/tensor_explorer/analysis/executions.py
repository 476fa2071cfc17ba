"""Arranges a run as a tree of function calls, loop iterations and their statements."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..traces.model import (
    FunctionReturn,
    IterationCounts,
    Place,
    Position,
    Scope,
    Site,
    Step,
    StepSummary,
    Trace,
)
from ..traces.syntax import statement_of

Event = Step | StepSummary | FunctionReturn
_Level = tuple[Scope | ast.stmt, Site | None]


@dataclass(eq=False)
class Execution:
    """A node of the tree: a call, a loop iteration, one run of a statement, or the whole run.

    `count` is a scope's count over the whole run, and `iteration` an iteration's number within this
    run of its loop, if that can be told. A statement's `events` are all that happened during it,
    each with the site in the statement that led to it. A loop's first line may run before each
    iteration, and then the two are `partner`s.
    """

    of: Scope | ast.stmt | None = None
    parent: Execution | None = None
    count: int = 0
    iteration: int | None = None
    events: list[tuple[Site, Event]] = field(default_factory=list)
    children: dict[Scope | ast.stmt, list[Execution]] = field(default_factory=dict)
    partner: Execution | None = None
    # For the loops directly in it: the count just before their first iteration.
    bases: dict[Position, int | None] = field(default_factory=dict)

    def outwards(self) -> Iterator[Execution]:
        each: Execution | None = self
        while each:
            yield each
            each = each.parent

    @property
    def start(self) -> Position:
        """Where its code begins. A loop's first line and its iterations begin at the same place."""
        if isinstance(self.of, ast.stmt):
            return self.of.lineno, self.of.col_offset
        return self.of.start if self.of else (0, 0)

    @property
    def is_call(self) -> bool:
        return isinstance(self.of, Scope) and bool(self.of.name)


class ExecutionTree:
    """The tree of one run. `statements` lists its statement nodes in the order they began."""

    def __init__(self, trace: Trace) -> None:
        self.whole = Execution()
        self.statements: list[Execution] = []
        self.around: dict[Step, Execution] = {}
        """The innermost execution around each step that was kept."""
        self._calls: dict[Execution, dict[Scope, list[Execution]]] = {}
        self._ever_called: dict[object, set[Scope]] = {}
        known: list[Step | StepSummary] = [*trace.steps, *trace.summaries]
        self._known = {0, *(each.number for each in known), trace.step_count + 1}
        self._totals = trace.iterations
        self._chains: dict[Place, list[_Level]] = {}
        self._open: list[Execution] = []
        self._iterations: IterationCounts = {}
        events: list[Event] = [*known, *trace.returns]
        for event in sorted(events, key=_time):
            self._add(event)

    def execution_of(self, step: Step | None) -> Execution:
        return self.around.get(step, self.whole) if step else self.whole

    def is_whole(self, first: Event, last: Event) -> bool:
        """Whether the steps just before `first` and after `last` are known, so none is missing."""
        before = first.after if isinstance(first, FunctionReturn) else first.number - 1
        after = (last.after if isinstance(last, FunctionReturn) else last.number) + 1
        return before in self._known and after in self._known

    def shown(self, chosen: Step | None) -> Iterator[tuple[Execution, bool]]:
        """Yield the statements of one call of each function, and of one iteration of each loop.

        Those are the calls and iterations around the step, and else the first ones nearest to it. A
        statement comes with True if its call or iteration is one of several outside the chosen one.
        """
        chain = [*self.execution_of(chosen).outwards()]
        near = {*chain, *(each.partner for each in chain if each.partner)}
        own = next(each for each in chain if not isinstance(each.of, ast.stmt))
        inside = chain[: chain.index(own) + 1]

        def within(
            execution: Execution, is_outside: bool, is_any: bool
        ) -> Iterator[tuple[Execution, bool]]:
            is_outside &= execution is not own
            if isinstance(execution.of, ast.stmt):
                yield execution, is_any
            taken = {each.start for each in near if each.parent is execution}
            for of, (first, *others) in execution.children.items():
                if first.is_call:
                    continue
                if found := next((each for each in (first, *others) if each in near), None):
                    yield from within(found, is_outside, is_any)
                elif first.start not in taken or (isinstance(of, ast.stmt) and not others):
                    yield from within(first, is_outside, is_any or (is_outside and bool(others)))

        yield from within(self.whole, True, False)
        open_calls = {each.of: each for each in reversed(chain) if each.is_call}
        for function in self._calls.get(self.whole, ()):
            if call := open_calls.get(function):
                yield from within(call, True, False)
                continue
            # What one block calls belongs to that block, though the chosen one did not call it.
            home = next(x for x in chain if function in self._ever_called.get(x.of, ()))
            calls, is_outside = self._calls.get(home, {}).get(function, []), home not in inside
            for call in calls[:1]:
                yield from within(call, is_outside, is_outside and len(calls) > 1)

    def label(self, execution: Execution) -> str:
        """A label such as "call 3 of 12" or "turn 7", or "" for code that ran only once."""
        calls: list[str] = []
        iterations: list[str] = []
        for each in execution.outwards():
            if not isinstance(each.of, Scope):
                continue
            total = self._totals.get(each.of.start, 0)
            if each.of.name:
                calls = [f"call {each.count:,} of {total:,}"] if total > 1 else []
                break
            if total > 1:
                iterations.append(
                    f"turn {each.iteration:,}" if each.iteration else f"turn {each.count:,} in all"
                )
        return ", ".join(filter(None, [*calls, ", inner ".join(reversed(iterations))]))

    def _add(self, event: Event) -> None:
        if event.place not in self._chains:
            self._chains[event.place] = _chain(event.place)
        chain = self._chains[event.place]
        # In a recursion, it is the innermost call that is new.
        depths = {of: depth for depth, (of, _) in enumerate(chain)}
        for depth, (of, site) in enumerate(chain):
            begins = isinstance(of, Scope) and depths[of] == depth and self._begun(of, event)
            if begins or depth >= len(self._open) or self._open[depth].of != of:
                self._open[depth:] = [self._new(of, depth, event, chain)]
            if site:
                self._open[depth].events.append((site, event))
        del self._open[len(chain) :]
        self._iterations = event.iterations
        if isinstance(event, Step):
            self.around[event] = self._open[-1] if self._open else self.whole

    def _begun(self, scope: Scope, event: Event) -> int:
        """How many calls or iterations of `scope` have begun since the previous event."""
        return event.iterations.get(scope.start, 0) - self._iterations.get(scope.start, 0)

    def _new(
        self, of: Scope | ast.stmt, depth: int, event: Event, chain: list[_Level]
    ) -> Execution:
        parent = self._open[depth - 1] if depth else self.whole
        new, before = Execution(of, parent), next(iter(self._open[depth:]), None)
        parent.children.setdefault(of, []).append(new)
        if not isinstance(of, Scope):
            self.statements.append(new)
            return new
        if of.name:
            for each in parent.outwards():
                self._calls.setdefault(each, {}).setdefault(of, []).append(new)
                self._ever_called.setdefault(each.of, set()).add(of)
        elif before and before.events and (before.start, self._begun(of, event)) == (of.start, 1):
            new.partner, before.partner = before, new
        deeper = sum(each == of for each, _ in chain[depth + 1 :])
        new.count = event.iterations.get(of.start, 0) - deeper
        if of.start not in parent.bases:
            # Iterations that left no event may belong to this run of the loop or to the one before.
            is_first_run = all(each.count <= 1 for each in parent.outwards())
            base = new.count - 1 if self._begun(of, event) == 1 else None
            parent.bases[of.start] = 0 if is_first_run else base
        if (base := parent.bases[of.start]) is not None:
            new.iteration = new.count - base
        return new


def _time(event: Event) -> float:
    return event.after + 0.5 if isinstance(event, FunctionReturn) else event.number


def _chain(place: Place) -> list[_Level]:
    """The scopes and statements around a place, the outermost first.

    The loops of a comprehension lie within their statement, and so does a lambda that it calls.
    """
    chain: list[_Level] = []
    latest = -1
    for site in (*place.callers, place.site):
        if (statement := statement_of(site.node, site.syntax)) is None:
            continue
        start = (statement.lineno, statement.col_offset)
        inner = [scope for scope in site.scopes if scope.start > start]
        if inner and chain and chain[latest][0] is statement:
            chain[latest] = (statement, site)
        else:
            before = [each for each in site.scopes if each.name or each not in inner]
            chain += [*((scope, None) for scope in before), (statement, site)]
            latest, inner = len(chain) - 1, [each for each in inner if each not in before]
        chain += [(scope, None) for scope in inner if (scope, None) not in chain[latest:]]
    return chain
