"""Undoes what a call does to models, to its arguments and to the random state."""

from __future__ import annotations

import random
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any

import numpy as np

from ..memory import is_tensor

_MOST_OF_PARAMETERS = 128_000_000
"""A forward pass seldom writes to a parameter, so only this many bytes of them are saved."""


@contextmanager
def restoring(models: Iterable[Any]) -> Iterator[SavedModules]:
    """Put these models, and any that is added, back as they were at the end of a `with` block."""
    torch = sys.modules["torch"]
    used_gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with ExitStack() as undo, torch.random.fork_rng(used_gpus):
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        saved = SavedModules(undo)
        for model in models:
            saved.add(model)
        yield saved


class SavedModules:
    """Saves modules' attributes and tensors, which `undo` restores."""

    def __init__(self, undo: ExitStack) -> None:
        self._undo, self._room = undo, _MOST_OF_PARAMETERS
        self._seen: dict[int, object] = {}

    def add(self, model: Any) -> None:
        torch = sys.modules["torch"]
        for module in model.modules() if id(model) not in self._seen else ():
            own = vars(module)
            tensors = (*own.values(), *module._buffers.values(), *module._parameters.values())
            # A lazy layer cannot go back to having no sizes.
            if self._is_new(module) and not any(map(torch.nn.parameter.is_lazy, tensors)):
                for table in (
                    own,
                    *(x for x in own.values() if type(x) in (dict, OrderedDict, list)),
                ):
                    self._undo.callback(_refill, table, copy(table))
                for tensor in filter(is_tensor, tensors):
                    self._add_tensor(tensor)

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self._seen
        self._seen[id(value)] = value
        return is_new

    def _add_tensor(self, tensor: Any) -> None:
        torch = sys.modules["torch"]
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and not tensor.is_meta
        if not (is_plain and tensor.layout is torch.strided and self._is_new(tensor)):
            return
        if type(tensor) is torch.nn.Parameter:
            self._undo.callback(setattr, tensor, "grad", tensor.grad)
            self._add_tensor(tensor.grad)
            if tensor.nbytes > self._room:
                return
            self._room -= tensor.nbytes
        self._undo.callback(_put_back, tensor, tensor.data, tensor.detach().clone())


def _refill(table: Any, saved: Any) -> None:
    table.clear()
    table.extend(saved) if isinstance(table, list) else table.update(saved)


def _put_back(tensor: Any, memory: Any, values: Any) -> None:
    """Restore a tensor by way of `.data`, so that a backward pass that is to come sees no write."""
    with sys.modules["torch"].inference_mode(tensor.is_inference()):
        if not memory.equal(values):
            memory.copy_(values)
        if not tensor.is_set_to(memory):
            tensor.data = memory
