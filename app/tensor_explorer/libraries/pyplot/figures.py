"""Simulates matplotlib's pyplot, figures and axes, as far as code needs them to call `imshow`."""

from __future__ import annotations

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ..limits import NotSimulated
from ..numpy import adopt
from . import images
from .charts import CHARTS, chart
from .colours import DEFAULT_MAP, Shading, drawable, is_colour_map
from .ignored import IgnoredObject, member_of
from .reading import read

_MAX_AXES = 10_000
_ONLY_IN_PYPLOT = {"show", "xlabel", "ylabel", "xlim", "ylim", "xticks", "yticks", "subplot"}


class _PlotObject:
    """Base of the simulated objects. An unknown attribute not in `_lacks` is an `IgnoredObject`."""

    _name: str
    _lacks: frozenset[str] = frozenset()

    def __init__(self, pyplot: Pyplot) -> None:
        self._pyplot = pyplot

    def __getattr__(self, name: str) -> Any:
        if name in self._lacks:
            raise AttributeError(f"{self._name} has no {name}, though plt has.")
        member = member_of(self._name, name)
        return partial(chart, member) if name in CHARTS else member

    def __repr__(self) -> str:
        return f"<simulated {self._name}>"


class AxesImage(_PlotObject):
    """What imshow returns. Its colour map and limits can still be changed."""

    _name = "AxesImage"

    def __init__(self, shading: Shading) -> None:
        self._shading = shading

    def set_cmap(self, cmap: object) -> None:
        self._shading.colour_map = drawable(cmap)

    def set_clim(self, vmin: Any = None, vmax: Any = None) -> None:
        if vmax is None and isinstance(vmin, tuple | list):
            vmin, vmax = vmin
        shading = self._shading
        shading.low = shading.low if vmin is None else images.limit(vmin)
        shading.high = shading.high if vmax is None else images.limit(vmax)


class _Canvas(_PlotObject):
    """What both pyplot and an Axes can do."""

    def imshow(self, /, *args: Any, **kwargs: Any) -> AxesImage:
        pyplot = self._pyplot
        pyplot._image = AxesImage(images.imshow(pyplot._colour_map, *args, **kwargs))
        return pyplot._image

    def twinx(self, *_: object, **__: object) -> Axes:
        return Axes(self._pyplot)

    twiny = twinx


class Axes(_Canvas):
    _name = "Axes"
    _lacks = frozenset({*_ONLY_IN_PYPLOT, "colorbar", "savefig", "suptitle", "tight_layout"})

    def __init__(self, pyplot: Pyplot) -> None:
        super().__init__(pyplot)
        self.axes = self
        self.spines = _Spines.fromkeys(("left", "right", "bottom", "top"), IgnoredObject("Spine"))

    def __getattr__(self, name: str) -> Any:
        if name in ("flat", "flatten", "ravel", "reshape", "shape"):
            raise AttributeError(
                f"A single Axes has no {name}. subplots gives an array only for several, or with "
                "squeeze=False."
            )
        return super().__getattr__(name)

    matshow, inset_axes = _Canvas.imshow, _Canvas.twinx


class _Spines(dict[str, IgnoredObject]):
    """`ax.spines`, which can be looped over, and also picked as attributes or several at a time."""

    def __getitem__(self, key: object) -> IgnoredObject:
        return IgnoredObject("Spine")

    def __getattr__(self, name: str) -> IgnoredObject:
        return member_of("Axes.spines", name)


class Figure(_PlotObject):
    _name = "Figure"
    _lacks = frozenset({*_ONLY_IN_PYPLOT, "imshow", "matshow", "plot", "title"} - {"show"})

    def subplots(
        self, nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **_: object
    ) -> object:
        _check_grid(nrows, ncols)
        if nrows * ncols > _MAX_AXES:
            raise NotSimulated(f"That is too large: a figure can have {_MAX_AXES:,} subplots here.")
        grid = np.array([[Axes(self._pyplot) for _ in range(ncols)] for _ in range(nrows)])
        if not squeeze:
            return adopt(grid)
        return grid.item() if grid.size == 1 else adopt(grid.squeeze())

    def add_subplot(self, *place: Any, **_: object) -> Axes:
        if len(place) == 1 and isinstance(place[0], Integral):
            if not 100 <= int(place[0]) <= 999:
                raise ValueError(
                    f"As one number, a place has three digits, as 221: not {place[0]}."
                )
            place = tuple(map(int, str(place[0])))
        if len(place) == 3:
            _check_place(*place)
        elif len(place) > 1:
            raise TypeError("A subplot's place is rows, columns and a number, as in (2, 2, 1).")
        return Axes(self._pyplot)

    def gca(self, *_: object, **__: object) -> Axes:
        return Axes(self._pyplot)

    add_axes = gca


def _check_grid(rows: Any, columns: Any) -> None:
    for noun, count in (("rows", rows), ("columns", columns)):
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"Subplots need a whole number of {noun}, from 1 up, not {count!r}.")


def _check_place(rows: Any, columns: Any, place: Any) -> None:
    _check_grid(rows, columns)
    is_cell = isinstance(place, Integral) and 1 <= int(place) <= rows * columns
    if not is_cell and not isinstance(place, tuple):
        raise ValueError(
            f"The subplots of a {rows} × {columns} grid count from 1 to {rows * columns}, so "
            f"there is no {place!r}."
        )


class _Settings(IgnoredObject):
    """rcParams, of which only the colour map matters here."""

    _pyplot: Pyplot

    def __setitem__(self, key: object, value: object) -> None:
        if key == "image.cmap":
            self._pyplot._colour_map = drawable(value)


class Pyplot(_Canvas):
    """The `matplotlib.pyplot` of one run."""

    _name = "plt"

    def __init__(self) -> None:
        super().__init__(self)
        self._colour_map = DEFAULT_MAP
        self._image: AxesImage | None = None
        self.rcParams = _Settings("plt.rcParams")
        vars(self.rcParams)["_pyplot"] = self
        figure = Figure(self)
        self.subplot = figure.add_subplot
        self.gca = self.axes = self.subplot2grid = figure.gca

    def __getattr__(self, name: str) -> Any:
        # As in plt.gray().
        return partial(self.set_cmap, name) if is_colour_map(name) else super().__getattr__(name)

    def figure(self, *_: object, **__: object) -> Figure:
        self._image = None
        return Figure(self)

    gcf = figure

    def subplots(self, nrows: int = 1, ncols: int = 1, **options: Any) -> tuple[Figure, object]:
        figure = self.figure()
        return figure, figure.subplots(nrows, ncols, **options)

    def matshow(self, A: Any, fignum: object = None, **options: Any) -> AxesImage:
        shape = read(A)[0].shape
        # A new figure takes its proportions from the first two axes.
        if len(shape) < 2 and fignum is None:
            raise ValueError(f"matshow needs rows and columns, but the shape is {shape}.")
        return self.imshow(A, **options)

    def set_cmap(self, cmap: object) -> None:
        self._colour_map = drawable(cmap)
        if self._image:
            self._image.set_cmap(cmap)

    def clim(self, vmin: Any = None, vmax: Any = None) -> None:
        if self._image:
            self._image.set_clim(vmin, vmax)


class _Matplotlib(_PlotObject):
    _name = "matplotlib"

    def __init__(self) -> None:
        self.pyplot = self.pylab = Pyplot()
        self.rcParams = self.pyplot.rcParams


def matplotlib_module() -> object:
    """Make a fresh `matplotlib`, so that no setting outlives its run."""
    return _Matplotlib()
