"""SGD, Adam and their kin. Each is a rule on arrays, and a step is one write to each parameter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ....traces import links, recorder
from ....traces.model import Kind, Note
from ...limits import NotSimulated
from ..machinery import dtypes, modes
from ..machinery.accumulation import Accumulation
from ..machinery.budget import NotHeld
from ..machinery.graph import Array
from ..machinery.operations import FUNCTIONS
from ..machinery.packages import offered
from ..machinery.tensors import Tensor
from ..memory import writing
from . import OPTIM
from .optimizer import Group, Optimizer

Memory = dict[str, Any]

_NEVER_NEGATIVE = ("lr", "eps", "momentum", "weight_decay", "alpha")
_NO_GRADIENTS = Note(
    "trap",
    "step() changed nothing, since none of the optimizer's parameters has a gradient. Call "
    "backward() after zero_grad() and before step(), and check that the optimizer was given the "
    "parameters of this model.",
)


def _not_held() -> NoReturn:
    raise NotHeld


class _ByRule(Optimizer):
    def __init__(self, params: Any, **defaults: Any) -> None:
        for setting in _NEVER_NEGATIVE:
            if not defaults.get(setting, 0) >= 0:
                raise ValueError(f"{setting} cannot be negative, but it is {defaults[setting]}.")
        if defaults.get("fused") and defaults["foreach"]:
            raise RuntimeError("fused and foreach are two ways to run a step: choose one.")
        if defaults["differentiable"] or defaults.get("capturable"):
            raise NotSimulated("A differentiable or capturable step is not simulated here.")
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """PyTorch fills in some of what a state from elsewhere lacks, and fails on the rest."""
        super().__setstate__(state)
        counts = [kept.get("step") for kept in self.state.values() if isinstance(kept, dict)]
        lacks_settings = any(self.defaults.keys() - group.keys() for group in self.param_groups)
        if lacks_settings or not all(isinstance(count, Tensor | None) for count in counts):
            raise NotSimulated(
                f"Loading is simulated only for a whole state, as a {type(self).__name__} saves it."
            )

    def _remembers(self, group: Group) -> list[str]:
        """The names in a parameter's state. All but "step", a count, have its shape."""
        raise NotImplementedError

    def _rule(self, weights: Array, gradient: Array, memory: Memory, group: Group) -> Any:
        """The new weights. It replaces the arrays in `memory`, which is empty the first time.

        16-bit floats arrive as float32. `group["rounded"]` rounds where PyTorch stores a result.
        """
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else modes.enable_grad(closure)()
        has_moved = False
        with np.errstate(all="ignore"):
            for group in self.param_groups:
                settings = group | {"lr": float(group["lr"])}
                for parameter in group["params"]:
                    if parameter._grad is not None:
                        modes.run.state(Accumulation).stepped(parameter._leaf_node)
                        self._move(parameter, parameter._grad, settings)
                        has_moved = True
        if not has_moved:
            recorder.remark(_NO_GRADIENTS)
        return loss

    def _move(self, parameter: Tensor, gradient: Tensor, group: Group) -> None:
        if not parameter.is_floating_point():
            raise NotSimulated(f"A step is simulated only for floats, not {parameter.dtype}.")
        names = self._remembers(group)
        state = self.state[parameter] if names else {}
        if state and (lacking := [name for name in names if state.get(name) is None]):
            raise NotSimulated(f"A step is not simulated for a state without {lacking[0]}.")
        count = float(state.get("step", 0)) + 1
        try:
            weights, memory = self._computed(parameter, gradient, state, count, group)
        except NotHeld:
            weights, memory = None, {}
        for name in names:
            if name not in state:
                state[name] = _new_memory(name, parameter)
            _write(state[name], count if name == "step" else memory.get(name))
        _write(parameter, weights)
        if not modes.run.depth:
            link = links.same_order(parameter._shape, parameter._shape)
            recorder.record("step", Kind.WRITE, [parameter, gradient], parameter, [link, link])

    def _computed(
        self, parameter: Tensor, gradient: Tensor, state: Memory, count: float, group: Group
    ) -> tuple[Any, Memory]:
        if not gradient._has_values:
            raise NotHeld
        dtype = parameter.dtype

        def read(tensor: Tensor) -> Array:
            return dtypes.converted(tensor._array(), dtype.accumulator)

        def rounded(values: Any) -> Array:
            return dtypes.converted(dtypes.converted(values, dtype), dtype.accumulator)

        slope, weights, group = read(gradient), read(parameter), group | {"rounded": rounded}
        memory: Memory = {
            name: read(kept) for name, kept in state.items() if isinstance(kept, Tensor)
        }
        memory["step"] = count
        modes.run.budget.charge(parameter.numel() * 3 * len(memory))
        slope = -slope if group["maximize"] else slope
        if decay := group["weight_decay"]:
            if group.get("decoupled_weight_decay"):
                weights = rounded(weights * (1 - group["lr"] * decay))
            else:
                slope = rounded(slope + decay * weights)
        return self._rule(weights, slope, memory, group), memory


