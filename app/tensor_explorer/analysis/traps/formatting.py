"""Formats tensors, axes and elements for the text of a trap (a warning of a likely mistake)."""

from collections.abc import Iterable, Sequence

from ...core import Index
from ...traces.factors import axis_name, shape_text
from ...traces.model import Operand, Place, Step
from ...traces.note_tables import columns
from ..labels import operand_texts

_LONGEST_NAME = 24


def input_text(step: Step, number: int, otherwise: str = "this tensor") -> str:
    """An input as the code wrote it, if that is short."""
    text = operand_texts(step)[number]
    return text if 0 < len(text) <= _LONGEST_NAME else step.inputs[number].name or otherwise


def shape_of(operand: Operand) -> str:
    return shape_text(operand.tensor.shape, operand.axes)


def axis_of(operand: Operand, axis: int) -> str:
    """An axis by its number and name, such as "axis 1 (T)"."""
    name = axis_name(operand.axes[axis])
    return f"axis {axis} ({name})" if name else f"axis {axis}"


def index_text(index: Iterable[object]) -> str:
    return f"[{', '.join(map(str, index))}]"


def index_along(ndim: int, axis: int, entry: int = 1) -> Index:
    """The index that is `entry` on one axis, and 0 on all others."""
    return tuple(entry if each == axis else 0 for each in range(ndim))


def table(headings: Sequence[str], rows: Iterable[Iterable[Iterable[object]]]) -> tuple[str, ...]:
    """Format a table whose cells are indices."""
    return columns([headings, *([*map(index_text, row)] for row in rows)])


def line_of(where: Step | Place, seen_from: Step | None = None) -> str:
    """Where a step or a place is, such as "line 7", for the text of a trap on another step."""
    span = where.span if isinstance(where, Step) else where.site.span
    if seen_from and not (span and seen_from.span and span.line != seen_from.span.line):
        return "this line"
    return f"line {span.line}" if span else "an earlier line"
