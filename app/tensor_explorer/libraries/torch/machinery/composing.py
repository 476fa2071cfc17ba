"""`composite`, which makes a function that calls several operations (its parts) look like one.

It chains the parts' links: their maps of which input elements each output element comes from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial, wraps
from typing import Any, TypeVar, cast

from ....traces import links
from ....traces.model import Kind
from . import modes
from .tensors import Origin, Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
wraps_signature = partial(wraps, assigned=["__name__"], updated=[])
"""Like `wraps`, but it copies less, since hundreds of operations are wrapped on import."""


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    """The tensors among these values, and in the tuples and lists among them."""
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += tensors_in(value)
    return found


def composite(function: Function, name: str = "") -> Function:
    """Wrap a function so that its parts are not recorded, and its results link to its arguments.

    `@operation` does this. Gradients need nothing more, since they pass through the parts. The
    function must not change its own intermediate tensors in place.
    """

    @wraps_signature(function)
    def _run(*args: Any, **kwargs: Any) -> Any:
        run = modes.run
        outer = run.operation
        run.operation = name or outer or function.__name__
        run.depth += 1
        try:
            result = function(*args, **kwargs) if kwargs else function(*args)
        finally:
            run.operation = outer
            run.depth -= 1
        if not _is_direct(result, args):
            _link_to_arguments(tensors_in([result]), tensors_in([*args, *kwargs.values()]))
        return result

    return cast(Function, _run)


def _is_direct(result: object, arguments: Sequence[object]) -> bool:
    """Whether a result is one tensor that was made straight from the arguments, as most are."""
    if not isinstance(result, Tensor) or result._origin is None:
        return False
    for input in result._origin.inputs:
        for argument in arguments:
            if argument is input:
                break
        else:  # The inputs of cat are one argument.
            return bool(arguments) and result._origin.inputs is arguments[0]
    return True


def _link_to_arguments(results: list[Tensor], arguments: list[Tensor]) -> None:
    """Set each new result's `_origin` to name only arguments, so that intermediates are freed."""
    order = {id(each): place for place, each in reversed(list(enumerate(arguments)))}
    outputs = [each for each in results if id(each) not in order]
    parts: list[Tensor] = []
    origins = [_origin_of(output, arguments, order, parts) for output in outputs]
    for part in parts:
        part._origin = None
    for output, origin in zip(outputs, origins, strict=True):
        output._origin, origin.is_connected = origin, False


def _origin_of(
    output: Tensor, arguments: list[Tensor], order: dict[int, int], parts: list[Tensor]
) -> Origin:
    """Trace a result back to the arguments, and add the tensors in between to `parts`.

    `order` numbers the arguments by their ids.
    """
    if (origin := output._origin) is None:
        return Origin(Kind.COMPUTED, arguments)
    if all(id(each) in order or not isinstance(each, Tensor) for each in origin.inputs):
        return origin
    kinds = set()

    def skip_views(part: Tensor) -> Tensor:
        """Skip a run of views in one hop, so that an overlap on the way multiplies no paths."""
        while id(part) not in order and (origin := part._origin) and origin.kind is Kind.VIEW:
            source = origin.inputs[0]
            if not isinstance(source, Tensor) or source.itemsize != part.itemsize:
                break
            parts.append(part)
            part = source
        return part

    def made_from(part: Any) -> Sequence[tuple[Any, links.Link | None]] | None:
        if id(part) in order:
            return None
        if not isinstance(part, Tensor) or not (origin := part._origin):
            return []
        if (source := skip_views(part)) is not part:
            return [(source, links.SameCells(source._layout, part._layout))]
        parts.append(part)
        if origin.kind is Kind.WRITE:
            return []
        kinds.add(origin.kind)
        return list(zip(origin.inputs, origin.links or [None] * len(origin.inputs), strict=True))

    if id(source := skip_views(output)) in order:
        return Origin(Kind.VIEW, [source])
    ends = sorted(links.chained(output, made_from), key=lambda end: order[id(end[0])])
    inputs = [each for each, _ in ends]
    if kinds <= {Kind.VIEW} and inputs:
        return Origin(Kind.VIEW, inputs)
    kind = Kind.COPY if kinds <= {Kind.VIEW, Kind.COPY} else Kind.COMPUTED
    return Origin(kind if inputs else Kind.NEW, inputs, [link for _, link in ends])
