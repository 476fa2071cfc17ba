"""How a trap speaks of tensors, axes and elements."""

from collections.abc import Iterable, Sequence

from ...core import Index
from ...errors.tables import columns
from ...traces.factors import axis_name, shape_text
from ...traces.model import Operand, Step
from ..labels import operand_texts

_LONGEST_NAME = 24


def called(step: Step, number: int, otherwise: str = "this tensor") -> str:
    """An input as the code wrote it, if that is short."""
    text = operand_texts(step)[number]
    return text if 0 < len(text) <= _LONGEST_NAME else step.inputs[number].name or otherwise


def shape_of(operand: Operand) -> str:
    return shape_text(operand.tensor.shape, operand.axes)


def axis_of(operand: Operand, axis: int) -> str:
    """Such as "axis 1 (T)"."""
    name = axis_name(operand.axes[axis])
    return f"axis {axis} ({name})" if name else f"axis {axis}"


def at(index: Iterable[object]) -> str:
    return f"[{', '.join(map(str, index))}]"


def unit(order: int, axis: int, entry: int = 1) -> Index:
    """The element that lies that far from the first, along one axis."""
    return tuple(entry if each == axis else 0 for each in range(order))


def table(headings: Sequence[str], rows: Iterable[Iterable[Iterable[object]]]) -> tuple[str, ...]:
    """Of indices."""
    return columns([headings, *([*map(at, row)] for row in rows)])
