"""The activation, loss, distance and dropout layers, which mostly wrap a function of `F`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ...machinery.types import Tensor
from .. import init
from ..functions import activations, class_losses, dropout, losses
from .layer import FunctionLayer, Shapes, WeightedLayer, call, define_ranks
from .settings import Arguments, Fixed, Printed


class _Activation(FunctionLayer):
    def extra_repr(self) -> str:
        options = self._function_options()
        in_place = ["inplace=True"] if options.pop("inplace", False) else []
        return ", ".join([*(f"{name}={value!r}" for name, value in options.items()), *in_place])


class _Unprinted(FunctionLayer):
    _printed = Printed()


class _Comparison(_Unprinted):
    """A loss or a distance, which takes several tensors."""

    def _prepare_settings(self) -> None:
        flags = [vars(self).get("size_average"), vars(self).get("reduce")]
        if any(isinstance(flag, Tensor) and flag.numel() != 1 for flag in flags):
            raise RuntimeError(
                "These tensors were taken for the loss's options. First make the loss, as in "
                "loss_fn = nn.MSELoss(), and then call loss_fn(prediction, target)."
            )
        if any(flag is not None for flag in flags):
            self.reduction = losses.resolve_reduction("", *flags)
            self.size_average = self.reduce = None

    def _build_parts(self, given: Arguments) -> None:
        for name, setting in self._declared.items():
            if "NotStored" in setting.annotation:
                self.register_buffer(name, vars(given)[name])

    def forward(self, *tensors: Tensor, **named: Tensor) -> Any:
        return call(self._function, *tensors, **named, **self._function_options())


class _TripletLoss(_Comparison):
    def _prepare_settings(self) -> None:
        super()._prepare_settings()
        if self.margin <= 0:
            raise ValueError(f"The margin must be above 0, not {self.margin}.")


def _define(name: str, function: Callable[..., Any], base: type = _Activation) -> None:
    """Define a layer whose settings are a function's options. Optional tensors become buffers."""
    annotations, defaults = {}, {}
    for each in inspect.signature(function).parameters.values():
        if each.annotation != "Tensor" and each.name != "dtype":
            is_buffer = each.annotation == "Tensor | None"
            annotations[each.name] = "NotStored[Tensor]" if is_buffer else each.annotation
            defaults[each.name] = each.default
    members = {"__module__": __name__, "__annotations__": annotations}
    type(name, (base,), members | defaults | {"_function": function.__name__})


_define("CELU", activations.celu)
_define("ELU", activations.elu)
_define("GELU", activations.gelu)
_define("GLU", activations.glu)
_define("LeakyReLU", activations.leaky_relu)
_define("LogSigmoid", activations.logsigmoid)
_define("Mish", activations.mish)
_define("ReLU", activations.relu)
_define("SELU", activations.selu)
_define("Sigmoid", activations.sigmoid)
_define("SiLU", activations.silu)
_define("Softmin", activations.softmin)
_define("Softplus", activations.softplus)
_define("Softsign", activations.softsign)
_define("Tanh", activations.tanh)
_define("Threshold", activations.threshold)
_define("Hardsigmoid", activations.hardsigmoid, _Unprinted)
_define("Hardswish", activations.hardswish, _Unprinted)
_define("BCELoss", losses.binary_cross_entropy, _Comparison)
_define("BCEWithLogitsLoss", losses.binary_cross_entropy_with_logits, _Comparison)
_define("CosineEmbeddingLoss", losses.cosine_embedding_loss, _Comparison)
_define("CosineSimilarity", losses.cosine_similarity, _Comparison)
_define("CrossEntropyLoss", class_losses.cross_entropy, _Comparison)
_define("HuberLoss", losses.huber_loss, _Comparison)
_define("KLDivLoss", losses.kl_div, _Comparison)
_define("L1Loss", losses.l1_loss, _Comparison)
_define("MarginRankingLoss", losses.margin_ranking_loss, _Comparison)
_define("MSELoss", losses.mse_loss, _Comparison)
_define("NLLLoss", class_losses.nll_loss, _Comparison)
_define("PairwiseDistance", losses.pairwise_distance, _Comparison)
_define("SmoothL1Loss", losses.smooth_l1_loss, _Comparison)
_define("TripletMarginLoss", losses.triplet_margin_loss, _TripletLoss)


class Hardtanh(_Activation):
    _function = "hardtanh"
    min_val: float = -1.0
    max_val: float = 1.0
    inplace: bool = False

    def _prepare_settings(self) -> None:
        if self.min_val >= self.max_val:
            raise AssertionError("In Hardtanh, min_val must be below max_val.")


class ReLU6(Hardtanh):
    _function = "relu6"
    min_val: Fixed[float] = 0.0
    max_val: Fixed[float] = 6.0


class Softmax(_Activation):
    _function = "softmax"
    dim: int | None = None


class LogSoftmax(_Activation):
    _function = "log_softmax"
    dim: int | None = None


class PReLU(WeightedLayer):
    num_parameters: int = 1
    init: float = 0.25
    _printed = Printed(named="num_parameters")

    def _parameter_shapes(self) -> Shapes:
        return {"weight": (self.num_parameters,)}

    def reset_parameters(self) -> None:
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Any:
        return call("prelu", input, self.weight)


class _DropoutNd(FunctionLayer):
    _function = "dropout{}d"
    p: float = 0.5
    inplace: bool = False

    def _prepare_settings(self) -> None:
        dropout.check_probability(self.p)

    def forward(self, input: Tensor) -> Any:
        return call(self._function, input, self.p, self.training, self.inplace)


class Dropout(_DropoutNd):
    _function = "dropout"


define_ranks("Dropout", _DropoutNd)
