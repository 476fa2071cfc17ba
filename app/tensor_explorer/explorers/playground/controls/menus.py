"""Builds the playground's menus *Show as* (numbers or picture) and *Colour by* (value or axis)."""

from collections.abc import Iterable

from ....scene.model import Choice
from ....scene.readings import photo_reading, tensor_readings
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


def resolve_menus(
    reading: str, colour: str, step: Step, traps: Iterable[Note | None]
) -> tuple[str, ColourBy | None]:
    """The reading to draw a step in, and the axis to colour it by, or None to colour by value.

    By default, a reshape that one of `traps` flags is coloured by the axis that it mixes up. A
    photo is shown as a photo instead, since its own colours show the scramble.
    """
    if colour == "values":
        return reading, None
    if colour_by := _offered_axes(step).get(colour):
        return reading, colour_by
    for note in traps if step.kind in (Kind.VIEW, Kind.COPY) else ():
        if isinstance(note, Trap) and note.misplaced and note.misplaced.elements:
            source = step.inputs[note.misplaced.input]
            if reading == "auto" and (as_photo := photo_reading(source.tensor)):
                return as_photo, None
            moved = [axis for axis, entry in enumerate(note.misplaced.elements[0]) if entry]
            return reading, ColourBy.of_axis(source, moved[0]) if moved else None
    return reading, None


def _offered_axes(step: Step) -> dict[str, ColourBy]:
    return colour_by_options([*operands_of(step).values()])
