"""Formats the small text tables of shapes and strides that go under an explanatory `Note`."""

from collections.abc import Mapping, Sequence

from ..core import Shape
from ..core.reshaping import Unmergeable


def alignment(shapes: Sequence[Shape], clashes: Sequence[bool]) -> tuple[str, ...]:
    """Align shapes from the right, with a ^ under each column for which `clashes` is true."""
    rows = [[str(shape), *[""] * (len(clashes) - len(shape)), *map(str, shape)] for shape in shapes]
    if any(clashes):
        rows.append(["", *("^" if clash else "" for clash in clashes)])
    return columns(rows)


def stride_table(obstacle: Unmergeable) -> tuple[str, ...]:
    layout, axes = obstacle.layout, range(obstacle.layout.ndim)
    marks = ("^" if axis in (obstacle.outer, obstacle.inner) else "" for axis in axes)
    return columns(
        [
            ["axis", *map(str, axes)],
            ["size", *map(str, layout.shape)],
            ["stride", *map(str, layout.strides)],
            ["", *marks],
        ]
    )


def shape_table(shapes: Mapping[str, Shape], marked: Sequence[int]) -> tuple[str, ...]:
    axes = range(max(map(len, shapes.values())))
    rows = [["axis", *map(str, axes)]]
    for name, shape in shapes.items():
        rows.append([name, *map(str, shape), *[""] * (len(axes) - len(shape))])
    if marked:
        rows.append(["", *("^" if axis in marked else "" for axis in axes)])
    return columns(rows)


def columns(rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Format rows of cells as right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return tuple("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)
