"""Global state such as no_grad and the default dtype, reset for each run of the user's code."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import ContextDecorator
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from ....core import Storage
from ...limits import NotSimulated
from .budget import Budget


@dataclass(eq=False, repr=False, slots=True)
class Run:
    """The state of the simulation during one run of a snippet."""

    budget: Budget = field(default_factory=Budget)
    grad_enabled: bool = True
    inference: bool = False
    detects_anomaly: bool = False
    default_device: str = "cpu"
    # The device other than the CPU and "meta" that the code has used, if any.
    gpu: Any = None
    # What `set_default_dtype` chose, if it was called: see `dtypes.default`.
    default_dtype: Any = None
    backward_passes: int = 0
    # The innermost operation that is running, and how deep we are in code that makes no steps.
    operation: str = ""
    depth: int = 0
    # See `precision.without_hidden_overflow`.
    widens: bool = True
    widened_extremes: bool = False
    # How warnings were shown and filtered when the snippet started.
    warning_settings: tuple[object, list[Any]] | None = None
    # See `unspecified.py`.
    unspecified_strides: WeakSet[Storage] = field(default_factory=WeakSet)
    unspecified_sizes: WeakSet[Storage] = field(default_factory=WeakSet)
    # Other modules' state, by its class: see `state`.
    states: dict[type, Any] = field(default_factory=dict)

    def check_warning_settings(self) -> None:
        """Raise NotSimulated if the user's code listens for warnings, where PyTorch might warn."""
        if self.warning_settings is None:
            return
        show, filters = self.warning_settings
        if warnings.showwarning is not show or (
            warnings.filters != filters
            and any(each[0] == "error" and each not in filters for each in warnings.filters)
        ):
            raise NotSimulated(
                "PyTorch's warnings are not issued here, so it cannot be used while warnings are "
                "recorded or turned into errors."
            )

    def update(self, settings: dict[str, object]) -> None:
        for name, value in settings.items():
            vars(Run)[name].__set__(self, value)  # Unlike setattr, this reaches only the fields.

    def state(self, kind: type) -> Any:
        """This run's instance of a class, such as the random generator."""
        if kind not in self.states:
            self.states[kind] = kind()
        return self.states[kind]


run = Run()


def current_operation() -> str:
    """The name of the innermost operation that is running, for its messages."""
    return run.operation


def reset(budget_scale: float = 1) -> None:
    """Start a run. `budget_scale` multiplies the work that it may do on large tensors."""
    global run
    run = Run(Budget(budget_scale))


class Switch(ContextDecorator):
    """A context manager and decorator that temporarily sets fields of the `Run`."""

    def __init__(self, **settings: object) -> None:
        self._settings = settings
        self._earlier: list[tuple[Run, dict[str, object]]] = []

    def __enter__(self) -> None:
        self._earlier.append((run, {name: getattr(run, name) for name in self._settings}))
        run.update(self._settings)

    def __exit__(self, *error: object) -> None:
        # A block that one run leaves open in a generator may close during another.
        own_run, settings = self._earlier.pop()
        own_run.update(settings)


def unrecorded() -> Switch:
    """A `with` block in which operations are left out of the trace."""
    return Switch(depth=run.depth + 1)


def _block_or_decorator(switch: Switch, function: Callable[..., Any] | None) -> Any:
    return switch if function is None else switch(function)


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    return _block_or_decorator(Switch(grad_enabled=False), function)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    return _block_or_decorator(Switch(grad_enabled=not run.inference), function)


def inference_mode(mode: bool | Callable[..., Any] = True) -> Any:
    switch = Switch(grad_enabled=not mode, inference=bool(mode))
    return _block_or_decorator(switch, mode if callable(mode) else None)


class ImmediateSwitch(Switch):
    """A switch that acts as soon as it is made, with or without a `with`."""

    def __init__(self, **settings: object) -> None:
        super().__init__(**settings)
        super().__enter__()

    def __enter__(self) -> None:
        pass

    def __call__(self, function: Any) -> Any:
        self.__exit__()
        return Switch(**self._settings)(function)


class GradSwitch(ImmediateSwitch):
    """`set_grad_enabled`."""

    def __init__(self, mode: bool) -> None:
        super().__init__(grad_enabled=bool(mode))


def detect_anomaly(check_nan: bool = True) -> Switch:
    return Switch(detects_anomaly=bool(check_nan))


def set_detect_anomaly(mode: bool, check_nan: bool = True) -> Switch:
    return ImmediateSwitch(detects_anomaly=bool(mode and check_nan))
