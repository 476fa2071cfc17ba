"""The layers `nn.Linear`, `LazyLinear`, `Bilinear` and `Embedding`."""

from __future__ import annotations

import math
from typing import Any, Self

from ...machinery import modes
from ...machinery.types import Tensor
from .. import init
from ..functions.linear import row_number
from ..parameter import Parameter
from .layer import Shapes, WeightedLayer, call, init_by_fan_in
from .lazy import LazyLayer
from .settings import Arguments, Fixed, NotStored, Printed


class Linear(WeightedLayer):
    in_features: int
    out_features: int
    bias: NotStored[Any] = True
    _printed = Printed(named="in_features out_features bias")

    def _parameter_shapes(self) -> Shapes:
        return {"weight": (self.out_features, self.in_features), "bias": (self.out_features,)}

    def reset_parameters(self) -> None:
        init_by_fan_in(math.prod(self.weight._shape[1:]), [self.weight, self.bias])

    def forward(self, input: Tensor) -> Any:
        return call("linear", input, self.weight, self.bias)


class LazyLinear(LazyLayer, Linear):
    in_features: Fixed[int] = 0

    def _size_of_input(self, input: Tensor) -> int:
        return input._shape[-1]

    def initialize_parameters(self, input: Tensor, output_size: Any = None) -> None:
        super().initialize_parameters(input)
        self.in_features = self.weight.shape[1]  # The weight may have come from a state_dict.


class Bilinear(WeightedLayer):
    in1_features: int
    in2_features: int
    out_features: int
    bias: NotStored[Any] = True
    _printed = Printed(named="in1_features in2_features out_features bias")

    def _prepare_settings(self) -> None:
        if self.in1_features <= 0:
            raise ValueError(f"in1_features must be at least 1, not {self.in1_features}.")

    def _parameter_shapes(self) -> Shapes:
        weight = (self.out_features, self.in1_features, self.in2_features)
        return {"weight": weight, "bias": (self.out_features,)}

    def reset_parameters(self) -> None:
        init_by_fan_in(self.in1_features, [self.weight, self.bias])

    def forward(self, input1: Tensor, input2: Tensor) -> Any:
        return call("bilinear", input1, input2, self.weight, self.bias)


class Embedding(WeightedLayer):
    num_embeddings: int
    embedding_dim: int
    padding_idx: int | None = None
    max_norm: float | None = None
    norm_type: float = 2.0
    scale_grad_by_freq: bool = False
    sparse: bool = False
    _weight: NotStored[Tensor | None] = None
    _freeze: NotStored[bool] = False
    _printed = Printed(
        values="num_embeddings embedding_dim",
        named_if_changed="padding_idx max_norm norm_type scale_grad_by_freq sparse",
    )

    def _prepare_settings(self) -> None:
        self.padding_idx = self.padding_idx and row_number(self.padding_idx, self.num_embeddings)

    def _parameter_shapes(self) -> Shapes:
        return {"weight": (self.num_embeddings, self.embedding_dim)}

    def _build_parts(self, given: Arguments) -> None:
        table, shape = given._weight, (self.num_embeddings, self.embedding_dim)
        if table is None:
            super()._build_parts(given)
            self.weight.requires_grad_(not given._freeze)
        elif table.shape == shape:
            self.register_parameter("weight", Parameter(table, requires_grad=not given._freeze))
        else:
            raise AssertionError(f"The table needs shape {shape}, but it has {table._shape}.")

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            with modes.no_grad():
                self.weight[self.padding_idx].zero_()

    @classmethod
    def from_pretrained(
        cls, embeddings: Tensor, freeze: bool = True, *args: Any, **kwargs: Any
    ) -> Self:
        """Make a layer with these weights. Further arguments start at `padding_idx`."""
        if embeddings.dim() != 2:
            raise AssertionError(f"The table needs two axes, but its shape is {embeddings._shape}.")
        return cls(*embeddings._shape, *args, **kwargs, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Any:
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return call("embedding", input, self.weight, self.padding_idx, *settings)
