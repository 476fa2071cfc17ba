"""The bases of the built-in layers, which declare their settings as a dataclass does its fields.

The constructor, the attributes and the repr all follow from that one declaration.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ...machinery.operations import FUNCTIONAL
from ...machinery.types import Tensor
from .. import init
from ..module import Module, is_built_in, without_steps
from ..parameter import empty_parameter
from .settings import Arguments, NotStored, Printed

Setting = inspect.Parameter
Shapes = dict[str, tuple[int, ...] | None]
"""The shapes of a layer's parameters. One whose shape is None is registered as None."""


class Layer(Module):
    """A module whose annotated class attributes are its settings.

    A subclass adds its settings after those that it inherits, but `device` and `dtype` stay last.
    """

    _declared: ClassVar[dict[str, Setting]] = {}
    _signature: ClassVar[inspect.Signature]
    _printed: ClassVar[Printed | None] = None  # None prints every setting with its name.
    _function: ClassVar[str] = ""  # Its name in F, where "{}" stands for the rank.
    _spatial_rank: ClassVar[int]  # The number of spatial axes, which `define_ranks` sets.

    def __init_subclass__(cls) -> None:
        has_settings = is_built_in(cls)  # Ask first, since Module renames the class's module.
        super().__init_subclass__()
        if has_settings:
            _declare_settings(cls)

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        arguments = {name: setting.default for name, setting in self._declared.items()}
        try:
            arguments |= self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            message = f"{type(self).__name__}({', '.join(self._signature.parameters)}): {error}."
            if any(isinstance(each, Tensor) for each in (*args, *kwargs.values())):
                message += " First make the layer, and then call it on tensors."
            raise TypeError(message) from None
        for name, setting in self._declared.items():
            if "NotStored" not in setting.annotation:
                setattr(self, name, arguments[name])
        self._prepare_settings()
        self._build_parts(Arguments(**arguments))

    def _prepare_settings(self) -> None:
        """Check the stored settings, and put them in the form in which PyTorch keeps them."""

    def _build_parts(self, given: Arguments) -> None:
        """Add the layer's parameters, buffers and child modules."""

    def extra_repr(self) -> str:
        printed = self._printed or Printed(named=" ".join(self._declared))
        parts = [f"{getattr(self, name)}" for name in printed.values.split()]
        optional = printed.named_if_changed.split()
        for name in [*printed.named.split(), *optional]:
            setting, value = self._declared[name], getattr(self, name)
            if "NotStored" in setting.annotation:  # Such as `bias`, which asks for a parameter.
                value = value is not None
            entries = value if isinstance(value, tuple) else [value]
            if name not in optional or any(each != setting.default for each in entries):
                parts.append(f"{name}={value}")
        return ", ".join(parts)


def _declare_settings(layer: type[Layer]) -> None:
    """Collect the settings of a class and its bases, and give its constructor their signature."""
    settings: dict[str, Setting] = {}
    for base in reversed(layer.__mro__):
        settings |= vars(base).get("_declared", {})
    for name, annotation in inspect.get_annotations(layer).items():
        if "ClassVar" not in annotation:
            default = vars(layer).get(name, Setting.empty)
            is_keyword = "KeywordOnly" in annotation
            kind = Setting.KEYWORD_ONLY if is_keyword else Setting.POSITIONAL_OR_KEYWORD
            settings[name] = Setting(name, kind, default=default, annotation=annotation)
            if name in vars(layer):
                delattr(layer, name)  # Or it would hide a parameter of the same name.
    ordered = sorted(settings.values(), key=lambda x: (x.kind, x.name in ("device", "dtype")))
    layer._declared = {each.name: each for each in ordered}
    taken = [each for each in ordered if "Fixed" not in each.annotation]
    layer._signature = inspect.Signature(taken)
    if "__init__" not in vars(layer):  # So that `inspect.signature` shows the settings.
        constructor: Any = without_steps(inspect.unwrap(layer.__init__))
        first = Setting("self", Setting.POSITIONAL_ONLY)
        constructor.__signature__ = inspect.Signature([first, *taken])
        setattr(layer, "__init__", constructor)  # noqa: B010


class FunctionLayer(Layer):
    """A layer that passes its input and its settings to the function that `_function` names."""

    def _function_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._signature.parameters}

    def forward(self, input: Tensor) -> Any:
        return call(self._function, input, **self._function_options())


class WeightedLayer(Layer):
    """A layer with parameters of its own. `bias=False` leaves the one called `bias` None."""

    device: NotStored[Any] = None
    dtype: NotStored[Any] = None

    def _parameter_shapes(self) -> Shapes:
        raise NotImplementedError

    def _build_parts(self, given: Arguments) -> None:
        shapes = self._parameter_shapes()
        if "bias" in shapes and not given.bias:
            shapes["bias"] = None
        add_parameters(self, shapes, given)
        self.reset_parameters()


def add_parameters(layer: Module, shapes: Shapes, given: Arguments) -> None:
    for name, shape in shapes.items():
        parameter = None if shape is None else empty_parameter(shape, given.device, given.dtype)
        layer.register_parameter(name, parameter)


def init_by_fan_in(fan_in: int, parameters: Iterable[Tensor | None]) -> None:
    """Draw uniformly within 1 / √fan_in of zero, where each output adds up `fan_in` inputs."""
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    for parameter in parameters:
        if parameter is not None:
            init.uniform_(parameter, -bound, bound)


def define_ranks(
    name: str, base: type[Layer], also: Mapping[int, Any] | None = None, **members: object
) -> dict[int, type]:
    """Define `name`1d, 2d and 3d. Each derives from `base`, and from the same rank of `also`."""
    layers = {}
    for rank in (1, 2, 3):
        bases = (base, also[rank]) if also else (base,)
        own = {
            "__module__": __name__,
            "_spatial_rank": rank,
            "_function": bases[-1]._function.format(rank),
        }
        layers[rank] = type(f"{name}{rank}d", bases, own | members)
    return layers


def call(name: str, *args: Any, **kwargs: Any) -> Any:
    """Call the original `F.name`, even if a snippet has assigned something else to that name."""
    return FUNCTIONAL[name](*args, **kwargs)
