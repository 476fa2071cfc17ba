"""Makes one operation of a function that calls others, by chaining the links of its parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

from ....traces import links
from ....traces.links import Link
from ....traces.model import Kind
from . import modes
from .tensors import Origin, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += tensors_in(value)
    return found


def composite(function: Function, name: str = "") -> Function:
    """Wrap a function so that its parts are no steps, and its results lead back to its arguments.

    `@operation` does this. Gradients need nothing more, since they pass through the parts. The
    function must not change its own intermediate tensors in place.
    """

    @wraps(function)
    def _run(*args: Any, **kwargs: Any) -> Any:
        run = modes.run
        outer = run.operation
        run.operation = name or outer or function.__name__
        run.depth += 1
        try:
            result = function(*args, **kwargs)
        finally:
            run.operation = outer
            run.depth -= 1
        if not (isinstance(result, Tensor) and _is_direct(result._origin, args)):
            _chain(tensors_in([result]), tensors_in([*args, *kwargs.values()]))
        return result

    return cast(Function, _run)


def _is_direct(origin: Origin | None, arguments: Sequence[object]) -> bool:
    """Whether a result was made straight from the arguments, as most are."""
    if origin is None:
        return False
    for input in origin.inputs:
        for argument in arguments:
            if argument is input:
                break
        else:
            return False
    return True


def _chain(results: list[Tensor], arguments: list[Tensor]) -> None:
    """Give each new result an origin that names only arguments, and let go of the parts."""
    order = {id(each): place for place, each in reversed(list(enumerate(arguments)))}
    outputs = [each for each in results if id(each) not in order]
    parts: list[Tensor] = []
    origins = [_origin_of(output, arguments, order, parts) for output in outputs]
    for part in parts:
        part._origin = None
    for output, origin in zip(outputs, origins, strict=True):
        output._origin = origin


def _origin_of(
    output: Tensor, arguments: list[Tensor], order: dict[int, int], parts: list[Tensor]
) -> Origin:
    """`order` numbers the arguments by their ids. The tensors in between are added to `parts`."""
    if (origin := output._origin) is None:
        return Origin(Kind.COMPUTED, arguments)
    if all(id(each) in order or not isinstance(each, Tensor) for each in origin.inputs):
        return origin
    kinds = set()

    def viewed_by(part: Tensor) -> Tensor:
        # A run of views is one hop, so that an overlap on the way multiplies nothing.
        while id(part) not in order and (origin := part._origin) and origin.kind is Kind.VIEW:
            if not isinstance(source := origin.inputs[0], Tensor):
                break
            if source.itemsize != part.itemsize:
                break
            parts.append(part)
            part = source
        return part

    def made_from(part: Any) -> Sequence[tuple[Any, Link | None]] | None:
        if id(part) in order:
            return None
        if not isinstance(part, Tensor) or not (origin := part._origin):
            return []
        if (source := viewed_by(part)) is not part:
            return [(source, links.SameCells(source._layout, part._layout))]
        parts.append(part)
        if origin.kind is Kind.WRITE:
            return []
        kinds.add(origin.kind)
        return list(zip(origin.inputs, origin.links or [None] * len(origin.inputs), strict=True))

    if id(source := viewed_by(output)) in order:
        return Origin(Kind.VIEW, [source])
    ends = sorted(links.chained(output, made_from), key=lambda end: order[id(end[0])])
    inputs = [each for each, _ in ends]
    if kinds <= {Kind.VIEW} and inputs:
        return Origin(Kind.VIEW, inputs)
    kind = Kind.COPY if kinds <= {Kind.VIEW, Kind.COPY} else Kind.COMPUTED
    return Origin(kind if inputs else Kind.NEW, inputs, [link for _, link in ends])
