"""Validates the data of simulated charts such as `plt.plot`, as matplotlib would. None is drawn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from ...core import Shape
from ...traces import recorder
from .ignored import IgnoredObject
from .reading import read

_LINES = {"plot", "semilogx", "semilogy", "loglog"}
CHARTS = {
    *_LINES,
    *("scatter", "hist", "bar", "barh", "stem", "step", "errorbar", "fill_between", "boxplot"),
    *("contour", "contourf", "pcolormesh", "axhline", "axvline"),
}


def chart(accept: IgnoredObject, /, *args: Any, **kwargs: Any) -> Any:
    name = accept._last_name
    shapes = [_shape(each) for each in args]
    result = accept()
    if "data" in kwargs or any(isinstance(each, IgnoredObject) for each in args):
        return result
    if name in _LINES:
        return [result] * sum(_lines(shapes))
    x, y, *_ = *shapes, None, None
    if name == "scatter" and x is not None and y is not None and prod(x) != prod(y):
        raise ValueError(f"scatter needs a y for each x, but their shapes are {x} and {y}.")
    return result


def _shape(data: Any) -> Shape | None:
    """The shape of a chart's argument, or None for text, such as a format."""
    if isinstance(data, str | IgnoredObject):
        return None
    if recorder.is_traced(data) or not hasattr(data, "__len__"):
        return read(data)[0].shape or (1,)
    # Some charts take rows of different lengths.
    rows = {_shape(row) if hasattr(row, "__len__") else None for row in data}
    row = rows.pop() if len(rows) == 1 else None
    return (len(data), *(row if row and row != (1,) else ()))


def _lines(shapes: Sequence[Shape | None]) -> Iterator[int]:
    """How many lines each group of arguments draws. A group is `[x], y, [format]`."""
    while shapes:
        group = [each for each in shapes[:2] if each is not None]
        shapes = shapes[2:] if shapes[2:3] != [None] else shapes[3:]
        if not group:
            continue
        x, y = group[0], group[-1]
        if x[0] != y[0]:
            raise ValueError(f"A line needs a y for each x, but their shapes are {x} and {y}.")
        if len(deepest := max(x, y, key=len)) > 2:
            raise ValueError(f"Lines are drawn from one axis or two, but this is {deepest}.")
        across, up = prod(x[1:]), prod(y[1:])
        if min(across, up) > 1 and across != up:
            raise ValueError(f"Each column is a line, but x has {across} and y has {up}.")
        yield max(across, up) if across and up else 0
