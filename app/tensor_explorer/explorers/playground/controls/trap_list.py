"""Builds the list of a run's *traps*: likely bugs that raise no error, such as a wrong reshape.

The *open* trap is the one that the user clicked, whose explanation and fix are shown.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from ....running.notebooks import is_notebook
from ....scene.model import Fix, Remark, Scene, TrapButton, TrapList
from ....traces.model import Note, Step, Trace, Trap


def traps_at(trace: Trace, step: Step) -> list[Note]:
    """A step's traps, then those of the whole run. The setting `trap` counts these, from 1."""
    return [note for note in (*step.notes, *trace.notes) if note.topic == "trap"]


def trap_title(note: Note) -> str:
    title = note.title if isinstance(note, Trap) else ""
    return title or re.split(r"(?<=\.)\s|\n", note.text)[0].removesuffix(".")


def trap_remark(note: Note) -> Remark:
    figure = [[line] for line in note.figure]
    return Remark([note.text], "warning", figure, "Ask for the hint to see more of this trap.")


def add_trap_list(
    scene: Scene, trace: Trace, step: Step, open_trap: Note | None, code: str
) -> Scene:
    """Put the list of traps above a scene's controls. The version for exercises omits the fix."""
    entries = [*_trap_buttons(trace, step, open_trap)]
    if not entries:
        return scene
    remarks = scene.remarks
    if open_trap:  # Its note goes first, where it is seen without scrolling.
        own = trap_remark(open_trap)
        remarks = [own, *(replace(each, leads=False) for each in remarks if each != own)]

    def listing(base: Scene, fix: Fix | None) -> Scene:
        return replace(base, controls=[[TrapList(entries, fix)], *base.controls], remarks=remarks)

    return replace(
        listing(scene, _fix(open_trap, code)),
        spoiler_free=listing(scene.spoiler_free or scene, None),
    )


def _repeat_key(step: Step, note: Note) -> object:
    """A key that is equal for the repeats of a trap in a loop or in layers, whatever the sizes."""
    return step.span, re.sub(r"\d+", "", trap_title(note))


@lru_cache(maxsize=1)
def _first_occurrences(trace: Trace) -> dict[object, tuple[Step, Note]]:
    firsts: dict[object, tuple[Step, Note]] = {}
    for step in trace.steps:
        for note in step.notes:
            if note.topic == "trap":
                firsts.setdefault(_repeat_key(step, note), (step, note))
    return firsts


def _trap_buttons(trace: Trace, shown: Step, open_trap: Note | None) -> Iterator[TrapButton]:
    def entry(step: Step, note: Note, place: str, is_open: bool) -> TrapButton:
        number = 0 if is_open else traps_at(trace, step).index(note) + 1
        settings = {"operation": str((shown if is_open else step).number), "trap": str(number)}
        return TrapButton(trap_title(note), place, settings, is_open)

    for repeat_key, (step, note) in _first_occurrences(trace).items():
        place = f"Line {step.span.line}" if step.span else f"Step {step.number:,}"
        yield entry(
            step, note, place, open_trap is not None and repeat_key == _repeat_key(shown, open_trap)
        )
    for note in trace.notes:
        if note.topic == "trap":
            yield entry(shown, note, "This run", note is open_trap)


def _fix(note: Note | None, code: str) -> Fix | None:
    """The fix that a trap offers, with its position in the editor's `code` if it can be applied."""
    if not isinstance(note, Trap):
        return None
    # A notebook's spans are in its cells, and not in its text.
    if note.fix is None or is_notebook(code):
        return Fix(note.meant) if note.meant else None
    span = note.fix.span
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", code))]
    start, end = starts[span.line - 1] + span.column, starts[span.end_line - 1] + span.end_column
    return Fix(note.fix.text, code[start:end], start)
