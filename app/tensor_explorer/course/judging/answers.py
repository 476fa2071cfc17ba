"""Parses a learner's typed answer, and says how a wrong one differs from the right one."""

import re
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any, Literal

import numpy as np

from ...core import TensorError
from ...core.errors import counted
from ...explorers.shared.parsing import (
    MAX_NDIM,
    join_thousands,
    normalise_text,
    parse_number,
    parse_numbers,
    parse_values,
    quote_text,
)
from ..model import Exercise
from .comparing import describe_difference

TupleMeaning = Literal["shape", "permutation", "other"]

MAX_VALUES = 1_000_000
"""A larger array is not turned into lists, since they could use up the memory."""
_YES_OR_NO = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_UNIT = re.compile(r"(?<![a-z])(elements?|values?|numbers?|bytes?|(?-i:B)|axis|axes)\.?$", re.I)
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


def tuple_meaning(asked: Exercise, wanted: Any) -> TupleMeaning:
    """Tell from the exercise whether a tuple answer is a shape, a permutation or neither."""
    if not _is_per_axis(wanted):
        return "other"
    if re.search(r"(\.shape|\.size\(\)|broadcast_shapes\(.*\))\s*$", asked.answer):
        return "shape"
    lists_axes = sorted(wanted) == [*range(len(wanted))]
    return "permutation" if lists_axes and re.search("permut|transpos", asked.ask) else "other"


def read_answer(text: str, wanted: Any, meaning: TupleMeaning) -> Any:
    """Read `text` as the same sort of thing as `wanted`.

    Raises TensorError if it cannot be read, or if it is right only when read in another way.
    """
    text = normalise_text(text)
    given = _read(text, wanted)
    if meaning == "permutation":
        given = tuple(axis + len(wanted) if -len(wanted) <= axis < 0 else axis for axis in given)
    if is_same(given, wanted):
        return given
    if question := _ambiguity_question(text, given, wanted, meaning):
        raise TensorError(question)
    return given


def _read(text: str, wanted: Any) -> Any:
    if not text:
        raise TensorError("Give an answer first.")
    word = text.strip(".!'\"‘’“”").lower()
    if isinstance(wanted, bool):
        if word not in _YES_OR_NO:
            raise TensorError("Answer yes or no.")
        return _YES_OR_NO[word]
    if isinstance(wanted, str):
        return wanted if wanted.lower() in (word, text.lower()) else word
    if _is_per_axis(wanted):
        return parse_numbers(text, "(4, 7)", most=max(len(wanted), MAX_NDIM))
    if isinstance(wanted, list | tuple):
        return parse_values(text)
    return parse_number(_UNIT.sub("", text) or text)


def _ambiguity_question(text: str, given: Any, wanted: Any, meaning: TupleMeaning) -> str:
    """A question for the learner, if a wrong answer may only be written in an unusual way."""
    for question, rewrite in _OTHER_READINGS.items():
        with suppress(TensorError):
            if is_same(_read(rewrite(text), wanted), wanted):
                return question
    if _is_per_axis(wanted) and len(given) == len(wanted) and meaning != "permutation":
        pairs = zip(given, wanted, strict=True)
        if all(ours == theirs or ours < 0 <= theirs for ours, theirs in pairs):
            return f"What does {quote_text(str(min(given)))} stand for? Write that number out."
    return ""


def describe_mistake(given: Any, wanted: Any, meaning: TupleMeaning) -> str:
    """Say what is wrong with an answer, without revealing the right one."""
    if _is_per_axis(wanted):
        return _describe_tuple_mistake(given, wanted, meaning)
    if isinstance(wanted, list | tuple):
        return describe_difference(given, wanted, is_typed=True)
    if isinstance(wanted, bool | str):
        return "Not this time. Work it through once more, or take the hint."
    if given != given or wanted != wanted:  # A NaN is neither too large nor too small.
        return describe_difference(given, wanted, is_typed=True)
    if abs(given - wanted) == 1:
        return "That is off by one. If you counted places, remember that the first one is 0."
    return f"Not yet: {format_answer(given)} is too {'large' if given > wanted else 'small'}."


def _describe_tuple_mistake(
    given: tuple[int, ...], wanted: tuple[int, ...], meaning: TupleMeaning
) -> str:
    if len(given) != len(wanted):
        if meaning == "shape" and [n for n in given if n != 1] == [n for n in wanted if n != 1]:
            fault = "one too many" if len(given) > len(wanted) else "one missing"
            if abs(len(given) - len(wanted)) == 1:
                return f"Close. An axis of size 1 is still an axis, and your answer has {fault}."
        return f"That has {counted(len(given), 'number')}, and the answer has {len(wanted)}."
    if sorted(given) == sorted(wanted):
        return "Those are the right numbers, in the wrong order."
    wrong = [axis for axis in range(len(wanted)) if given[axis] != wanted[axis]]
    return f"Look again at {'axis' if len(wrong) == 1 else 'axes'} {', '.join(map(str, wrong))}."
