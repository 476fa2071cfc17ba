"""Finds integers that cannot hold their values: bytes that wrap around, and fractions cut to 0."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...traces import properties as facts
from ...traces.model import Operand, Step, Trap
from .arguments import rewrite_input
from .history import Found, History, only_moves
from .scores.tensors import compact_values

_EXACT: dict[str, Any] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "power": np.power,
}
_MOST_READ = 1_000_000
_FEWEST_FRACTIONS = 6


def integer_traps(history: History) -> Iterator[Found]:
    seen = set()
    for step in history.steps:
        dtype = step.output.tensor.dtype
        if dtype.kind in "iu" and not step.output.tensor.coding and step.span not in seen:
            # Wider integers wrap around on purpose, in hashes and random generators.
            trap = _wrapped(step, history) if dtype.itemsize <= 2 else None
            if trap := _truncated(step, history) or trap:
                seen.add(step.span)
                yield step, trap


def _truncated(step: Step, history: History) -> Trap | None:
    keeps = step.fact(facts.Keeps)
    values = (
        compact_values(keeps.source) if keeps and keeps.source.tensor.dtype.kind == "f" else None
    )
    if values is None or not np.abs(values).max() <= 1:
        return None
    if np.count_nonzero(values % 1) < max(_FEWEST_FRACTIONS, values.size / 2):
        return None
    for reader, _ in history.ahead(step, only_moves):
        combines = reader.fact(facts.Combines)
        if combines and combines.by == "subtract" and reader.inputs[0].key == step.inputs[0].key:
            return None  # As in `x - x.astype(int)`, which keeps the fractions.
    text = (
        "Were these fractions meant to become 0? They are all within 1 of it, and a cast to "
        f"{step.output.tensor.dtype_name} drops what follows the point. Scale or round them first."
    )
    return Trap(text, kind="truncated-cast", title="A cast turns fractions into 0")


def _wrapped(step: Step, history: History) -> Trap | None:
    match step.properties[0] if step.properties else None:
        case facts.Combines(by, left, right) if by in _EXACT:
            function, terms = _EXACT[by], [left, right]
        case facts.Applies("square"):
            function, terms = np.square, [*step.inputs]
        case _:
            return None
    values = [compact_values(x, _MOST_READ) if isinstance(x, Operand) else x for x in terms]
    if any(each is None for each in values) or _is_modular(step, history):
        return None
    limits, name = np.iinfo(step.output.tensor.dtype), step.output.tensor.dtype_name
    with np.errstate(all="ignore"):
        exact = np.asarray(function(*values, dtype=float))
    outside = exact[(exact < limits.min) | (exact > limits.max)]
    if not outside.size:
        return None
    text = (
        f"Was this meant to wrap around? {name} holds {limits.min} to {limits.max}, but a result "
        f"here would be {outside[0]:.0f}. Convert to a wider type first."
    )
    cast = "{}.float()" if step.output.library == "torch" else "{}.astype(float)"
    meant, edit = rewrite_input(step, step.inputs[0], cast)
    title = f"Arithmetic on {name} wraps around"
    return Trap(text, kind="integer-overflow", title=title, meant=meant, fix=edit)


def _is_modular(step: Step, history: History) -> bool:
    """Whether the result is summed back or cut to some bits, as in a delta code or a checksum."""
    ahead = history.ahead(
        step, lambda x: only_moves(x) or x.fact(facts.Joins) or x.fact(facts.Assigns)
    )
    ends = [reader for reader, _ in ahead]
    made = (history.behind(each, only_moves) for each in step.inputs)
    combines = step.fact(facts.Combines)

    def does(other: Step | None, *ways: str) -> bool:
        fact = other and other.fact(facts.Combines)
        return bool(
            other
            and fact
            and fact.by in ways
            and other.output.tensor.dtype == step.output.tensor.dtype
        )

    if combines and combines.by == "add" and any(does(each, "subtract") for each in made):
        return True
    undoes = ("and", "add") if combines and combines.by == "subtract" else ("and",)
    return any(each.fact(facts.Accumulates) or does(each, *undoes) for each in ends)
