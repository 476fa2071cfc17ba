"""Says why a step made a NaN or an infinity, or sent one back in its gradient."""

from __future__ import annotations

from contextlib import suppress
from math import inf, isfinite, isinf, isnan, nan, prod
from typing import NamedTuple

import numpy as np

from ....core import Index, Tensor
from ....traces.model import Kind, NotReplayable, Operand, Step
from ....traces.properties import (
    Applies,
    Attends,
    Combines,
    Fills,
    Keeps,
    Normalises,
    Pads,
    Reduces,
    Scores,
)
from ....traces.watching.non_finite import is_float, non_finite_in
from ..history import History, values_of

_ALL_MASKED = "its whole row is masked with -inf, which leaves the softmax 0/0"
_MAX_REPLAYED = 100_000


class Fault(NamedTuple):
    """An `element` that a step made "NaN", "inf" or "-inf"."""

    step: Step
    element: Index
    value: str
    reason: str


class _Element:
    """One element of a step's result, with the values that it was made from.

    A step that was rebuilt from a long run's last ones has no call. So the facts are those of
    `model`, the same operation in another turn of the loop.
    """

    def __init__(self, history: History, step: Step, index: Index | None) -> None:
        alike = (
            x for x in history.at_place[step.place] if x.operation == step.operation and x.call
        )
        self.step, self.index, self.model = step, index, step if step.call else next(alike, step)

    def own(self, operand: Operand) -> Operand:
        pairs = zip(self.model.inputs, self.step.inputs, strict=False)
        return next((own for other, own in pairs if other is operand), operand)

    def value(self, operand: Operand | float) -> float:
        """The number of an operand that was broadcast to this element, or NaN if it is unknown."""
        if not isinstance(operand, Operand):
            return operand
        values = values_of(self.own(operand), inf)
        if values is not None and self.index is not None:
            with suppress(ValueError, IndexError):
                return float(
                    np.broadcast_to(values, self.step.output.tensor.shape)[self.index].real
                )
        return nan


def fault_at(history: History, step: Step) -> Fault | None:
    """What went wrong in a step, unless the code wrote the value itself or expects it."""
    values = values_of(step.output, inf)
    if values is None or not step.inputs or step.kind is Kind.VIEW:
        return None
    bad = np.isnan(values) if np.isnan(values).any() else np.isinf(values)
    index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
    element, value = _Element(history, step, index), float(values[index].real)
    if element.model.expects_non_finite or not (reason := _reason(element, value)):
        return None
    return Fault(step, index, "NaN" if isnan(value) else f"{value:g}", reason)


def _reason(element: _Element, value: float) -> str:
    step, model = element.step, element.model
    first = step.inputs[0]
    too_large = f"it is too large for {step.output.tensor.dtype_name}"
    if model.fact(Fills) or (model.fact(Pads) and step.kind is Kind.COPY):
        return ""
    if combines := model.fact(Combines):
        left, right = element.value(combines.left), element.value(combines.right)
        return _arithmetic(combines.by, left, right, value, too_large)
    if applies := model.fact(Applies):
        return _function(applies.function, element.value(model.inputs[0]), too_large)
    if (normalises := model.fact(Normalises)) and normalises.to.endswith("probabilities"):
        return (
            _ALL_MASKED
            if non_finite_in(first.tensor) and _lacks(first, inf)
            else "its row holds inf"
        )
    if (attends := model.fact(Attends)) and (attends.mask or attends.padding):
        return "a query has all of its keys masked, which leaves the softmax 0/0"
    if not first.tensor.layout.size:
        return f"its input is empty, of shape {first.tensor.shape}, and a mean of nothing is 0/0"
    reduces = model.fact(Reduces)
    if (
        reduces
        and reduces.to == "spread"
        and prod(first.tensor.shape[x] for x in reduces.axes) == 1
    ):
        return "the spread of a single value divides by n - 1, which is 0"
    if scores := model.fact(Scores):
        targets = values_of(element.own(scores.target))
        if targets is not None and scores.ignored is not None and (targets == scores.ignored).all():
            return f"every target is the ignored {scores.ignored}, and a mean of nothing is 0/0"
        if non_finite_in(first.tensor):
            return "the loss counts a score that is infinite, as a masked one is"
    if any(non_finite_in(each.tensor) for each in step.inputs):
        return "it multiplies an infinity by 0, or subtracts one from another"
    if model.fact(Keeps):
        return (
            f"{element.value(model.inputs[0]):g} is too large for {step.output.tensor.dtype_name}"
        )
    is_assigned = step.kind is Kind.WRITE and (step.written or step.links[0] is None)
    if step.kind is Kind.COPY or is_assigned or _is_written(model):
        return ""
    if isinf(value):
        return f"{too_large}, or divides by 0"
    given = element.value(model.inputs[0]) if len(step.inputs) == 1 else nan
    return f"{step.operation} is not defined for {'this input' if isnan(given) else f'{given:.9g}'}"


def _lacks(operand: Operand, value: float) -> bool:
    values = values_of(operand, inf)
    return values is None or value not in values


def _arithmetic(by: str, left: float, right: float, value: float, too_large: str) -> str:
    if isnan(left) or isnan(right) or (isinf(value) and (isinf(left) or isinf(right))):
        return ""  # The code wrote it, as a number.
    sign = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"}.get(by, by)
    written = f"it is {left:g} {sign} {right:g}"
    is_overflow = isinf(value) and left and right
    return f"{written}, and {too_large}" if is_overflow else written


def _function(function: str, given: float, too_large: str) -> str:
    if function in ("log", "log1p", "sqrt", "rsqrt"):
        name = "square root" if function == "sqrt" else function
        return f"it is the {name} of {given:g}"
    if function == "reciprocal":
        return f"it is 1 / {given:g}"
    if function == "clamp":
        return ""
    return f"it is the {function} of {given:g}" + f", and {too_large}" * isfinite(given)


def _is_written(step: Step) -> bool:
    """Whether a call gives a NaN or an infinity for harmless floats too, so it was told to."""
    if step.call is None:
        return True
    if any(each.tensor.layout.size > _MAX_REPLAYED for each in step.operands):
        return False

    def harmless(operand: Operand) -> Tensor:
        copy = operand.tensor.copy()
        if is_float(copy) and not copy.coding and copy.has_values:
            copy.memory()[...] = np.random.default_rng(0).uniform(0.3, 0.7, copy.shape)
        return copy

    try:
        return bool(non_finite_in(step.call.replay(harmless)))
    except NotReplayable:
        return True
    except Exception:  # These values may not suit the call.
        return False


def slope_reason(history: History, step: Step, index: Index | None) -> str:
    """Why the gradient that passes back through a step is not finite."""
    element = _Element(history, step, index)
    model = element.model
    applies, combines, reduces = model.fact(Applies), model.fact(Combines), model.fact(Reduces)
    if any(non_finite_in(each.tensor) for each in (*step.inputs, step.output)):
        return "the step works on a NaN or an infinity"
    if applies and applies.function in ("sqrt", "rsqrt"):
        return "the slope of a square root at 0 is infinite"
    if combines and combines.by == "power":
        return "the slope of a power below 1 is infinite at 0"
    if reduces and reduces.to in ("norm", "spread"):
        return f"the {reduces.to} is 0, and the slope of its square root is infinite there"
    given = element.value(model.inputs[0]) if len(step.inputs) == 1 else nan
    where = "there" if isnan(given) else f"at {given:g}"
    return f"the slope of {step.operation} is infinite or too large {where}"
