"""The norms that treat each sample by itself."""

from __future__ import annotations

from typing import Any

from ...machinery.tensors import Tensor
from .. import init
from ..functions import normalization as norm_functions  # noqa: F401
from ..module import Module, call
from ..parameter import empty_parameter, is_lazy
from .settings import listed, repeated


class Affine(Module):
    """After standardising, a norm may scale by a weight and shift by a bias."""

    def _add_parameters(self, shape: Any, device: Any, dtype: Any, **wanted: bool) -> None:
        for name, is_wanted in wanted.items():
            self.register_parameter(
                name, empty_parameter(shape, device, dtype) if is_wanted else None
            )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for name, value in (("weight", 1), ("bias", 0)):
            if (parameter := self._parameters.get(name)) is not None and not is_lazy(parameter):
                init.constant_(parameter, value)


class GroupNorm(Affine):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_channels % num_groups:
            raise ValueError(
                f"{num_channels} channels cannot be split into {num_groups} equal groups."
            )
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        self._add_parameters((num_channels,), device, dtype, weight=affine, bias=affine and bias)

    def forward(self, input: Tensor) -> Any:
        return call("group_norm", input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = listed(eps=self.eps, affine=self.affine, bias=self.bias is not None)
        return f"{self.num_groups}, {self.num_channels}, {settings}"


class LayerNorm(Affine):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = repeated(normalized_shape, 1)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        has_bias = elementwise_affine and bias
        self._add_parameters(shape, device, dtype, weight=elementwise_affine, bias=has_bias)

    def forward(self, input: Tensor) -> Any:
        return call("layer_norm", input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        has_bias = self.bias is not None
        settings = listed(eps=self.eps, elementwise_affine=self.elementwise_affine, bias=has_bias)
        return f"{self.normalized_shape}, {settings}"


class RMSNorm(Affine):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = repeated(normalized_shape, 1)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._add_parameters(shape, device, dtype, weight=elementwise_affine)

    def forward(self, x: Tensor) -> Any:
        return call("rms_norm", x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        settings = listed(eps=self.eps, elementwise_affine=self.elementwise_affine)
        return f"{self.normalized_shape}, {settings}"
