"""Marks the strides or the storage size of a result as unknown, so that reading them raises.

The values and the shape of such a result are right, but its strides or the size of its storage
depend on details of PyTorch's kernel. An operation lists the rules that apply as `unspecified`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .... import core
from ....core import Layout, Storage
from ...limits import NotSimulated
from . import modes, strides

Rule = Callable[[core.Tensor, Sequence[Layout]], None]


def mark_strides(storage: Storage) -> None:
    modes.run.unspecified_strides.add(storage)


def check_strides(storage: Storage) -> None:
    if not modes.run.depth and storage in modes.run.unspecified_strides:
        raise NotSimulated(
            "This tensor's strides depend on the kernel that PyTorch picks, and are not simulated "
            "here. Those of clone(memory_format=torch.contiguous_format), and of a .grad, are."
        )


def check_size(storage: Storage) -> None:
    if storage in modes.run.unspecified_sizes or storage in modes.run.unspecified_strides:
        raise NotSimulated(
            "PyTorch can leave this result on a storage of another size, which is not simulated "
            "here. The storage of its clone() is."
        )


def larger_storage(result: core.Tensor, inputs: Sequence[Layout]) -> None:
    """Mark the storage size: PyTorch shrinks its working tensor, but not its storage."""
    modes.run.unspecified_sizes.add(result.storage)


def like_input(result: core.Tensor, inputs: Sequence[Layout]) -> None:
    """Mark the strides if they differ from those of `empty_like`, from which PyTorch starts."""
    if (
        result.shape == inputs[0].shape
        and result.layout.strides != strides.copy_layout(inputs[0]).strides
    ):
        mark_strides(result.storage)


def when_empty(result: core.Tensor, inputs: Sequence[Layout]) -> None:
    if not result.layout.size:
        mark_strides(result.storage)


def when_ambiguous(result: core.Tensor, inputs: Sequence[Layout]) -> None:
    """Mark the strides if an input's could be read as either order, as with an axis of size 1."""
    is_usual = all(each.strides == Layout.contiguous(each.shape).strides for each in inputs)
    if not result.layout.size or (not is_usual and any(1 in each.shape for each in inputs)):
        mark_strides(result.storage)
