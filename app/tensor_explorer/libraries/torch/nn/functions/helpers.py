"""The argument checks and small helpers that the `torch.nn.functional` operations share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .....errors import layers
from .....traces import recorder
from ...machinery import dtypes, operation
from ...machinery.gradients import value_reader
from ...machinery.types import Array, Ints, Shape, Tensor

functional = operation(on=["functional"])
functional_and_torch = operation(on=["functional", "torch"])


def by_rank(name: str) -> dict[str, int]:
    """The `variants` of a function for one, two and three spatial axes."""
    return {f"{name}{spatial}d": spatial for spatial in (1, 2, 3)}


def wide_reader(tensor: Tensor) -> Callable[[], Array]:
    """A function that reads a tensor's values, in the type that they are added up in."""
    read, dtype = value_reader(tensor), tensor.dtype
    return lambda: dtypes.widen(read(), dtype)


def with_extra_axis(axis: int, function: Callable[..., Any], input: Tensor, *others: Any) -> Any:
    """Call a function on a lone sample as a batch of one, or on a sequence as a one-row image."""
    result = function(input.unsqueeze(axis), *others)
    if isinstance(result, Tensor):
        return result.squeeze(axis)
    return tuple(each.squeeze(axis) for each in result)


def per_axis(name: str, given: Ints, count: int, least: int = 1) -> Ints:
    """Check a setting such as the stride, and repeat a single number for all `count` axes."""
    if len(given) not in (1, count):
        raise RuntimeError(
            f"{name} takes one number, or one for each of {count} axes: not {given}."
        )
    if min(given) < least:
        raise RuntimeError(f"{name} must be at least {least}, but it is {given}.")
    return given * (count // len(given))


def check_axis_count(
    name: str, input: Tensor, spatial: int, channels: int | None = None, error: type = RuntimeError
) -> None:
    """Check that the input has channels and `spatial` more axes, with or without a batch."""
    if input.ndim - spatial not in (1, 2):
        refusal = error(
            f"{name} takes {spatial + 2} axes, or {spatial + 1} without a batch, but the input has "
            f"shape {input._shape}."
        )
        notes = layers.failed_axis_count(input._shape, spatial, channels)
        raise recorder.attach_notes(refusal, *notes)


def check_same_dtype(name: str, input: Tensor, *parameters: Tensor | None) -> None:
    for each in parameters:
        if each is not None and each.dtype is not input.dtype:
            error = RuntimeError(
                f"In {name}, the input is {input.dtype} and a parameter is {each.dtype}. They must "
                "be the same."
            )
            raise recorder.attach_notes(
                error, *layers.failed_dtype(input.dtype.name, each.dtype.name)
            )


def wrong_channels(
    input: Tensor,
    spatial: int,
    wanted: int,
    setting: str,
    error: type = RuntimeError,
    weight: tuple[Shape, int] | None = None,
) -> Exception:
    """The error for an input whose channels do not match the layer's `setting`."""
    shape, axis = input._shape, input.ndim - spatial - 1
    refusal = error(
        f"The channel axis, axis {axis} of {shape}, must have size {wanted} for this layer."
    )
    if spatial > 3:
        return recorder.attach_notes(refusal)
    notes = layers.failed_channels(shape, spatial, wanted, setting, recorder.history(input), weight)
    return recorder.attach_notes(refusal, *notes)
