"""Linear, Bilinear and Embedding."""

from __future__ import annotations

from typing import Any, Self

from ...machinery import modes
from ...machinery.tensors import Tensor
from .. import init
from ..functions.linear import row_number
from ..module import Module, call
from ..parameter import Parameter, UninitializedParameter, empty_parameter
from .lazy import LazyModuleMixin
from .settings import draw_within_fan_in, listed, unusual


class Linear(Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = empty_parameter((out_features, in_features), device, dtype)
        self.register_parameter(
            "bias", empty_parameter((out_features,), device, dtype) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        draw_within_fan_in(self.weight, self.bias)

    def forward(self, input: Tensor) -> Any:
        return call("linear", input, self.weight, self.bias)

    def extra_repr(self) -> str:
        has_bias = self.bias is not None
        return listed(in_features=self.in_features, out_features=self.out_features, bias=has_bias)


class LazyLinear(LazyModuleMixin, Linear):
    cls_to_become = Linear
    weight: Any

    def __init__(
        self, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(0, 0, False)
        self.out_features = out_features
        self.weight = UninitializedParameter(device=device, dtype=dtype)
        if bias:
            self.bias = UninitializedParameter(device=device, dtype=dtype)

    def initialize_parameters(self, input: Tensor) -> None:
        if self.has_uninitialized_params():
            self.weight.materialize((self.out_features, input.shape[-1]))
            if self.bias is not None:
                self.bias.materialize((self.out_features,))
            self.reset_parameters()
        self.in_features = self.weight.shape[1]


class Bilinear(Module):
    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if in1_features <= 0:
            raise ValueError(f"in1_features must be at least 1, not {in1_features}.")
        self.in1_features, self.in2_features = in1_features, in2_features
        self.out_features = out_features
        self.weight = empty_parameter((out_features, in1_features, in2_features), device, dtype)
        self.register_parameter(
            "bias", empty_parameter((out_features,), device, dtype) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        draw_within_fan_in(self.weight, self.bias, self.in1_features)

    def forward(self, input1: Tensor, input2: Tensor) -> Any:
        return call("bilinear", input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return listed(
            in1_features=self.in1_features,
            in2_features=self.in2_features,
            out_features=self.out_features,
            bias=self.bias is not None,
        )


class Embedding(Module):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = shape = num_embeddings, embedding_dim
        self.padding_idx = padding_idx and row_number(padding_idx, num_embeddings)
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        if _weight is None:
            self.weight = empty_parameter(shape, device, dtype)
            self.weight.requires_grad_(not _freeze)
            self.reset_parameters()
        elif _weight.shape == shape:
            self.weight = Parameter(_weight, requires_grad=not _freeze)
        else:
            raise AssertionError(f"The table needs shape {shape}, but it has {_weight._shape}.")

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            with modes.no_grad():
                self.weight[self.padding_idx].zero_()

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        if embeddings.dim() != 2:
            raise AssertionError(f"The table needs two axes, but its shape is {embeddings._shape}.")
        rows, width = embeddings._shape
        settings = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        return cls(rows, width, *settings, embeddings, freeze)

    def forward(self, input: Tensor) -> Any:
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return call("embedding", input, self.weight, self.padding_idx, *settings)

    def extra_repr(self) -> str:
        settings = unusual(
            padding_idx=(self.padding_idx, None),
            max_norm=(self.max_norm, None),
            norm_type=(self.norm_type, 2),
            scale_grad_by_freq=(self.scale_grad_by_freq, False),
            sparse=(self.sparse, False),
        )
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *settings])
