"""The activations and the losses as layers. Each keeps the options of a function, and calls it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ...machinery.tensors import Tensor
from .. import NN, init
from ..functions import activations, class_losses, losses
from ..module import Module, call
from ..parameter import empty_parameter


def _options(function: Callable[..., Any]) -> inspect.Signature:
    """A function's parameters, without the tensors that each call gives."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [
            each.replace(kind=each.POSITIONAL_OR_KEYWORD)
            for each in parameters
            if each.annotation != "Tensor" and each.name != "dtype"
        ]
    )


def _check_options(function: str, options: dict[str, Any]) -> None:
    """What PyTorch refuses as soon as the layer is made."""
    for flag in (options.get("size_average"), options.get("reduce")):
        if isinstance(flag, Tensor) and flag.numel() != 1:
            raise RuntimeError(
                "These tensors were taken for the loss's options. First make the loss, as in "
                "loss_fn = nn.MSELoss(), and then call loss_fn(prediction, target)."
            )
    if function == "hardtanh" and options["min_val"] >= options["max_val"]:
        raise AssertionError("In Hardtanh, min_val must be below max_val.")
    if function == "triplet_margin_loss" and options["margin"] <= 0:
        raise ValueError(f"The margin must be above 0, not {options['margin']}.")


class FunctionLayer(Module):
    _function: str
    _signature: inspect.Signature
    _is_printed_in_full: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        try:
            options = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            usage = f"{type(self).__name__}({', '.join(self._signature.parameters)})"
            raise TypeError(
                f"{usage}: {error}. First make the layer, and then call it on tensors."
            ) from None
        options.apply_defaults()
        _check_options(self._function, options.arguments)
        flags = {flag: options.arguments.get(flag) for flag in ("size_average", "reduce")}
        if any(value is not None for value in flags.values()):
            options.arguments |= {"reduction": losses.chosen_reduction("", *flags.values())}
            options.arguments |= dict.fromkeys(flags)
        for name, value in options.arguments.items():
            if name in ("weight", "pos_weight"):
                self.register_buffer(name, value)
            else:
                setattr(self, name, value)

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._signature.parameters}

    def forward(self, *tensors: Tensor, **named: Tensor) -> Any:
        return call(self._function, *tensors, **named, **self._settings())

    def extra_repr(self) -> str:
        settings = self._settings() if self._is_printed_in_full else {}
        shown = [f"{name}={value!r}" for name, value in settings.items() if name != "inplace"]
        return ", ".join([*shown, "inplace=True"] if settings.get("inplace") else shown)


_PRINTED_IN_FULL: dict[str, Callable[..., Tensor]] = {
    "CELU": activations.celu,
    "ELU": activations.elu,
    "GELU": activations.gelu,
    "GLU": activations.glu,
    "Hardtanh": activations.hardtanh,
    "LeakyReLU": activations.leaky_relu,
    "LogSigmoid": activations.logsigmoid,
    "Mish": activations.mish,
    "ReLU": activations.relu,
    "ReLU6": activations.relu6,
    "SELU": activations.selu,
    "Sigmoid": activations.sigmoid,
    "SiLU": activations.silu,
    "Softmin": activations.softmin,
    "Softplus": activations.softplus,
    "Softsign": activations.softsign,
    "Tanh": activations.tanh,
    "Threshold": activations.threshold,
}
_PRINTED_BARE: dict[str, Callable[..., Tensor]] = {
    "Hardsigmoid": activations.hardsigmoid,
    "Hardswish": activations.hardswish,
    "BCELoss": losses.binary_cross_entropy,
    "BCEWithLogitsLoss": losses.binary_cross_entropy_with_logits,
    "CosineEmbeddingLoss": losses.cosine_embedding_loss,
    "CosineSimilarity": losses.cosine_similarity,
    "CrossEntropyLoss": class_losses.cross_entropy,
    "HuberLoss": losses.huber_loss,
    "KLDivLoss": losses.kl_div,
    "L1Loss": losses.l1_loss,
    "MarginRankingLoss": losses.margin_ranking_loss,
    "MSELoss": losses.mse_loss,
    "NLLLoss": class_losses.nll_loss,
    "PairwiseDistance": losses.pairwise_distance,
    "SmoothL1Loss": losses.smooth_l1_loss,
    "TripletMarginLoss": losses.triplet_margin_loss,
}


def _define(name: str, function: str, signature: inspect.Signature) -> None:
    members = {"_function": function, "_signature": signature, "__module__": __name__}
    base = NN.Hardtanh if name == "ReLU6" else FunctionLayer
    type(name, (base,), members | {"_is_printed_in_full": name not in _PRINTED_BARE})


for _name, _function in (_PRINTED_IN_FULL | _PRINTED_BARE).items():
    _define(_name, _function.__name__, _options(_function))
_define("Softmax", "softmax", _options(activations.softmin))
_define("LogSoftmax", "log_softmax", _options(activations.softmin))


class PReLU(Module):
    weight: Tensor

    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        self.weight = empty_parameter((num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Any:
        return call("prelu", input, self.weight)

    def extra_repr(self) -> str:
        return f"num_parameters={self.num_parameters}"
