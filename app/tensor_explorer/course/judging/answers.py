"""Parses a learner's typed answer, and says how a wrong one differs from the right one."""

import re
from collections.abc import Callable
from contextlib import suppress
from math import nan, prod
from typing import Any, Literal

import numpy as np

from ...core import TensorError
from ...core.errors import counted
from ...explorers.shared.parsing import (
    MAX_NDIM,
    check_length,
    join_thousands,
    normalise_text,
    parse_number,
    parse_numbers,
    parse_values,
    quote_text,
)
from ..model import Exercise
from . import phrases
from .comparing import as_numeric_array, describe_difference
from .wording import Wording

TupleMeaning = Literal["shape", "permutation", "other"]

MAX_VALUES = 1_000_000
"""A larger array is not turned into lists, since they could use up the memory."""
_YES_OR_NO = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_MAX_CHARACTERS = 2_000
_SQUARE = re.compile(r"[(\[]?(\d+) ?(?:[xX×,]|-?by-?) ?\1[)\]]?")
_DECIMAL_COMMA = "Do you mean the comma as a decimal point? Write a point, as in 2.5."
_OTHER_READINGS: dict[str, Callable[[str], str]] = {
    "Do you mean a comma or a space as a mark of thousands? Leave those marks out.": (
        join_thousands
    ),
    "Do you mean the point as a mark of thousands? Leave those marks out.": (
        lambda text: re.sub(r"(?<=\d)\.(?=\d{3}\b)", "", text)
    ),
    "Do you mean one number for each axis? Put commas between them, since * multiplies.": (
        lambda text: text if "," in text else text.replace("*", ",")
    ),
    "Do you mean a sum, or two numbers? Put a space on both sides of + and -, or on neither.": (
        lambda text: re.sub(r"\s+(?=[-+])", "", text)
    ),
    _DECIMAL_COMMA: lambda text: re.sub(r"(?<=\d),(?=\d)", ".", text),
    "Do you mean / as the end of a row? Write ; there.": lambda text: text.replace(" / ", ";"),
    "Do you mean one number for each digit? Put commas between them.": (
        lambda text: ",".join(text) if text.isdigit() else text
    ),
    "Do you mean a product, or the side of a square? Give one number.": (
        lambda text: re.sub(r"^(\d+) ?[*xX×] ?\1$", r"\1", text)
    ),
    "Do you mean the side of a square, or a product? Give one number.": (
        lambda text: re.sub("[xX×]", "*", text) if _SQUARE.fullmatch(text) else text
    ),
}
"""Other ways to read an answer, each under the question to ask if that reading is right."""


def to_python_value(value: Any, depth: int = 0) -> Any:
    """An array as nested lists, and an order-0 array or a NumPy scalar as a Python number."""
    if depth > MAX_NDIM:
        raise TensorError("the answer is nested too deeply to type")
    if isinstance(value, np.ndarray | np.generic):
        if prod(max(size, 1) for size in value.shape) > MAX_VALUES:
            raise TensorError(f"an array of shape {value.shape} is too large to type")
        return value.tolist()
    if isinstance(value, list | tuple):
        items = [to_python_value(item, depth + 1) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value


def is_same(typed: Any, wanted: Any) -> bool:
    return not describe_difference(typed, wanted, is_typed=True)


def format_answer(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(format_answer, value))}]"
    if isinstance(value, float):
        return f"{value:.16g}" if value.is_integer() else f"{value:.6g}"
    return str(value)


def _is_per_axis(value: Any) -> bool:
    """Whether a value is a tuple of integers, as a shape, an index or strides are."""
    return isinstance(value, tuple) and all(isinstance(entry, int) for entry in value)


def example_form(wanted: Any) -> str:
    """Say what sort of answer to type, without giving it away."""
    if _is_per_axis(wanted):
        return "like (4, 7)"
    return "a list in [ ]" if isinstance(wanted, list | tuple) else "a number"


