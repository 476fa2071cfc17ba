"""`explain --shapes`: the code with what each line gave, its layers, its traps and its error."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..analysis.layer_tree import LayerRow, layer_tree
from ..analysis.lines import Line, lines_of
from ..analysis.results import results_text
from ..running.forms.lines import split_lines
from ..traces.model import Step, Trace
from .as_text import error_lines, joined, note_lines, skipped_lines

USUAL_WIDTH = 120
_MIN_CODE = 36
_MAX_RESERVED = 48
"""For the shapes. The few that need more run on, so that they do not cut every line of code."""
_CUT = "..."


def to_shapes(trace: Trace, source: str, unfold: bool = False, width: int = USUAL_WIDTH) -> str:
    skipped = {each.line for each in trace.skipped}
    code = {x.number: x.text for x in split_lines(source.rstrip()) if x.number not in skipped}
    return joined([code_lines(trace, code, width).values(), [findings_text(trace, unfold)]])


def findings_text(trace: Trace, unfold: bool = False) -> str:
    """All that follows the code."""
    blocks = [layer_lines(trace, unfold), _trap_lines(trace)]
    if trace.skipped:
        blocks.append(skipped_lines(trace.skipped))
    blocks += [_remarks(trace), note_lines(trace.notes, "")]
    if trace.error is not None:
        blocks.append(error_lines(trace.error))
    return joined(blocks)


def code_lines(
    trace: Trace, code: Mapping[int, str], width: int, offset: int = 0, at: Step | None = None
) -> dict[int, str]:
    """Each of these lines with its marks, in the call or turn around a step.

    The number that it shows is less than its own by `offset`.
    """
    if not trace.steps:
        return {}
    # After an error, it is the last call or turn that matters.
    chosen, lines = at or (trace.steps[-1] if trace.error else None), lines_of(trace)
    shown = {line.number: line for line in lines.at(chosen)}
    marks = {n: _marks(line, lines.varies(n)) for n, line in shown.items() if n in code}
    # A listing has no menu of calls, so a line that only a later one ran says which that was.
    for line in () if chosen else lines.elsewhere():
        if line.number in code:
            traps = shown.get(line.number, line).traps
            marks[line.number] = _marks(replace(line, traps=traps), True)
    code = {number: _printable(text) for number, text in code.items()}
    digits, listed = len(str(max(code) - offset)), {}
    room = width - digits - 2
    reserved = min(max(map(_width, marks.values()), default=0), _MAX_RESERVED) + 2
    longest = max((_width(text) for number, text in code.items() if marks.get(number)), default=0)
    column = min(longest, max(room - reserved, _MIN_CODE))
    for number, text in code.items():
        if mark := marks.get(number):
            text = f"{_padded(_cut(text, column), column)}  {mark}"
        else:
            text = _cut(text, max(room, _MIN_CODE))
        listed[number] = f"{number - offset:>{digits}}  {text}".rstrip()
    return listed


def _marks(line: Line, needs_round: bool) -> str:
    found = {
        line.round: line.has_error or (line.text and needs_round),
        "copy": line.copies,
        "TRAP": line.traps,
        "ERROR": line.has_error,
        "calls what failed": line.leads_to_error and not line.has_error,
    }
    words = ", ".join(word for word, holds in found.items() if word and holds)
    return f"{line.text}  [{words}]".lstrip() if words else line.text


def layer_lines(trace: Trace, unfold: bool) -> Iterator[str]:
    rows = [cells for row in layer_tree(trace) for cells in _layer_cells(row, 0, unfold)]
    if not rows:
        return
    rows.insert(0, ("Layer", "Input", "Output", "Parameters", ""))
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for *texts, count, remark in rows:
        cells = [*map(_padded, texts, widths), count.rjust(widths[3]), remark]
        yield "  ".join(cells).rstrip()
    if trace.misses_layer_calls:
        yield "There were more calls of layers than are listed here."


def _layer_cells(row: LayerRow, depth: int, unfold: bool) -> Iterator[tuple[str, ...]]:
    if unfold and row.members:
        for member in row.members:
            yield from _layer_cells(member, depth, unfold)
        return
    shared = "shared" if row.shared == row.parameters else f"{row.shared:,} shared"
    remarks = {shared: row.shared, f"{row.times:,} calls": row.times > 1}
    yield (
        _printable("  " * depth + row.title),
        results_text(row.inputs),
        "failed" if row.has_failed else results_text(row.outputs),
        f"{row.parameters:,}" if row.parameters else "",
        ", ".join(remark for remark, holds in remarks.items() if holds),
    )
    for child in row.children if unfold or not row.is_repeat else ():
        yield from _layer_cells(child, depth + 1, unfold)


def _trap_lines(trace: Trace) -> Iterator[str]:
    """Once for each expression and kind of trap, though a loop may commit it in every turn."""
    said: set[object] = set()
    for step in trace.steps:
        for note in (note for note in step.notes if note.topic == "trap"):
            if (key := (step.span, getattr(note, "title", "") or note.text)) in said:
                continue
            yield from [""] if said else []
            said.add(key)
            place = f" on line {step.span.line}" if step.span else ""
            within = f" ({label})" if (label := lines_of(trace).label(step)) else ""
            yield f"Trap{place}{within}: {_printable(step.source)}"
            yield from note_lines([note], "   ", with_topic=False)


def _remarks(trace: Trace) -> Iterator[str]:
    if not trace.steps and trace.error is None:
        yield "This made no array or tensor."
    if trace.first_missed is not None:
        yield f"From step {trace.first_missed:,} on, some lines ran without their steps being kept."


def _printable(text: str) -> str:
    """With no tab, and nothing that would move a terminal's cursor or take no room in it."""
    shown = (each for each in text.expandtabs(4) if unicodedata.category(each) != "Cf")
    return "".join(each if each.isprintable() else " " for each in shown).rstrip()


def _widths(text: str) -> Sequence[int]:
    """How many columns each character takes: 2 for a Chinese one, and 0 for a combining accent."""
    return [
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    ]


def _width(text: str) -> int:
    return sum(_widths(text))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _cut(text: str, width: int) -> str:
    """Its start is kept, with the name that it assigns to. It ends at a space if one is near."""
    if _width(text) <= width:
        return text
    room, end = width - len(_CUT), 0
    for taken in _widths(text):
        if (room := room - taken) < 0:
            break
        end += 1
    space = text.rfind(" ", max(end - 12, 0), end)
    return text[: space + 1 if space > 0 else end] + _CUT
