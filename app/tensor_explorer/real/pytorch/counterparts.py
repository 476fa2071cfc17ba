"""Finds the simulation's name and function for a real PyTorch call, so that their steps agree."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

from ...libraries.torch import TORCH
from ...libraries.torch.machinery.operations import ENTRY_POINTS
from ...libraries.torch.machinery.tensors import Tensor
from ...libraries.torch.nn import NN
from ...libraries.torch.pointwise.operators import OPERATION_OF_SYMBOL

_NAMES = {
    **{"__getitem__": "index", "__setitem__": "assign", "__array__": "numpy"},
    **{"log_sigmoid": "logsigmoid", "__matmul__": "matmul", "__rmatmul__": "matmul"},
    **{f"__{name}__": name for name in ("eq", "ne", "lt", "le", "gt", "ge", "invert", "deepcopy")},
    **{f"__{sign}__": name for sign, name in OPERATION_OF_SYMBOL.items()},
    **{f"__r{sign}__": name for sign, name in OPERATION_OF_SYMBOL.items()},
    **{f"__i{sign}__": f"{name}_" for sign, name in OPERATION_OF_SYMBOL.items()},
    **{"__rdiv__": "div", "__idiv__": "div_", "__reversed__": "flip"},
    **{"_to_copy": "to", "_unsafe_view": "view", "_native_multi_head_attention": "attention"},
}
REFLECTED = {"__rsub__", "__rdiv__", "__rpow__", "__rfloordiv__", "__rmod__", "__rmatmul__"}
REFLECTED |= {"__rlshift__", "__rrshift__"}
"""The operators that take their left operand second."""
_PACKAGES = {
    "torch.nn.functional": "nn.functional",
    "torch._C._nn": "nn.functional",
    "torch._C._linalg": "linalg",
    "torch._C._special": "special",
    "torch.nn.init": "nn.init",
}


def name_of(function: Any) -> str:
    """The name of a function, of a tensor's attribute, or of an ATen operation."""
    name: str = getattr(function, "__name__", type(function).__name__)
    return function.__self__.__name__ if name == "__get__" else name.partition(".")[0]


@cache
def operation_of(name: str) -> str:
    """What a step calls the function of this name."""
    name = re.sub(r"^special_|^_?native_|^_(?!_)|_with_indices$", "", _NAMES.get(name, name))
    return re.sub(r"^(linalg|fft)_", r"\1.", name)


def counterpart(function: Any) -> Callable[..., Any] | None:
    """The simulation's function for a real one, with the `REFLECTED` operands in order."""
    name = name_of(function)
    own = operation_of(name).rpartition(".")[2]
    package = _PACKAGES.get(getattr(function, "__module__", None) or "")
    places: list[Any]
    if getattr(function, "__name__", "") == "__get__":
        return ENTRY_POINTS["property"].get(name)
    if name in ("__getitem__", "__setitem__", "__invert__"):
        places, own = [Tensor], name
    elif getattr(function, "__qualname__", "").startswith("Tensor") and name not in REFLECTED:
        places = [Tensor]
    elif package:
        places = [reduce(getattr, package.split("."), TORCH)]
    else:  # ATen's embedding has its arguments in another order.
        places = [TORCH, Tensor] if own == "embedding" else [TORCH, NN.functional, Tensor]
    return next((getattr(place, own) for place in places if own in dir(place)), None)