def _tuple_meaning(asked: Exercise, wanted: Any) -> TupleMeaning:
    """Tell from the exercise whether a tuple answer is a shape, a permutation or neither."""
    if not _is_per_axis(wanted):
        return "other"
    if re.search(r"(\.shape|\.size\(\)|broadcast_shapes\(.*\))\s*$", asked.answer):
        return "shape"
    lists_axes = sorted(wanted) == [*range(len(wanted))]
    return "permutation" if lists_axes and re.search("permut|transpos", asked.ask) else "other"


def read_answer(text: str, wanted: Any, asked: Exercise) -> Any:
    """Read `text` as the same sort of thing as `wanted`.

    Raises TensorError if it cannot be read, or if it is right only when read in another way.
    """
    if not (text := normalise_text(check_length(text, _MAX_CHARACTERS))):
        raise TensorError("Give an answer first.")
    if isinstance(wanted, bool | str):
        return _read_word(text, wanted)
    reader = _Reader(Wording(asked.ask), wanted, _tuple_meaning(asked, wanted))
    return reader.read(phrases.tidy(text) or text)


def _read_word(text: str, wanted: bool | str) -> bool | str:
    word = text.strip(".!'\"‘’“”").lower()
    if isinstance(wanted, str):
        return wanted if wanted.lower() in (word, text.lower()) else word
    if word not in _YES_OR_NO:
        raise TensorError("Answer yes or no.")
    return _YES_OR_NO[word]


class _Reader:
    """Reads numbers, with the words around them, as the answer to one question.

    The sort of `wanted` decides how a text is read. Its value only decides whether to ask.
    """

    def __init__(self, wording: Wording, wanted: Any, meaning: TupleMeaning = "other") -> None:
        self._wording, self._wanted, self._meaning = wording, wanted, meaning
        array = as_numeric_array(wanted)
        self._shape = () if array is None else array.shape

    def read(self, text: str) -> Any:
        """Read an equation, whose sides are labels, or values that have to agree."""
        *earlier, last = phrases.sides_of(self._without_names(text))
        if earlier and phrases.is_quotation(last, self._wording):  # As in 40 = Y[1, 2].
            last = earlier.pop()
        given = self._read_side(last)
        values = {side: self._value_unless_label(side) for side in earlier}
        # A second label is a step of the working, which may name anything.
        for label in [side for side, value in values.items() if value is None][:1]:
            phrases.check_label(label, self._wording)
        for side, value in values.items():
            if value is not None and not is_same(given, value):
                raise TensorError(
                    f"{quote_text(side)} and {quote_text(last)} are not equal. Which one is your "
                    "answer?"
                )
        return given

    def _without_names(self, text: str) -> str:
        """Rewrite named parts, such as `C=768, T=196`, as a list of their values."""
        if not self._shape:
            return text
        *label, last = phrases.sides_of(text)
        for before, named in (([], text), (label, last)):
            if parts := phrases.parts_in_order(named, self._wording):
                values = np.array([*map(_Reader(Wording(""), nan).read, parts)], object)
                is_matrix = len(self._wording.part_names) == values.size == prod(self._shape)
                listed = values.reshape(self._shape if is_matrix else -1).tolist()
                return " = ".join([*before, str(listed)])
        return text

    def _value_unless_label(self, side: str) -> Any:
        """The value of an earlier side of an equation, or None for a label such as `Y[1, 2]`."""
        try:
            return None if phrases.is_quotation(side, self._wording) else self._parse(side)
        except TensorError:
            if re.search(r"[^\W\d]|^\[.*\]$", side):
                return None
            raise

    def _read_side(self, text: str) -> Any:
        bare, unknown = phrases.without_words(text, self._wording)
        try:
            given = self._parse(bare)
        except TensorError:
            self._ask_if_right_otherwise(bare, _DECIMAL_COMMA)
            given, bare, unknown = self._parse(text), text, []  # [False True] ends in no unit.
        if unknown:
            raise TensorError(
                f"{quote_text(unknown[0])} cannot be read here. Give the answer in figures alone, "
                "in the unit that the question asks for."
            )
        if not is_same(given, self._wanted):
            self._ask_if_right_otherwise(bare, *_OTHER_READINGS)
            self._ask_if_incomplete(bare, given)
        return given

    def _parse(self, text: str) -> Any:
        wanted = self._wanted
        if _is_per_axis(wanted):
            given = parse_numbers(text, "(4, 7)", most=max(len(wanted), MAX_NDIM))
            ndim = len(wanted) if self._meaning == "permutation" else 0
            return tuple(axis + ndim if -ndim <= axis < 0 else axis for axis in given)
        if isinstance(wanted, list | tuple):
            return parse_values(text, has_rows=len(self._shape) == 2)
        square = _SQUARE.fullmatch(text)
        is_side = square and self._wording.is_length and join_thousands(text) == text
        return parse_number(square[1] if square and is_side else text)

    def _ask_if_right_otherwise(self, text: str, *questions: str) -> None:
        for question in questions:
            is_right = False
            with suppress(TensorError):
                is_right = is_same(self._parse(_OTHER_READINGS[question](text)), self._wanted)
            if is_right:
                raise TensorError(question)

    def _ask_if_incomplete(self, text: str, given: Any) -> None:
        """Ask about a size of -1, and about a matrix that is typed without any rows."""
        wanted = self._wanted
        if _is_per_axis(wanted) and len(given) == len(wanted) and self._meaning != "permutation":
            pairs = zip(given, wanted, strict=True)
            if all(ours == theirs or ours < 0 <= theirs for ours, theirs in pairs):
                size = quote_text(str(min(given)))
                raise TensorError(f"What does {size} stand for? Write that number out.")
        is_flat = len(self._shape) > 1 and not re.search(r"[(\[{;|]", text)
        if is_flat and len(given) == prod(self._shape):
            raise TensorError("Where does each row end? Write it like [[1, 2], [3, 4]].")


