"""Builds the playground's menus *Show as* (numbers or picture) and *Colour by* (value or axis)."""

from ....scene.model import Choice
from ....scene.readings import tensor_readings
from ....traces.model import Kind, Note, Step, Trap
from ..colouring.colour_by import ColourBy, colour_by_options
from ..operands import operands_of

MAX_ALWAYS_NUMBERS = 24
"""A tensor this small is always drawn as numbers, so it needs no menu unless it is an image."""


def reading_menu(step: Step, reading: str) -> list[Choice]:
    tensors = [operand.tensor for operand in operands_of(step).values()]
    options = {"auto": "Automatic", "numbers": "Numbers"}
    options |= {each: f"{each} picture" for tensor in tensors for each in tensor_readings(tensor)}
    if len(options) == 2 and all(
        x.has_values and x.layout.size <= MAX_ALWAYS_NUMBERS for x in tensors
    ):
        return []
    return [
        Choice("reading", "Show as", reading if reading in options else "auto", options, "menu")
    ]


def colour_menu(step: Step, colour: str) -> list[Choice]:
    offered = _offered_axes(step)
    options = {"auto": "Automatic", "values": "Values"}
    names = [colour_by.name for colour_by in offered.values() if colour_by.owner]
    for key, colour_by in offered.items():
        # A number is offered for an axis that no name leads to, such as either T of (T, T).
        if key == colour_by.name:
            options[key] = key
        elif key == colour or colour_by.name not in offered or names.count(colour_by.name) > 1:
            options[key] = f"{colour_by.name}, {key}"
    value = colour if colour in options else "auto"
    return [Choice("colour", "Colour by", value, options, "menu")] if offered else []


def resolve_colour_by(
    colour: str, step: Step, open_trap: Note | None, shows_traps: bool
) -> ColourBy | None:
    """The axis that the `colour` setting asks for, or None to colour by value.

    By default, a reshape that was flagged as a likely bug is coloured by the axis that it mixes up.
    """
    if colour == "values":
        return None
    if colour_by := _offered_axes(step).get(colour):
        return colour_by
    if not shows_traps or step.kind not in (Kind.VIEW, Kind.COPY):
        return None
    for note in (open_trap, *step.notes):
        if isinstance(note, Trap) and note.misplaced and note.misplaced.elements:
            moved = [axis for axis, entry in enumerate(note.misplaced.elements[0]) if entry]
            return ColourBy.of_axis(step.inputs[note.misplaced.input], moved[0]) if moved else None
    return None


def _offered_axes(step: Step) -> dict[str, ColourBy]:
    return colour_by_options([*operands_of(step).values()])
