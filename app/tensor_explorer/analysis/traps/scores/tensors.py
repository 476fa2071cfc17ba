"""What can be told about one tensor from its values and from the steps just behind it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....traces import properties as facts
from ....traces.model import Kind, Operand, Step
from ..history import History, input_axes, is_elementwise, main_input, only_moves, values_of

Cells = NDArray[np.bool]
HIDING = -20.0
"""A score this far below the others has next to no weight."""
_MOST_READ = 300_000
_MOST_COMPUTED = 20_000
_SMALL = 1e-3


def compact_values(operand: Operand, most_read: int = _MOST_READ) -> NDArray[Any] | None:
    """A tensor's real values, if they are quick to read. Axes of stride 0 are cut to size 1."""
    tensor = operand.tensor
    is_slow = tensor.storage.source and tensor.storage_size > _MOST_COMPUTED
    if is_slow or not tensor.layout.size:
        return None
    tensor = tensor[tuple(slice(None if by else 1) for by in tensor.layout.strides)]
    values = values_of(replace(operand, tensor=tensor), most_read)
    return values if values is not None and values.dtype.kind in "biuf" else None


def is_mask(operand: Operand, history: History) -> bool:
    """Whether a tensor holds only 0 and 1: it is made from booleans or a triangle, or has both."""
    if not operand.tensor.shape:
        return False
    if operand.tensor.dtype.kind == "b":
        return True
    for step in history.trail(operand):
        source = main_input(step)
        made = history.behind(source, only_moves) if step.fact(facts.Triangle) else None
        if made and made.fact(facts.Constant) == facts.Constant(1.0):
            return True
        combines = step.fact(facts.Combines)
        is_opposite = combines and (combines.by, combines.left) == ("subtract", 1.0)
        if source is None or not (only_moves(step) or is_opposite):
            break
        if source.tensor.dtype.kind == "b":
            return True
    return step_height(operand) == 1


def step_height(operand: Operand, most_read: int = _MOST_READ) -> float | None:
    """The one value besides 0, in a tensor that holds just these two."""
    values = compact_values(operand, most_read)
    # Most tensors give themselves away at once.
    if values is None or len({*values.flat[:8].tolist()}) > 2:
        return None
    others = values[values != 0]
    is_two_valued = 0 < others.size < values.size and (others == others[0]).all()
    return float(others[0]) if is_two_valued else None


def cells_of(mask: Operand, value: float) -> Cells | None:
    """Where a mask has this value, if its values can be read."""
    values = compact_values(mask)
    return None if values is None else np.asarray(values == value)


def varies(cells: Cells, axis: int) -> bool:
    """Whether cells differ along an axis, which counts from the right."""
    return cells.ndim >= -axis and bool((cells != cells.take([0], axis)).any())


def hides_zeros(mask: Operand) -> bool | None:
    """Whether a mask's zeros are meant to be hidden. A position sees itself, and the first key."""
    if (zeros := cells_of(mask, 0)) is None:
        return None
    is_square = zeros.ndim > 1 and zeros.shape[-1] == zeros.shape[-2]
    for seen in (*([zeros.diagonal(0, -2, -1)] if is_square else []), zeros[..., 0]):
        if seen.all() or not seen.any():
            return not seen.any()
    return None


def is_small_change(step: Step) -> bool:
    """Whether a step only guards against 0 or overflow, as `x + 1e-9` and a clamp do."""
    match step.properties[0] if step.properties else None:
        case facts.Combines("add" | "max", float(by), _) | facts.Combines(
            "add" | "max", _, float(by)
        ):
            return abs(by) <= _SMALL
        case facts.Applies("clamp"):
            return True
    return False


class LayerOutput(NamedTuple):
    """Says that a tensor comes from a layer, whose output features are now on `axis`.

    It `is_raw` if nothing has squashed or normalised its values since.
    """

    axis: int | None
    is_raw: bool


def layer_behind(operand: Operand, history: History) -> LayerOutput | None:
    """The latest linear layer or convolution that a tensor comes from, if it is near."""
    places: list[int | None] = [*range(len(operand.axes))]
    is_raw = True
    for step in history.trail(operand):
        if (features := _features_of(step, history)) is not None:
            return LayerOutput(places.index(features) if features in places else None, is_raw)
        source = main_input(step)
        if source is None or step.fact(facts.Contracts) or step.fact(facts.Attends):
            break
        is_raw &= _leaves_raw(step)
        axes = input_axes(step, source)
        places = [None if each is None else axes[each] for each in places]
    return None


def _features_of(step: Step, history: History) -> int | None:
    if (slides := step.fact(facts.Slides)) and len(step.inputs) > 1 and slides.axes[0]:
        return slides.axes[0] - 1
    product = step.fact(facts.Contracts)
    if product is None or not step.output.axes:
        return None
    if not product.is_layer:  # As in `x @ W`, where W was drawn and may have been trained.
        weight = product.factors[-1]
        if len(weight.axes) != 2 or product.summed[-1] != (0,) or len(product.factors) != 2:
            return None
        column = (*step.output.tensor.shape[:1], 1)
        for reader, _ in history.readers(step):
            adds = (combines := reader.fact(facts.Combines)) and combines.by == "add"
            if adds and step.output.tensor.shape != column == reader.inputs[-1].tensor.shape:
                return 0  # `W @ X + b` has a sample in each column.
        made = next((x for x in history.ancestors(weight) if not x.fact(facts.Keeps)), None)
        if made and made.kind is not Kind.NEW:
            return None
    return len(step.output.axes) - 1


def _leaves_raw(step: Step) -> bool:
    if combines := step.fact(facts.Combines):
        is_bias = combines.by == "add" and len({x.tensor.shape for x in step.inputs}) > 1
        return is_bias or step.fact(facts.Keeps) is not None
    if applies := step.fact(facts.Applies):
        return applies.function == "rectifier"
    return only_moves(step) or bool(is_elementwise(step) and step.fact(facts.Keeps))
