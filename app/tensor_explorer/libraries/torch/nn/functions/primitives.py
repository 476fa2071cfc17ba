"""What the layers' kernels share: one step and one node, computed from float64 arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .....core import Layout, Shape
from .....errors import layers
from .....traces import recorder
from .....traces.links import Link
from .....traces.model import Kind
from ....limits import NotSimulated
from ...families import RESULT, Input, fuse, primitive
from ...machinery import dtypes, strides
from ...machinery.budget import NotHeld
from ...machinery.composing import composite
from ...machinery.gradients import reader, tracks
from ...machinery.graph import Array, Rule
from ...machinery.tensors import Tensor, called
from ...machinery.types import Ints


class Use(NamedTuple):
    """An input, its link to the result and its gradient. The rest is as in `Pull`."""

    tensor: Tensor
    link: Link | None
    rule: Rule | None = None
    factors: Sequence[tuple[Tensor, Link]] = ()
    needs: Sequence[Tensor | None] = ()
    rereads: bool = False


def wide(tensor: Tensor) -> Callable[[], Array]:
    """Reads a tensor's values when it is called, in the type that they are added up in."""
    read, dtype = reader(tensor), tensor.dtype
    return lambda: dtypes.widened(read(), dtype)


def computed(
    name: str,
    layout: Layout | Shape,
    compute: Callable[[], Any],
    uses: Sequence[Use],
    kind: Kind = Kind.COMPUTED,
) -> Tensor:
    """A result of the first input's dtype, whose `grad_fn` is `name`."""
    inputs = [use.tensor for use in uses]

    if inputs[0].dtype.is_complex and tracks(inputs):
        raise NotSimulated("The gradients of layers are not simulated here for complex numbers.")

    def values() -> Any:
        if not all(each._has_values for each in inputs):
            raise NotHeld  # Before any parameter is drawn.
        return compute()

    sources = [Input(x.tensor, x.link, x.rule, x.needs, x.factors, x.rereads) for x in uses]
    return called(primitive(layout, inputs[0].dtype, values, *sources, kind=kind), name)


def fused(name: str, body: Any, *inputs: Any, needs: Any = None, **options: Any) -> Tensor:
    saves = [*(inputs if needs is None else needs), *[RESULT] * options.pop("needs_result", False)]
    return called(fuse(body, *inputs, saves=saves, **options), name)


def with_extra_axis(axis: int, function: Callable[..., Any], input: Tensor, *others: Any) -> Any:
    """PyTorch treats a lone sample as a batch of one, and a sequence as a picture of one row."""

    @composite
    def around(input: Tensor, *others: Any) -> Any:
        result = function(input.unsqueeze(axis), *others)
        if isinstance(result, Tensor):
            return result.squeeze(axis)
        return tuple(each.squeeze(axis) for each in result)

    return around(input, *others)


def like_image(input: Tensor, shape: Shape) -> Layout:
    """A result keeps its channels last if the input has them so."""
    return strides.in_format(shape, strides.suggested_format(input._layout))


def per_axis(name: str, given: Ints, count: int, least: int = 1) -> Ints:
    """A setting such as the stride, for which one number serves all axes."""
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
    """For a layer that takes a batch, or one sample."""
    if input.ndim - spatial not in (1, 2):
        refusal = error(
            f"{name} takes {spatial + 2} axes, or {spatial + 1} without a batch, but the input has "
            f"shape {input._shape}."
        )
        raise recorder.explained(
            refusal, *layers.failed_axis_count(input._shape, spatial, channels)
        )


def check_same_dtype(name: str, input: Tensor, *parameters: Tensor | None) -> None:
    for each in parameters:
        if each is not None and each.dtype is not input.dtype:
            error = RuntimeError(
                f"In {name}, the input is {input.dtype} and a parameter is {each.dtype}. They must "
                "be the same."
            )
            raise recorder.explained(error, *layers.failed_dtype(input.dtype.name, each.dtype.name))


def wrong_channels(
    input: Tensor,
    spatial: int,
    wanted: int,
    setting: str,
    error: type = RuntimeError,
    weight: tuple[Shape, int] | None = None,
) -> Exception:
    shape, axis = input._shape, input.ndim - spatial - 1
    refusal = error(
        f"The channel axis, axis {axis} of {shape}, must have size {wanted} for this layer."
    )
    if spatial > 3:
        return recorder.explained(refusal)
    notes = layers.failed_channels(shape, spatial, wanted, setting, recorder.history(input), weight)
    return recorder.explained(refusal, *notes)
