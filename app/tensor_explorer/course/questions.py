"""Makes one question from an exercise and a seed. Seed 0 is the question as the lesson has it."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from html import escape, unescape
from random import Random
from typing import Any

import numpy as np

from .formulas.placeholders import PLACEHOLDER
from .formulas.values import value_mathml
from .model import Exercise

_IN_HTML = re.compile(r"(?P<power><m(?:sub)?sup>)?<mn>(?P<number>\{\{[^<]+?\}\})</mn>|\{\{.+?\}\}")
_CODE_FIELDS = ("setup", "answer", "starter", "solution", "check")


def question(exercise: Exercise, seed: int) -> Exercise:
    """The exercise with its placeholders filled in."""
    chance = Random(seed)

    def pick(own: Any, others: Iterable[Any]) -> Any:
        options = list(others)
        # Only random() is promised to repeat in every Python version, and seeds are stored.
        return options[int(chance.random() * len(options))] if seed else own

    names: dict[str, Any] = {"pick": pick, "np": np, "math": math}
    exec(exercise.vary, names)

    def code(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: str(eval(match[1], names)), text)

    def markup(match: re.Match[str]) -> str:
        if not match["number"]:
            return escape(code(unescape(match[0])))
        power = match["power"] or ""
        return power + value_mathml(code(unescape(match["number"])), is_base=bool(power))

    def html(text: str) -> str:
        return _IN_HTML.sub(markup, text)

    filled: dict[str, Any] = {name: code(getattr(exercise, name)) for name in _CODE_FIELDS}
    filled |= {name: html(getattr(exercise, name)) for name in ("ask", "hint", "why")}
    settings = {name: code(value) for name, value in exercise.settings.items()}
    if exercise.explorer == "playground" and exercise.starter:
        settings.setdefault("code", filled["starter"])
    return replace(
        exercise,
        **filled,
        settings=settings,
        mistakes=[(code(wrong), html(advice)) for wrong, advice in exercise.mistakes],
        options=[(html(text), html(advice)) for text, advice in exercise.options],
    )


def next_seed(exercise: Exercise, seed: int) -> int:
    """The next seed whose question differs from this one."""
    current = question(exercise, seed)
    later = range(seed + 1, seed + 50)
    return next((other for other in later if question(exercise, other) != current), seed + 1)
