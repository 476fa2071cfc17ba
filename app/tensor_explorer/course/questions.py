"""Makes a question from an exercise and a random seed, by filling in its `{{placeholders}}`.

Seed 0 gives the question as the lesson has it. The button "Another one" moves on to a later seed.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from html import escape, unescape
from random import Random
from typing import Any

import numpy as np

from .formulas.placeholder_values import value_mathml
from .model import Exercise
from .placeholders import PLACEHOLDER

_PLACEHOLDER_IN_HTML = re.compile(
    r"(?P<power><m(?:sub)?sup>)?<mn>(?P<number>\{\{[^<]+?\}\})</mn>|\{\{.+?\}\}"
)
_CODE_FIELDS = ("setup", "answer", "starter", "solution", "check")


def make_question(exercise: Exercise, seed: int) -> Exercise:
    """The exercise with its placeholders filled in."""
    random = Random(seed)

    def pick(own: Any, others: Iterable[Any]) -> Any:
        options = list(others)
        # Only random() is promised to repeat in every Python version, and seeds are stored.
        return options[int(random.random() * len(options))] if seed else own

    names: dict[str, Any] = {"pick": pick, "np": np, "math": math}
    exec(exercise.vary, names)

    def fill_code(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: str(eval(match[1], names)), text)

    def fill_match(match: re.Match[str]) -> str:
        if not match["number"]:
            return escape(fill_code(unescape(match[0])))
        power = match["power"] or ""
        return power + value_mathml(fill_code(unescape(match["number"])), is_base=bool(power))

    def fill_html(text: str) -> str:
        return _PLACEHOLDER_IN_HTML.sub(fill_match, text)

    filled: dict[str, Any] = {name: fill_code(getattr(exercise, name)) for name in _CODE_FIELDS}
    filled |= {name: fill_html(getattr(exercise, name)) for name in ("ask", "hint", "why")}
    settings = {name: fill_code(value) for name, value in exercise.settings.items()}
    if exercise.explorer == "playground" and exercise.starter:
        settings.setdefault("code", filled["starter"])
    return replace(
        exercise,
        **filled,
        settings=settings,
        mistakes=[(fill_code(wrong), fill_html(advice)) for wrong, advice in exercise.mistakes],
        options=[(fill_html(text), fill_html(advice)) for text, advice in exercise.options],
    )


def next_seed(exercise: Exercise, seed: int) -> int:
    """The next seed whose question differs from this one."""
    current = make_question(exercise, seed)
    later = range(seed + 1, seed + 50)
    return next((other for other in later if make_question(exercise, other) != current), seed + 1)
