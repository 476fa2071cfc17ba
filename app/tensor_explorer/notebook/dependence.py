"""Implements `dependence()`, which says who sees whom in one call of a real PyTorch model."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from types import FrameType
from typing import Any

from ..analysis.dependence import check_subjects
from ..analysis.dependence.assertions import Breach, Wanted, find_breach
from ..analysis.dependence.model import Dependence, Grid
from ..analysis.dependence.model_calls import subjects_of_call
from ..analysis.dependence.replay import finished
from ..analysis.dependence.subjects import Subject
from ..analysis.traps.formatting import shape_of
from ..analysis.traps.roles import BATCH, TIME
from ..real.memory import is_tensor
from ..real.one_call import record_call
from ..real.snapshots import forget_checksums
from ..real.watching import unwatched
from ..reports.dependence import dependence_lines
from ..running.checks import Checks
from ..traces.factors import Factors
from ..traces.model import NotReplayable, Operand, Step

_ROLES = {"batch": BATCH, "time": TIME}
_MAX_CALLERS = 6
_UNCONNECTED = "no recorded step leads from an input to a tensor in its result"


class ModelDependence:
    """Who sees whom in one call of a model. It can be printed, displayed and asserted on."""

    def __init__(
        self,
        model: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        entry: FrameType,
    ) -> None:
        __tracebackhide__ = True
        if not callable(model):
            raise TypeError(
                f"dependence() takes a model or a function, not {type(model).__name__}."
            )
        if "torch" not in sys.modules or not _holds_tensor([*args, *kwargs.values()]):
            raise TypeError("dependence() needs a PyTorch tensor among the model's inputs.")
        self._title = getattr(model, "__name__", type(model).__name__).strip("<>")
        self._model = model  # Its large weights are read in place.
        self._shown: list[Dependence] = []
        with unwatched():
            self._trace, inputs, outputs = record_call(model, args, kwargs, entry)
            passed, names = [each for _, each in inputs], dict[object, str]()
            for name, each in inputs:
                names.setdefault((each.storage_number, each.layout), name)
            tape = self._trace.tape
            subjects = [*subjects_of_call(self._trace, self._title, passed, outputs, tape)]
            for subject in subjects:
                subject.input.name = names[subject.input.key]
            self._checked = finished(check_subjects(self._trace, subjects, self._shown))
            self._subjects = [each for each in subjects if each in self._checked]

    def assert_independent(self, axis: int | str, *, input: str | None = None) -> None:
        """Fail unless the result at each position of this axis sees only the input at that one."""
        __tracebackhide__ = True
        self._assert("independent", axis, input)

    def assert_causal(self, axis: int | str, *, input: str | None = None) -> None:
        """Fail unless the result at each position of this axis sees no later one of the input."""
        __tracebackhide__ = True
        self._assert("causal", axis, input)

    def _assert(self, wanted: Wanted, axis: int | str, input: str | None) -> None:
        __tracebackhide__ = True
        with unwatched():
            forget_checksums()
            failure = self._failure(wanted, axis, input)
        if failure:
            raise AssertionError(failure)

    def _failure(self, wanted: Wanted, axis: int | str, input: str | None) -> str:
        __tracebackhide__ = True
        if not self._subjects:
            return f"{self._title} could not be checked: {_UNCONNECTED}."
        main = self._subject_of(input)
        number = _axis_number(main.input, axis)
        try:
            if breach := find_breach(main, grid := self._grid(main, number), wanted):
                return self._described(breach, main, grid, wanted)
        except NotReplayable as error:
            reason = self._trace.files.renumber(str(error))
            where = f"axis {number} of {main.input.name} {shape_of(main.input)}"
            return f"{self._title} could not be checked along {where}: {reason}."
        for subject, grid in self._along_same_axis(main, number, input is None):
            with suppress(NotReplayable):
                if breach := find_breach(subject, grid, wanted):
                    return self._described(breach, subject, grid, wanted)
        return ""

    def _subject_of(self, input: str | None) -> Subject:
        for subject in self._subjects:
            if input in (None, subject.input.name):
                return subject
        names = ", ".join(dict.fromkeys(each.input.name for each in self._subjects))
        raise ValueError(f"{input!r} is none of the inputs that were checked, which are: {names}.")

    def _grid(self, subject: Subject, axis: int) -> Grid:
        if subject.input.tensor.shape[axis] < 2:
            raise NotReplayable("it needs a size of 2 or more, so that there is something to see")
        for grid in self._checked[subject].every_grid:
            if grid.input_axis == axis:
                return grid
        raise NotReplayable("the result has this axis twice, or only a part of it")

    def _along_same_axis(
        self, main: Subject, axis: int, of_any_input: bool
    ) -> Iterator[tuple[Subject, Grid]]:
        """The grids of the same axis, for the model's other inputs and results."""
        wanted = [each.identity for each in main.input.axes[axis]]
        for subject in self._subjects:
            if subject is not main and (of_any_input or subject.input is main.input):
                for grid in self._checked[subject].grids:
                    if [each.identity for each in subject.input.axes[grid.input_axis]] == wanted:
                        yield subject, grid

    def _described(self, breach: Breach, subject: Subject, grid: Grid, wanted: Wanted) -> str:
        own = f"axis {grid.input_axis}"
        axis = own if grid.name == own else f"{own} ({grid.name})"
        first, *others = breach.columns
        at = f"{first} and {len(others)} more together" if others else first
        lines = [
            f"{self._title} is not {wanted} along {axis}: the result at position {breach.row} "
            f"changes with {subject.input.name} at position {at}. {breach.how}".rstrip(),
            *self._location(breach.cause),
        ]
        if breach.passes.span != breach.cause.span:
            lines += ["The change passes between positions here:", *self._location(breach.passes)]
        return "\n".join(lines)

    def _location(self, step: Step) -> Iterator[str]:
        """A step's file, line and source, its layer, and the lines that called it."""
        files, spans = self._trace.files, (each.span for each in reversed(step.place.callers))
        layers = [call.layer.kind for call in self._trace.layer_calls if step.number in call.steps]
        if step.span:
            file = files.at(step.span.line)
            lines = file.lines[step.span.line - file.offset - 1 : step.span.end_line - file.offset]
            source = " ".join(map(str.strip, lines))
            yield f"  {file.path}:{files.own_line(step.span.line)}: {source}"
        yield f"    in {step.operation}" + (f", within {' > '.join(layers)}" if layers else "")
        for span in [*filter(None, spans)][-_MAX_CALLERS:]:
            yield f"    called from {files.at(span.line).path}:{files.own_line(span.line)}"

    def __repr__(self) -> str:
        lines = [*dependence_lines(self._shown)]
        for step, trap in filter(None, (x.trap for each in self._shown for x in each.grids)):
            lines += [f"{trap.title}:", *islice(self._location(step), 1)]
        text = "\n".join(lines)
        reason = "the result shares no axis with the input" if self._subjects else _UNCONNECTED
        nothing = f"Who sees whom in {self._title}: not checked, since {reason}."
        return self._trace.files.renumber(text) or nothing

    @cached_property
    def _explorer(self) -> Any:
        from .components import component_class
        from .tracing import RecordedPlayground

        # The picture has the grids, so the text keeps only its headings and the lines of leaks.
        summary = "\n".join(x for x in repr(self).split("\n") if not x.startswith("   "))

        class Grids(RecordedPlayground):
            """The playground, opened on the grids and without the code's listing."""

            def listing(self) -> Sequence[tuple[int, str]]:
                return ()

            def report(self) -> str:
                return summary

        code = "\n".join(line for file in self._trace.files for line in file.lines)
        checks = Checks.with_dependences(self._trace, self._shown)
        return component_class(Grids)(trace=self._trace, checks=checks, code=code, dependence=1)

    def __panel__(self) -> Any:
        return self._explorer.__panel__() if self._shown else repr(self)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        data, metadata = self._explorer._repr_mimebundle_() if self._shown else ({}, {})
        return data | {"text/plain": repr(self)}, metadata


def _holds_tensor(value: object) -> bool:
    value = [*value.values()] if isinstance(value, Mapping) else value
    return any(map(_holds_tensor, value)) if isinstance(value, list | tuple) else is_tensor(value)


def _axis_number(input: Operand, axis: int | str) -> int:
    """The axis that a number or a name means. "batch" and "time" also mean their usual names."""
    __tracebackhide__ = True
    rank, tensor = len(input.axes), f"{input.name} {shape_of(input)}"
    if not isinstance(axis, str):
        if not -rank <= operator.index(axis) < rank:
            raise IndexError(f"There is no axis {axis} in {tensor}.")
        return axis % rank
    found = [number for number, each in enumerate(input.axes) if axis in _names(each)]
    if not found and (role := _ROLES.get(axis)):
        found = [n for n, each in enumerate(input.axes) if any(map(role.fullmatch, _names(each)))]
    if len(found) != 1:
        count = "Several axes are" if found else "No axis is"
        raise ValueError(f"{count} named {axis!r} in {tensor}. Give the axis as a number.")
    return found[0]


def _names(axis: Factors) -> set[str]:
    return {x for each in axis for x in (each.name, *each.names, *each.code_names) if x}
