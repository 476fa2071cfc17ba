"""Reads axis names (`NameClaim`s) from the patterns of einops and einsum."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ..factors import ClaimedFactor, ClaimSource, NameClaim
from ..model import Operand, Step
from ..syntax import last_name
from .values import Variables, attribute, integer, integer_of, value_of

_Term = list[tuple[str, ...]]
"""One side of a pattern: the names on each axis. An ellipsis counts as a name."""
_DOTS = ("...",)
_LAYERS = ("Rearrange", "Reduce")
_MAX_LENGTH = 500


def pattern_claims(
    step: Step, previous: Step | None, layer: object, variables: Variables
) -> list[NameClaim]:
    """The claims from the einops or einsum pattern that a step was called with.

    One call of einops makes several steps, and only the last one's result has the pattern's axes.
    """
    pattern, lengths = _pattern_at(step, layer, variables)
    if not pattern or not step.inputs:
        return []
    is_letters = step.operation == "einsum" and not re.search(r"\w\s+\w", pattern)
    given, wanted = _read(pattern, is_letters)
    source: ClaimSource = "einsum" if is_letters else "pattern"
    claims: list[NameClaim] = []
    if previous and _leads_to(previous, step):
        previous.claims = [each for each in previous.claims if each.input is not None]
        if previous.claims and previous.operation == "reshape":  # The first, which only splits.
            apart = [(name,) for names in given[0] for name in names or ("1",)]
            previous.claims += _claims(apart, None, previous.output, lengths, source)
    elif len(given) == len(step.inputs) or len(given) == 1:
        for number, term in enumerate(given):
            claims += _claims(term, number, step.inputs[number], lengths, source)
    if wanted is not None:
        claims += _claims(wanted, None, step.output, lengths, source)
    return claims


def _leads_to(previous: Step, step: Step) -> bool:
    is_same_call = previous.place is step.place and previous.iterations is step.iterations
    is_whole = step.operation in (*_LAYERS, "einsum")
    return is_same_call and not is_whole and previous.output.key == step.inputs[0].key


def _pattern_at(step: Step, layer: object, variables: Variables) -> tuple[str, dict[str, int]]:
    """The pattern that a step was called with, or "", and the axis lengths given with it."""
    call = step.place.site.node
    texts: list[object] = []
    lengths: dict[object, int | None] = {}
    if step.operation in _LAYERS:
        texts, own = [attribute(layer, "pattern")], attribute(layer, "axes_lengths")
        lengths = {name: integer(n) for name, n in own.items()} if type(own) is dict else {}
    elif isinstance(call, ast.Call):
        called = last_name(call)
        if called in ("rearrange", "reduce", "repeat", "einsum"):
            given = [*call.args, *(each.value for each in call.keywords)]
            texts = [value_of(each, variables) for each in given]
            lengths = {each.arg: integer_of(each.value, variables) for each in call.keywords}
    for text in texts:
        if type(text) is str and ("->" in text or step.operation == "einsum"):
            known = {name: n for name, n in lengths.items() if type(name) is str and n}
            return text[:_MAX_LENGTH], known
    return "", {}


@lru_cache(maxsize=256)
def _read(pattern: str, is_letters: bool) -> tuple[list[_Term], _Term | None]:
    word = r"\.\.\.|[A-Za-z]" if is_letters else r"\.\.\.|\w+"

    def term(text: str) -> _Term:
        return [tuple(re.findall(word, each)) for each in re.findall(rf"\([^()]*\)|{word}", text)]

    given, arrow, wanted = pattern.partition("->")
    return [*map(term, given.split(","))], term(wanted) if arrow else None


def _claims(
    term: Sequence[tuple[str, ...]],
    input: int | None,
    operand: Operand,
    lengths: dict[str, int],
    source: ClaimSource,
) -> Iterator[NameClaim]:
    shape = operand.tensor.shape
    spare = len(shape) - len(term)
    axes = [each for names in term for each in [names] * (spare + 1 if names == _DOTS else 1)]
    if len(axes) != len(shape):
        return
    for axis, names in enumerate(axes):
        parts = tuple(
            ClaimedFactor("", int(name))
            if name.isdecimal()
            else ClaimedFactor(name, lengths.get(name))
            for name in names
        )
        if any(part.name for part in parts) and "..." not in names:
            yield NameClaim(input, axis, parts, source)