def describe_mistake(given: Any, wanted: Any, asked: Exercise) -> str:
    """Say what is wrong with an answer, without revealing the right one."""
    if _is_per_axis(wanted):
        return _describe_tuple_mistake(given, wanted, _tuple_meaning(asked, wanted))
    if isinstance(wanted, list | tuple):
        return describe_difference(given, wanted, is_typed=True)
    if isinstance(wanted, bool | str):
        hint = ", or take the hint" if asked.hint else ""
        return f"Not this time. Work it through once more{hint}."
    if given != given or wanted != wanted:  # A NaN is neither too large nor too small.
        return describe_difference(given, wanted, is_typed=True)
    if given == wanted + 1 and Wording(asked.ask).is_position:
        return "That is off by one. If you counted places, remember that the first one is 0."
    return f"Not yet: {format_answer(given)} is too {'large' if given > wanted else 'small'}."


def _describe_tuple_mistake(
    given: tuple[int, ...], wanted: tuple[int, ...], meaning: TupleMeaning
) -> str:
    if len(given) != len(wanted):
        short, long = sorted((given, wanted), key=len)
        without_a_one = (long[:at] + long[at + 1 :] for at, size in enumerate(long) if size == 1)
        if meaning == "shape" and short in without_a_one:
            fault = "one too many" if long is given else "one missing"
            return f"Close. An axis of size 1 is still an axis, and your answer has {fault}."
        return f"That has {counted(len(given), 'number')}, and the answer has {len(wanted)}."
    if sorted(given) == sorted(wanted) and meaning != "permutation":  # It always has those numbers.
        return "Those are the right numbers, in the wrong order."
    wrong = [axis for axis in range(len(wanted)) if given[axis] != wanted[axis]]
    if meaning == "shape":
        return (
            f"Look again at {'axis' if len(wrong) == 1 else 'axes'} {', '.join(map(str, wrong))}."
        )
    marked = ", ".join("?" if at in wrong else str(number) for at, number in enumerate(given))
    return f"Look again at the places with a question mark: ({marked})."
