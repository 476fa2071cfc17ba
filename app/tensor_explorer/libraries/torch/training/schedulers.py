"""`torch.optim.lr_scheduler`: each `step` sets the learning rates of an optimizer's groups."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from ..machinery import NotSimulated, modes
from ..machinery.namespaces.packages import exported_by
from ..machinery.tensors import Tensor
from . import SCHEDULERS
from .optimizer_base import Optimizer

_export = exported_by(SCHEDULERS)


@_export
class LRScheduler:
    """The base of all schedulers. Its attributes, in PyTorch's order, are its `state_dict`."""

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"A scheduler takes an optimizer, not {type(optimizer).__name__}.")
        if last_epoch != -1:
            raise NotSimulated("last_epoch= is not simulated here. Use load_state_dict to resume.")
        if any(isinstance(group["lr"], Tensor) for group in optimizer.param_groups):
            raise NotSimulated("A scheduler is simulated only for rates that are plain numbers.")
        self.optimizer = optimizer
        groups = optimizer.param_groups
        self.base_lrs: list[Any] = [group.setdefault("initial_lr", group["lr"]) for group in groups]
        self.last_epoch, self._step_count, self._is_initial = -1, 0, True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[float]:
        """The rates for `last_epoch`. Most scale the current ones, so schedulers can be chained."""
        raise NotImplementedError(f"{type(self).__name__} has no get_lr method.")

    def _rates(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def get_last_lr(self) -> list[float]:
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        if epoch is not None:
            raise NotSimulated("A scheduler's step is simulated only without an epoch.")
        modes.run.check_warning_settings()
        self._step_count += 1
        self.last_epoch += 1
        self._get_lr_called_within_step = True
        rates = self.get_lr()
        self._get_lr_called_within_step = False
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate
        self._last_lr: list[float] = self._rates()

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


SCHEDULERS._members["_LRScheduler"] = LRScheduler


@_export
class LambdaLR(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        count = len(optimizer.param_groups)
        is_several = isinstance(lr_lambda, list | tuple)
        self.lr_lambdas = list(lr_lambda) if is_several else [lr_lambda] * count
        if len(self.lr_lambdas) != count:
            raise ValueError(f"There are {count} groups, and {len(self.lr_lambdas)} functions.")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        pairs = zip(self.base_lrs, self.lr_lambdas, strict=True)
        return [base * factor(self.last_epoch) for base, factor in pairs]

    def state_dict(self) -> dict[str, Any]:
        """Save the attributes of each callable object, and None for each plain function."""
        state = super().state_dict()
        state["lr_lambdas"] = [
            None if isinstance(each, FunctionType) else dict(each.__dict__)
            for each in state.pop("lr_lambdas")
        ]
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        factors, saved = self.lr_lambdas, state_dict["lr_lambdas"]
        super().load_state_dict(state_dict | {"lr_lambdas": factors})
        for place, attributes in enumerate(saved):
            if attributes is not None:
                vars(factors[place]).update(attributes)


@_export
class StepLR(LRScheduler):
    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        is_due = self.last_epoch and not self.last_epoch % self.step_size
        return [rate * self.gamma if is_due else rate for rate in self._rates()]


@_export
class MultiStepLR(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        times = self.milestones[self.last_epoch]
        return [rate * self.gamma**times if times else rate for rate in self._rates()]


@_export
class ExponentialLR(LRScheduler):
    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [rate if self._is_initial else rate * self.gamma for rate in self._rates()]


@_export
class CosineAnnealingLR(LRScheduler):
    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        epoch, period, floor = self.last_epoch, self.T_max, self.eta_min
        if self._is_initial:
            return self._rates()
        if (epoch - 1 - period) % (2 * period) == 0:  # At the minimum, no factor can raise it.
            rise = 1 - math.cos(math.pi / period)
            pairs = zip(self._rates(), self.base_lrs, strict=True)
            return [rate + (base - floor) * rise / 2 for rate, base in pairs]
        now, before = (1 + math.cos(math.pi * turn / period) for turn in (epoch, epoch - 1))
        return [now / before * (rate - floor) + floor for rate in self._rates()]
