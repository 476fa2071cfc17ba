"""`einops.layers.torch`: einops's own mixins, on top of the simulated Module."""

from __future__ import annotations

from typing import Any

from einops.layers import RearrangeMixin, ReduceMixin
from einops.layers._einmix import _EinmixMixin

from ...machinery.namespaces.packages import exported_by
from ...machinery.operations import FUNCTIONS
from ...machinery.types import Tensor
from .. import EINOPS_LAYERS, init
from ..module import Module, single_step
from ..parameter import Parameter, empty_parameter

_public = exported_by(EINOPS_LAYERS)


@_public
class Rearrange(RearrangeMixin, Module):
    @single_step("Rearrange")
    def forward(self, input: Tensor) -> Any:
        return _apply_pattern(self, input)


@_public
class Reduce(ReduceMixin, Module):
    @single_step("Reduce")
    def forward(self, input: Tensor) -> Any:
        return _apply_pattern(self, input)


def _apply_pattern(layer: Any, input: Tensor) -> Any:
    if input.ndim not in layer._multirecipe:
        raise KeyError(f"The pattern {layer.pattern!r} does not fit shape {input._shape}.")
    return layer._apply_recipe(input)


@_public
class EinMix(_EinmixMixin, Module):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Call einops's constructor. Defining it here keeps it untraced, as in built-in layers."""
        super().__init__(*args, **kwargs)

    def _create_parameters(
        self, weight_shape: Any, weight_bound: float, bias_shape: Any, bias_bound: float
    ) -> None:
        self.weight = _uniform_parameter(weight_shape, weight_bound)
        self.bias = None if bias_shape is None else _uniform_parameter(bias_shape, bias_bound)

    def _create_rearrange_layers(
        self, before: Any, lengths_before: Any, after: Any, lengths_after: Any
    ) -> None:
        self.pre_rearrange = None if before is None else Rearrange(before, **lengths_before)
        self.post_rearrange = None if after is None else Rearrange(after, **lengths_after)

    @single_step("EinMix")
    def forward(self, input: Tensor) -> Any:
        split = input if self.pre_rearrange is None else self.pre_rearrange(input)
        mixed = FUNCTIONS["einsum"](self.einsum_pattern, split, self.weight)
        mixed = mixed if self.bias is None else mixed + self.bias
        return mixed if self.post_rearrange is None else self.post_rearrange(mixed)


def _uniform_parameter(shape: Any, bound: float) -> Parameter:
    parameter = empty_parameter(shape)
    init.uniform_(parameter, -bound, bound)
    return parameter
