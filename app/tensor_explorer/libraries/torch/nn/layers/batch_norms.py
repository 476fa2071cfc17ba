"""Batch norm and instance norm, which can keep running statistics of each channel."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

from .....errors import layers
from .....traces import recorder
from ...machinery import dtypes, modes
from ...machinery.operations import FUNCTIONS
from ...machinery.tensors import Tensor
from ..functions.primitives import check_axis_count, wrong_channels
from ..module import call, single_step
from ..parameter import UninitializedBuffer, UninitializedParameter, is_lazy
from .lazy import LazyModuleMixin
from .norms import Affine
from .settings import listed


class _ChannelNorm(Affine):
    _spatial: ClassVar[int]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        for name, shape, kind in (
            ("running_mean", (num_features,), dtype),
            ("running_var", (num_features,), dtype),
            ("num_batches_tracked", (), dtypes.INT64),
        ):
            buffer = FUNCTIONS["empty"](shape, device=device, dtype=kind)
            self.register_buffer(name, buffer if track_running_stats else None)
        self._add_parameters((num_features,), device, dtype, weight=affine, bias=affine and bias)

    def reset_running_stats(self) -> None:
        if self.track_running_stats and not is_lazy(self.running_mean):
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def extra_repr(self) -> str:
        settings = listed(
            eps=self.eps,
            momentum=self.momentum,
            affine=self.affine,
            bias=self.bias is not None,
            track_running_stats=self.track_running_stats,
        )
        return f"{self.num_features}, {settings}"


class _BatchNorm(_ChannelNorm):
    def forward(self, input: Tensor) -> Any:
        self._check_input_dim(input)
        momentum, running = self.momentum or 0.0, (self.running_mean, self.running_var)
        if self.training and not self.track_running_stats:
            running = (None, None)
        elif self.training and self.num_batches_tracked is not None:
            with modes.quietly():
                self.num_batches_tracked.add_(1)
            if self.momentum is None:  # Every batch so far counts the same.
                momentum = 1 / float(self.num_batches_tracked)
        uses_batch = self.training or all(each is None for each in running)
        settings = (uses_batch, momentum, self.eps)
        return call("batch_norm", input, *running, self.weight, self.bias, *settings)

    def _check_input_dim(self, input: Tensor) -> None:
        counts = (2, 3) if self._spatial == 1 else (self._spatial + 2,)
        if input.dim() not in counts:
            error = ValueError(
                f"{self._get_name()} takes {' or '.join(map(str, counts))} axes, but the input has "
                f"shape {input._shape}."
            )
            notes = layers.failed_batch_norm(input._shape, self._spatial, self.num_features)
            raise recorder.explained(error, *notes)


class _InstanceNorm(_ChannelNorm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Any:
        check_axis_count(self._get_name(), input, self._spatial, self.num_features, ValueError)
        if input._shape[-self._spatial - 1] != self.num_features:
            error = wrong_channels(
                input, self._spatial, self.num_features, "num_features", ValueError
            )
            if self.affine:
                raise error
            warnings.warn(str(error), stacklevel=1)
        return self._of_batch(input) if input.ndim == self._spatial + 2 else self._of_sample(input)

    def _of_batch(self, input: Tensor) -> Any:
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        uses_input = self.training or not self.track_running_stats
        return call("instance_norm", input, *tensors, uses_input, self.momentum or 0.0, self.eps)

    @single_step("instance_norm")
    def _of_sample(self, input: Tensor) -> Any:
        return self._of_batch(input.unsqueeze(0)).squeeze(0)


class _LazyNorm(LazyModuleMixin, _ChannelNorm):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        for name, made in self._parameters.items():
            if made is not None:
                self.register_parameter(name, UninitializedParameter(True, device, dtype))
        for name in ("running_mean", "running_var") if track_running_stats else ():
            self.register_buffer(name, UninitializedBuffer(False, device, dtype))

    def initialize_parameters(self, input: Tensor) -> None:
        if self.has_uninitialized_params():
            self.num_features = input.shape[1]
            for each in (self.weight, self.bias, self.running_mean, self.running_var):
                if is_lazy(each):
                    each.materialize((self.num_features,))
            self.reset_parameters()


class BatchNorm1d(_BatchNorm):
    _spatial = 1


class BatchNorm2d(_BatchNorm):
    _spatial = 2


class BatchNorm3d(_BatchNorm):
    _spatial = 3


class InstanceNorm1d(_InstanceNorm):
    _spatial = 1


class InstanceNorm2d(_InstanceNorm):
    _spatial = 2


class InstanceNorm3d(_InstanceNorm):
    _spatial = 3


class LazyBatchNorm1d(_LazyNorm, BatchNorm1d):
    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyNorm, BatchNorm2d):
    cls_to_become = BatchNorm2d


class LazyBatchNorm3d(_LazyNorm, BatchNorm3d):
    cls_to_become = BatchNorm3d


class LazyInstanceNorm1d(_LazyNorm, InstanceNorm1d):
    cls_to_become = InstanceNorm1d


class LazyInstanceNorm2d(_LazyNorm, InstanceNorm2d):
    cls_to_become = InstanceNorm2d


class LazyInstanceNorm3d(_LazyNorm, InstanceNorm3d):
    cls_to_become = InstanceNorm3d
