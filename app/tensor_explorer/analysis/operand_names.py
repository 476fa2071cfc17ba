"""Chooses the names that pictures and notes give to an operation's inputs and output.

Each name can take a `[index]` or `.method()` after it, and none shadows a variable of the code.
"""

import re
from dataclasses import replace

from ..traces.model import Note, Step
from .labels import operand_texts

MAX_TITLE = 24
_CHAIN = re.compile(r"…?[\w.]+((\((?:[^()]|\([^()]*\))*\)|\[[^][]*\])[\w.]*)*")
_OUTER_LAYER = re.compile(r"…?\w+\.(?!grad$)")
_PARAMETERS = {"x": 0, "ids": 0, "scores": 0, "target": 1, "mask": 3}
"""The placeholders in the code of an error's note, each with the input that it stands for."""
_PARAMETER = re.compile(rf"(?<![\w.])({'|'.join(_PARAMETERS)})(?=\.\w|\[| == | as it was)")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def short_name(name: str) -> str:
    """A tensor's name as a title. A path loses its outer layers first, so that `.grad` stays."""
    most = MAX_TITLE + 8 * (" " in name)  # Words can wrap.
    while len(name) > most and (outer := _OUTER_LAYER.search(name)):
        name = f"{name[: outer.start()]}…{name[outer.end() :]}"
    return shortened(name, most)


def input_title(step: Step, number: int, otherwise: str = "") -> str:
    """Name an input as the code wrote it, if that is short."""
    if number >= len(step.inputs):
        return unused_name(otherwise, step)
    operand, text = step.inputs[number], operand_texts(step)[number]
    maker = operand.made_at.site  # As for a tensor that a backward pass reads.
    if not text and maker.syntax and maker.node and operand.made_at is not step.place:
        text = maker.syntax.text_of(maker.node)
    if len(text) > MAX_TITLE and (last := re.search(r"\.\w+(\([^()]*\))?$", text)):
        text = f"…{last[0]}" if _CHAIN.fullmatch(text) else ""
    if text and text != operand.name and len(text) <= MAX_TITLE:
        return text if _CHAIN.fullmatch(text) else f"({text})"
    otherwise = otherwise or (f"input{number + 1}" if number else "input")
    return short_name(operand.name) or unused_name(otherwise, step)


def output_title(step: Step) -> str:
    otherwise = "picture" if step.paint else "result"
    return short_name(step.output.name) or unused_name(otherwise, step)


def with_input_names(note: Note, failed: Step) -> Note:
    """Replace placeholders such as `x` and `target` in an error's note with the inputs' names."""

    def title(found: re.Match[str]) -> str:
        if found[1] == "mask" and len(failed.inputs) > 4:  # It could be either of two.
            return unused_name("mask", failed)
        return input_title(failed, _PARAMETERS[found[1]], found[1])

    return replace(note, text=_PARAMETER.sub(title, note.text))


def unused_name(name: str, step: Step) -> str:
    """Return `name`, or a variant of it if the code uses that name already."""
    syntax = step.place.site.syntax
    taken = {*(step.integers or ()), *(syntax.variable_names if syntax else ())}
    while name in taken:
        name = "its_input" if name == "x" else f"its_{name}"
    return name
