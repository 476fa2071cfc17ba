"""A recorded call of the simulated torch, which can be made again on other values."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from .... import core
from ....traces.model import NotReplayable, Operand, Step
from ....traces.properties import Property
from ....traces.recorder import Traced, is_traced
from ...arguments import mapped
from . import modes
from .composing import tensors_in
from .dtypes import DType
from .tensors import Tensor, wrap

PROPERTIES: dict[str, Callable[[Step, Any], Iterable[Property]]] = {}
"""For each operation's name, a function from a step and its arguments, by name, to its facts."""
LAYER_TYPES: list[type] = []
"""Classes whose instances are recorded as a copy, since their tensors and settings may change."""

_signature = cache(inspect.signature)


class TorchCall:
    """A function with its arguments, in which each tensor is replaced by its `Operand`.

    The step is about result number `result` of the call.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        result: int,
        operand_of: Callable[[Traced], Operand],
    ) -> None:
        self._function, self._result = function, result
        self._settings = modes.run.grad_enabled, modes.run.default_dtype
        self._types: dict[Operand, tuple[DType, bool]] = {}
        self._arrays: list[Operand] = []
        self._has_users_code = False

        def recorded(value: Any) -> Any:
            if isinstance(value, Tensor):
                operand = operand_of(value)
                self._types[operand] = value.dtype, value._requires_grad
                return operand
            if is_traced(value):
                self._arrays.append(operand_of(value))
            if _is_users_code(value):
                self._has_users_code = True
            return value

        self._args, self._kwargs = mapped(recorded, [args, kwargs], _is_layer)

    @property
    def operands(self) -> Sequence[Operand]:
        return [*self._types, *self._arrays]

    def properties(self, step: Step) -> Iterable[Property]:
        if (declared := PROPERTIES.get(step.operation)) is None:
            return ()
        function, args, kwargs = self._function, self._args, self._kwargs
        if args and isinstance(method := args[0], partial):  # See `single_step`.
            function, args, kwargs = method.func, method.args, method.keywords
        bound = _signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        return declared(step, SimpleNamespace(**bound.arguments))

    def replay(self, tensor_for: Callable[[Operand], core.Tensor]) -> core.Tensor:
        if self._has_users_code:
            raise NotReplayable("a layer there calls your own code")
        if self._arrays:
            raise NotReplayable("an array becomes a tensor on the way")

        @cache
        def tensor(operand: Operand) -> Tensor:
            dtype, is_parameter = self._types[operand]
            made = wrap(tensor_for(operand), dtype)
            # Some layers choose their kernel by whether gradients are needed.
            made._requires_grad = is_parameter and self._takes_layer
            return made

        args, kwargs = mapped(
            lambda x: tensor(x) if type(x) is Operand else x, [self._args, self._kwargs], _is_layer
        )
        # A new run starts the generator again, so every replay draws the same random numbers.
        grad_enabled, dtype = self._settings
        outer, modes.run = modes.run, modes.Run(grad_enabled=grad_enabled, default_dtype=dtype)
        try:
            with modes.unrecorded(), np.errstate(all="ignore"):
                return tensors_in([self._function(*args, **kwargs)])[self._result]._core
        finally:
            modes.run = outer

    @property
    def _takes_layer(self) -> bool:
        return bool(self._args) and isinstance(self._args[0], partial)


def _is_users_code(value: object) -> bool:
    owner = value if isinstance(value, FunctionType) else type(value)
    return owner.__module__ == "__main__" and callable(value)


def _is_layer(value: object) -> bool:
    return issubclass(type(value), tuple(LAYER_TYPES)) and not _is_users_code(value)
