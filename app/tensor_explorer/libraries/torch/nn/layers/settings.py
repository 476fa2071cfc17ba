"""What the layers' constructors share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from ...machinery.tensors import Tensor
from .. import init
from ..parameter import is_lazy


def repeated(setting: Any, count: int) -> tuple[Any, ...]:
    """One number stands for all axes."""
    return tuple(setting) if isinstance(setting, Iterable) else (setting,) * count


def listed(**settings: object) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def unusual(**settings: tuple[object, object]) -> list[str]:
    """Of (value, default) pairs, those that a layer prints because they differ."""
    return [f"{name}={value}" for name, (value, usual) in settings.items() if value != usual]


def draw_within_fan_in(weight: Tensor, bias: Tensor | None, fan_in: int | None = None) -> None:
    """Uniformly within 1 / √n of zero, where each output adds up n inputs."""
    if is_lazy(weight):
        return
    fan_in = math.prod(weight._shape[1:]) if fan_in is None else fan_in
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    for parameter in (weight, bias):
        if parameter is not None:
            init.uniform_(parameter, -bound, bound)
