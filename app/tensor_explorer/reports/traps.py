"""Lists a run's traps (likely mistakes) for the reports."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..analysis.dependence.model import Dependence
from ..traces.model import Caveat, Span, Step, Trace, Trap
from .columns import make_printable
from .locations import note_text


class FoundTrap(NamedTuple):
    """A trap, with the code that it is about. One of the whole run has no step."""

    note: Trap
    span: Span | None
    step: Step | None


def distinct_traps(trace: Trace) -> list[FoundTrap]:
    """Each trap once, though a loop may repeat it."""
    found = [
        FoundTrap(note, step.span_of(note) if step else note.span, step)
        for step, notes in [*((each, each.notes) for each in trace.steps), (None, trace.notes)]
        for note in notes
        if isinstance(note, Trap)
    ]
    firsts: dict[object, FoundTrap] = {}
    for each in found:
        firsts.setdefault((each.span, each.note.title), each)
    return [*firsts.values()]


class TrapEntry(dict[str, Any]):
    """A trap as the JSON gives it. Its fields can be read as keys or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"A trap has {', '.join(self)}, but no {name}.")
        return self[name]


def trap_entries(trace: Trace) -> list[TrapEntry]:
    """Each trap once, with its own file and line."""
    return [_entry(trace, *each) for each in distinct_traps(trace)]


def _entry(trace: Trace, note: Trap, span: Span | None, step: Step | None) -> TrapEntry:
    return TrapEntry(
        file=trace.files.path_at(span.line if span else None),
        line=trace.files.own_line(span.line) if span else None,
        kind=note.kind,
        text=note_text(trace, note, step),
        fix="\nor\n".join(offer.text for offer in note.offers) or None,
    )


def trap_line(trace: Trace, found: FoundTrap) -> str:
    """A trap as `FILE:LINE:COLUMN: KIND: text`. Columns count from 1, as editors expect."""
    entry, column = _entry(trace, *found), found.span.column + 1 if found.span else 1
    return make_printable(f"{entry.file}:{entry.line or 1}:{column}: {entry.kind}: {entry.text}")


def caveat_lines(trace: Trace, dependences: Sequence[Dependence] = ()) -> list[str]:
    """Where the check fell short, which the reader of a bare list of traps has to know."""
    lines = [note.text for note in trace.notes if isinstance(note, Caveat)]
    if trace.first_missed is not None:
        lines.append(f"From step {trace.first_missed:,} on, some lines may not have been checked.")
    lines += (
        f"Who sees whom in {each.title} was not checked: {grid.reason.removesuffix('.')}."
        for each in dependences
        for grid in each.grids
        if grid.pattern == "not checked"
    )
    return [*map(trace.files.renumber, dict.fromkeys(lines))]
