"""The choices of how a step is drawn, and what they come to."""

from ....scene.model import Choice
from ....scene.readings import tensor_readings
from ....traces.model import Kind, Note, Step, Trap
from ..colouring.colour_by import Tint, tints_among
from ..operands import operands_of

FEW = 24
"""A tensor with no more values than this is always drawn as numbers."""


def reading_menu(step: Step, reading: str) -> list[Choice]:
    tensors = [operand.tensor for operand in operands_of(step).values()]
    options = {"auto": "Automatic", "numbers": "Numbers"}
    options |= {each: f"{each} picture" for tensor in tensors for each in tensor_readings(tensor)}
    if len(options) == 2 and all(x.has_values and x.layout.size <= FEW for x in tensors):
        return []
    return [
        Choice("reading", "Show as", reading if reading in options else "auto", options, "menu")
    ]


def colour_menu(step: Step, colour: str) -> list[Choice]:
    tints = _tints(step)
    options = {"auto": "Automatic", "values": "Values"}
    names = [tint.name for tint in tints.values() if tint.owner]
    for key, tint in tints.items():
        # A number is offered for an axis that no name leads to, such as either T of (T, T).
        if key == tint.name:
            options[key] = key
        elif key == colour or tint.name not in tints or names.count(tint.name) > 1:
            options[key] = f"{tint.name}, {key}"
    value = colour if colour in options else "auto"
    return [Choice("colour", "Colour by", value, options, "menu")] if tints else []


def chosen_tint(colour: str, step: Step, opened: Note | None, shows_traps: bool) -> Tint | None:
    """By itself, a reshape with a trap is coloured by the axis whose entries it mixes up."""
    if colour == "values":
        return None
    if tint := _tints(step).get(colour):
        return tint
    for note in (
        (opened, *step.notes) if shows_traps and step.kind in (Kind.VIEW, Kind.COPY) else ()
    ):
        if isinstance(note, Trap) and note.astray and note.astray.elements:
            moved = [axis for axis, entry in enumerate(note.astray.elements[0]) if entry]
            return Tint.of_axis(step.inputs[note.astray.input], moved[0]) if moved else None
    return None


def _tints(step: Step) -> dict[str, Tint]:
    return tints_among([*operands_of(step).values()])
