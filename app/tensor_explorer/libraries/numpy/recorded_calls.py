"""A recorded NumPy call, which can be made again on other values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...core import Tensor
from ...traces import recorder
from ...traces.model import NotReplayable, Operand, Step
from ...traces.properties import Property
from ..arguments import mapped
from . import int64_indices
from .array import wrap
from .properties import properties_of
from .tracing import NumpyCall


class RecordedCall:
    """A function with its arguments, in which each array is replaced by its `Operand`.

    The step is about result number `result` of the call. `track` wraps an array for the recorder.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        call: NumpyCall,
        result: int,
        operand_of: Callable[[recorder.Traced], Operand],
        track: Callable[[Any], object] = lambda x: wrap(x) if type(x) is np.ndarray else x,
    ) -> None:
        self._function, self._result = function, result
        self.operands: Sequence[Operand] = []
        # Calling a generator's method again would move the generator on.
        owner = getattr(function, "__self__", None)
        self._is_pure = not type(owner).__module__.startswith("numpy.random")
        operands: dict[Operand, None] = {}

        def recorded(value: Any) -> Any:
            traced = recorder.traced_for(track(value))
            if traced is None:
                self._is_pure &= not callable(value) or isinstance(value, type | np.ufunc)
                return value
            operands[operand := operand_of(traced)] = None
            return operand

        args, kwargs = mapped(recorded, [call.args, call.kwargs])
        self._call = NumpyCall(call.name, args, kwargs, call.operands)
        self.operands = [*operands]

    def properties(self, step: Step) -> Iterable[Property]:
        return properties_of(self._call, step)

    def replay(self, tensor_for: Callable[[Operand], Tensor]) -> Tensor:
        if not self._is_pure:
            raise NotReplayable("it draws random numbers or calls your own code")
        call = self._call
        args, kwargs = mapped(
            lambda x: tensor_for(x).array() if type(x) is Operand else x, [call.args, call.kwargs]
        )
        with np.errstate(all="ignore"):
            made = int64_indices.run(call.name, self._function, args, kwargs)
        results = made if isinstance(made, list | tuple) else [made]
        return Tensor.of(0 if made is None else results[self._result])
