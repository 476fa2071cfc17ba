"""Lists a run's traps (likely mistakes) for the reports."""

from typing import Any, NamedTuple

from ..traces.model import Note, Span, Step, Trace, Trap


class FoundTrap(NamedTuple):
    """A trap, with the code that it is about. One of the whole run has no step."""

    note: Note
    span: Span | None
    step: Step | None


def distinct_traps(trace: Trace) -> list[FoundTrap]:
    """Each trap once, though a loop may repeat it."""
    found = [FoundTrap(x, step.span_of(x), step) for step in trace.steps for x in step.notes]
    found += [FoundTrap(x, x.span if isinstance(x, Trap) else None, None) for x in trace.notes]
    firsts: dict[object, FoundTrap] = {}
    for each in (each for each in found if each.note.topic == "trap"):
        title = each.note.title if isinstance(each.note, Trap) else each.note.text
        firsts.setdefault((each.span, title), each)
    return [*firsts.values()]


class TrapEntry(dict[str, Any]):
    """A trap as the JSON gives it. Its fields can be read as keys or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"A trap has {', '.join(self)}, but no {name}.")
        return self[name]


def trap_entries(trace: Trace, file: str = "-") -> list[TrapEntry]:
    """Each trap once, with its own file and line. `file` is the path of a snippet on its own."""
    return [_entry(trace, note, span, file) for note, span, _ in distinct_traps(trace)]


def _entry(trace: Trace, note: Note, span: Span | None, file: str) -> TrapEntry:
    offers, files = note.offers if isinstance(note, Trap) else (), trace.files
    return TrapEntry(
        file=files.at(span.line if span else 1).path if files else file,
        line=files.own_line(span.line) if span else None,
        kind=note.kind if isinstance(note, Trap) else None,
        text=files.renumber(note.text),
        fix="\nor\n".join(offer.text for offer in offers) or None,
    )
