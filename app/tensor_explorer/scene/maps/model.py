"""The data of a model's map: boxes, the tensors that they give, and which box feeds which."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, TypeVar

from ...core import Shape
from ..model import Block, Matrix
from ..text import Axis

_Others = ParamSpec("_Others")
_Result = TypeVar("_Result")
_MAX_RESULTS = 16


class MapTensor(NamedTuple):
    """So many `copies` of a tensor's shape. Only an input or a result has a `name`."""

    shape: Shape
    axes: Sequence[Axis]
    name: str = ""
    copies: int = 1


@dataclass(eq=False, repr=False)
class MapBox:
    """One thing on a map: an input, an operation, a layer with or without weights, or the end.

    `number` is its index in the map's block. `facts` are its sizes in a long and a short form, and
    `pins` such words as "trap". A pile has `repeats`, as "× 12". It may be drawn around the boxes
    that `inside` gives, which number `size`, and one that `is_main` is so before the others.
    """

    look: Literal["input", "operation", "layer", "weights", "end"]
    name: str = ""
    kind: str = ""
    outputs: Sequence[MapTensor] = ()
    sources: list[MapBox] = field(default_factory=list)
    number: int = 0
    facts: Sequence[str] = ()
    description: str = ""
    pins: Sequence[str] = ()
    repeats: str = ""
    inside: Callable[[], Boxes] | None = None
    size: int = 0
    is_main: bool = False


class Boxes(tuple[MapBox, ...]):
    """Boxes in the order that they ran. The inputs come first, and the end last."""

    @cached_property
    def results(self) -> dict[object, Any]:
        return {}


def cached_on_boxes(
    function: Callable[Concatenate[Boxes, _Others], _Result],
) -> Callable[Concatenate[Boxes, _Others], _Result]:
    """Keep a function's last few results with its boxes, so that no cache keeps a run alive."""

    @wraps(function)
    def cached(boxes: Boxes, /, *others: _Others.args, **named: _Others.kwargs) -> _Result:
        if (key := (function, others)) not in boxes.results:
            if len(boxes.results) >= _MAX_RESULTS:
                boxes.results.clear()
            boxes.results[key] = function(boxes, *others, **named)
        result: _Result = boxes.results[key]
        return result

    return cached


def boxes_drawn(boxes: Boxes, opened: Collection[MapBox]) -> Iterator[MapBox]:
    for box in boxes:
        yield box
        if box.inside and box in opened:
            yield from boxes_drawn(box.inside(), opened)


@dataclass(kw_only=True)
class ModelMap(Block):
    """A block of one axis, whose elements are a model's boxes.

    The selected box is the first of the `related` ones that is drawn.
    `grids` of who sees whom stand above them. They are None if there will be none.
    """

    boxes: Boxes
    grids: Sequence[Matrix] | None = None

    @property
    def summary(self) -> str:
        names = (box.name for box in self.boxes if box.look in ("layer", "weights"))
        return f"a map of {self.title} ({', '.join(names)})".removesuffix(" ()")

    def with_inner(self) -> Sequence[Block]:
        return [self, *(self.grids or ())]
