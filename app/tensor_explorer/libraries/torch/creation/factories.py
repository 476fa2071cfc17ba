"""`@factory`, which declares tensor constructors such as `zeros`, `zeros_like` and `x.new_zeros`.

A factory is written once, as a function of its `Options` and then of its own arguments. `@factory`
adds the keywords that all factories share, and derives the `_like` and `new_` forms.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from inspect import Parameter, Signature, signature
from typing import Any, Unpack

from ....traces.model import Kind
from ..machinery import devices, operation, strides
from ..machinery.allocating import allocate, set_lazy_values
from ..machinery.budget import not_held
from ..machinery.operations import Place, Traits
from ..machinery.types import Device, DType, Layout, MemoryFormat, Shape, Tensor
from .generators import Generator

Factory = Callable[..., Tensor]


@dataclass(slots=True, kw_only=True)
class Options:
    """The keyword arguments that factories share."""

    generator: Generator | None = None
    dtype: DType | None = None
    device: Device | None = None
    requires_grad: bool = False
    memory_format: MemoryFormat = strides.PRESERVE


_INPUT = Parameter("input", Parameter.POSITIONAL_OR_KEYWORD, annotation="Tensor")
_KEYWORDS = {
    each.name: Parameter(each.name, Parameter.KEYWORD_ONLY, default=None, annotation=each.type)
    for each in fields(Options)
}


def factory(
    name: str = "",
    like: str = "",
    method: str = "",
    is_random: bool = False,
    spread: bool = False,
    **traits: Unpack[Traits],
) -> Callable[[Factory], Factory]:
    """Declare `torch.<name>`, `torch.<like>` and `Tensor.<method>`, or whichever are named.

    The last two take their dtype and device from an input. For `like`, the input's layout also
    replaces the function's first own argument. `spread` allows `zeros(2, 3)` for `zeros((2, 3))`.
    """
    shared = [_KEYWORDS["generator"]] if is_random else []
    shared += [_KEYWORDS[each] for each in ("dtype", "device", "requires_grad")]

    def offer(name: str, place: Place, form: Any, spread: bool, *parameters: Parameter) -> None:
        form.__signature__ = Signature(parameters)  # `@operation` checks each call against it.
        operation(name, on=[place], spread=[place] if spread else [], **traits)(form)

    def declare(function: Factory) -> Factory:
        _, *own = signature(function).parameters.values()

        def plain_form(*args: Any, **kwargs: Any) -> Tensor:
            return function(_pop_options(kwargs), *args, **kwargs)

        def like_form(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            options = _pop_options(kwargs, input)
            layout = strides.copy_layout(input._layout, options.memory_format)
            return function(options, layout, *args, **kwargs)

        def method_form(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            return function(_pop_options(kwargs, input), *args, **kwargs)

        if name:
            offer(name, "torch", plain_form, spread, *own, *shared)
        if like:
            keywords = [*shared, _KEYWORDS["memory_format"]]
            offer(like, "torch", like_form, False, _INPUT, *own[1:], *keywords)
        if method:
            offer(method, "method", method_form, spread, _INPUT, *own, *shared)
        return function

    return declare


def _pop_options(kwargs: dict[str, Any], input: Tensor | None = None) -> Options:
    options = Options(**{name: kwargs.pop(name) for name in kwargs.keys() & _KEYWORDS.keys()})
    if input is not None:
        options.dtype, options.device = options.dtype or input.dtype, options.device or input.device
    return options


def create(
    layout: Layout | Shape,
    dtype: DType,
    options: Options,
    values: Callable[[], Any],
    is_lazy: bool = False,
) -> Tensor:
    """A factory's result. Lazy values are computed when they are read, perhaps more than once."""
    is_meta = devices.is_meta(options.device)
    result = allocate(layout, dtype, is_meta, not_held if is_lazy else values)
    if is_lazy:
        set_lazy_values(result, values)
    return result.requires_grad_(options.requires_grad)._set_origin(Kind.NEW, [])
