"""Makes a question from an exercise and a random seed, by filling in its `{{placeholders}}`.

Seed 0 gives the question as the lesson has it. The button "Another one" moves on to a later seed.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from html import escape, unescape
from random import Random
from typing import Any, NamedTuple

import numpy as np

from .formulas.placeholder_values import value_mathml
from .model import Exercise
from .placeholders import PLACEHOLDER

_PLACEHOLDER_IN_HTML = re.compile(
    r"(?P<power><m(?:sub)?sup>)?<mn>(?P<number>\{\{[^<]+?\}\})</mn>|\{\{.+?\}\}"
)
_CODE_FIELDS = ("setup", "answer", "starter", "solution", "check")


class Variant(NamedTuple):
    """One run of an exercise's `vary`: the values that `pick` gave, and the variables it set."""

    picked: list[Any]
    names: dict[str, Any]


class _TooManyVariants(Exception):
    """Stops a run of `vary` in `all_variants`."""


def make_question(exercise: Exercise, seed: int) -> Exercise:
    """The exercise with its placeholders filled in."""
    return fill_in(exercise, seeded_variant(exercise, seed))


def seeded_variant(exercise: Exercise, seed: int) -> Variant:
    random = Random(seed)
    # Only random() is promised to repeat in every Python version, and seeds are stored.
    return _run_vary(
        exercise, lambda own, options: options[int(random.random() * len(options))] if seed else own
    )


def all_variants(exercise: Exercise, most: int) -> list[Variant] | None:
    """The lesson's own variant, and one for each combination of options. None if that is too many.

    The options of a call may depend on earlier calls, so they are counted as the calls come.
    """
    variants = [seeded_variant(exercise, 0)]
    planned: list[int] = []
    calls: list[tuple[int, int]] = []  # The place that each call took, and its number of options.

    def choose(_: Any, options: list[Any]) -> Any:
        # A `vary` that draws until it likes the values would get the same ones for ever.
        if max(len(variants), len(options), len(calls)) > most:
            raise _TooManyVariants
        place = planned.pop(0) if planned else 0
        calls.append((place, len(options)))
        return options[place]

    while True:
        try:
            variants.append(_run_vary(exercise, choose))
        except _TooManyVariants:
            return None
        while calls and calls[-1][0] + 1 == calls[-1][1]:
            calls.pop()
        if not calls:
            return variants
        planned[:] = [place for place, _ in calls]
        planned[-1] += 1
        calls.clear()


def _run_vary(exercise: Exercise, choose: Callable[[Any, list[Any]], Any]) -> Variant:
    picked: list[Any] = []

    def pick(own: Any, others: Iterable[Any]) -> Any:
        picked.append(choose(own, list(others)))
        return picked[-1]

    names: dict[str, Any] = {"pick": pick, "np": np, "math": math}
    exec(exercise.vary, names)
    return Variant(picked, names)


def fill_in(exercise: Exercise, variant: Variant) -> Exercise:
    """The exercise with its placeholders filled in from the variant's variables."""

    def fill_code(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: str(eval(match[1], variant.names)), text)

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
        if any(source for source, _ in exercise.checked_variables):
            settings.setdefault("dependence", "1")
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
