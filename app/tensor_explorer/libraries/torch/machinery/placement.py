"""Keeps track of which tensors are on the GPU, once a run has named one."""

from __future__ import annotations

from typing import Any

from ...limits import NotSimulated
from . import devices
from .composing import tensors_in
from .devices import Device
from .tensors import Tensor


def check_one_device(name: str, arguments: list[Any]) -> None:
    """A single number on the CPU may join in anywhere."""
    tensors = tensors_in(arguments)
    gpu = next((each.device for each in tensors if each._is_on_gpu), None)
    if gpu and any(each.ndim and not each._is_on_gpu for each in tensors):
        raise NotSimulated(
            f"{name} got one tensor on {gpu} and another on the CPU. PyTorch refuses that for "
            "nearly every operation, and the rest are not simulated. Move both to one device."
        )


def place(arguments: list[Any], result: Any, follows_first: bool) -> None:
    """A new result goes where the call says, or else where its inputs are."""
    tensors = tensors_in(arguments)
    named = next((each for each in arguments if isinstance(each, Device)), None)
    if named or not tensors:
        is_on_gpu = devices.resolved(named).index is not None
    else:
        is_on_gpu = any(each._is_on_gpu for each in (tensors[:1] if follows_first else tensors))
    given = {each._traced()[0].storage for each in tensors}
    for output in _outputs(result) if is_on_gpu or named else ():
        storage = output._traced()[0].storage
        if storage not in given and not storage.is_lent:
            devices.put_on_gpu(storage, is_on_gpu)
            if output._node is not None:
                output._node.is_on_gpu = is_on_gpu


def _outputs(result: Any) -> list[Tensor]:
    """`load` gives dicts too."""
    if isinstance(result, dict):
        result = [*result.values()]
    if isinstance(result, list | tuple):
        return [output for each in result for output in _outputs(each)]
    return [result] if isinstance(result, Tensor) else []