def _new_memory(name: str, parameter: Tensor) -> Any:
    with modes.quietly():
        if name == "step":
            return FUNCTIONS["zeros"]((), dtype=dtypes.FLOAT32, device="cpu")
        memory = FUNCTIONS["zeros_like"](parameter)
    memory._label = name
    return memory


def _write(target: Tensor, values: Any) -> None:
    writing.store(target, _not_held if values is None else lambda: values)


def _averaged(memory: Memory, name: str, news: Array, kept: float, group: Group) -> Any:
    """A running average that starts from 0, and keeps this share of itself at each step."""
    memory[name] = group["rounded"](kept * memory.get(name, 0) + (1 - kept) * news)
    return memory[name]


def _mean_square(memory: Memory, name: str, news: Array, kept: float, group: Group) -> Any:
    """The same of the squares. Each is scaled down first, or it could overflow."""
    rounded = group["rounded"]
    memory[name] = rounded(rounded(kept * memory.get(name, 0)) + (1 - kept) * news * news)
    return memory[name]


@offered(OPTIM, "torch.optim.sgd")
class SGD(_ByRule):
    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening):
            raise ValueError("nesterov=True needs a momentum above 0, and no dampening.")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            maximize=maximize,
            foreach=foreach,
            differentiable=differentiable,
            fused=fused,
        )

    def _remembers(self, group: Group) -> list[str]:
        return ["momentum_buffer"] if group["momentum"] else []

    def _rule(self, weights: Array, gradient: Array, memory: Memory, group: Group) -> Any:
        if momentum := group["momentum"]:
            speed = gradient
            if "momentum_buffer" in memory:
                earlier = group["rounded"](momentum * memory["momentum_buffer"])
                speed = group["rounded"](earlier + (1 - group["dampening"]) * gradient)
            memory["momentum_buffer"] = speed
            gradient = gradient + momentum * speed if group["nesterov"] else speed
        return weights - group["lr"] * gradient


@offered(OPTIM, "torch.optim.adam")
class Adam(_ByRule):
    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        if not all(
            isinstance(beta, float | Tensor) and 0 <= beta < 1 for beta in (betas[0], betas[1])
        ):
            raise ValueError(f"betas are two floats from 0.0 up to but not 1.0, not {betas}.")
        super().__init__(
            params,
            lr=lr,
            betas=tuple(betas),
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def _remembers(self, group: Group) -> list[str]:
        return ["step", "exp_avg", "exp_avg_sq", *(["max_exp_avg_sq"] if group["amsgrad"] else [])]

    def _rule(self, weights: Array, gradient: Array, memory: Memory, group: Group) -> Any:
        first, second = map(float, group["betas"])
        mean = _averaged(memory, "exp_avg", gradient, first, group)
        square = _mean_square(memory, "exp_avg_sq", gradient, second, group)
        if group["amsgrad"]:
            square = memory["max_exp_avg_sq"] = np.maximum(memory.get("max_exp_avg_sq", 0), square)
        # Both averages started from 0, so in the first steps they are too small by these factors.
        mean_share, square_share = 1 - first ** memory["step"], 1 - second ** memory["step"]
        rounded = group["rounded"]
        spread = rounded(rounded(rounded(np.sqrt(square)) / square_share**0.5) + group["eps"])
        return weights - group["lr"] / mean_share * (mean / spread)


@offered(OPTIM, "torch.optim.adamw")
class AdamW(Adam):
    """Adam, whose weight decay shrinks the weights themselves and is no part of the gradient."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            *(params, lr, betas, eps, weight_decay, amsgrad),
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True


@offered(OPTIM, "torch.optim.rmsprop")
class RMSprop(_ByRule):
    def __init__(
        self,
        params: Any,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )

    def _remembers(self, group: Group) -> list[str]:
        optional = {"momentum_buffer": group["momentum"], "grad_avg": group["centered"]}
        return ["step", "square_avg", *(name for name, is_used in optional.items() if is_used)]

    def _rule(self, weights: Array, gradient: Array, memory: Memory, group: Group) -> Any:
        square = _mean_square(memory, "square_avg", gradient, group["alpha"], group)
        if group["centered"]:
            square = square - _averaged(memory, "grad_avg", gradient, group["alpha"], group) ** 2
        move = gradient / group["rounded"](np.sqrt(square) + group["eps"])
        if momentum := group["momentum"]:
            move = memory["momentum_buffer"] = momentum * memory.get("momentum_buffer", 0) + move
        return weights - group["lr"] * move
