"""Reads the setting `words`, which labels the positions of a grid's axis, as in "T = The cat"."""

from dataclasses import replace

from ....core import TensorError
from ....scene.text import Axis

Words = dict[str, tuple[str, ...]]
"""For the name of an axis, the word at each of its positions."""


def parse_words(text: str) -> Words:
    """Read a line for each axis: its name, an equals sign, and words with spaces between them."""
    found: Words = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, sentence = (part.strip() for part in line.partition("="))
        if not (name and sentence):
            raise TensorError("Write words as an axis and its words, such as T = The cat sat down.")
        if name in found:
            raise TensorError(f"The words of {name} are given twice.")
        found[name] = tuple(sentence.split())
    return found


def with_words(axis: Axis, length: int, words: Words) -> Axis:
    """The axis with its words. It keeps its numbers unless there is one word for each position."""
    own = words.get(axis.name, ())
    return replace(axis, entry_names=own) if len(own) == length else axis
