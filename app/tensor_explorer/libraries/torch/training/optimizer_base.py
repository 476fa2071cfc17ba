"""`torch.optim.Optimizer`: groups of parameters with their settings, and each one's state."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from ....traces import recorder
from ..machinery import NotSimulated, modes
from ..machinery.namespaces.packages import exported_by
from ..machinery.tensors import Tensor
from ..nn.module import clear_gradients
from . import OPTIM, OPTIMIZER

Group = dict[str, Any]


@exported_by(OPTIM, "torch.optim.optimizer")
@exported_by(OPTIMIZER)
class Optimizer:
    def __init__(self, params: Any, defaults: Group) -> None:
        if isinstance(params, Tensor):
            raise TypeError("An optimizer takes a list of tensors. Put square brackets around one.")
        if callable(params) and not hasattr(params, "__iter__"):
            raise TypeError("An optimizer takes a model's parameters: write model.parameters().")
        self.defaults = defaults
        self.state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
        self.param_groups: list[Group] = []
        if not (given := list(params)):
            raise ValueError(
                "The optimizer got no parameters. A model finds only the layers and nn.Parameters "
                "that are its attributes, so keep a list of layers in nn.ModuleList. Also, what "
                "parameters() returns can be gone through only once."
            )
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        if not isinstance(param_group, dict):
            raise TypeError(f"A group is a dict, not {type(param_group).__name__}.")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("Give the parameters as a list, since a set has no fixed order.")
        given = [given] if isinstance(given, Tensor) else list(given)
        param_group["params"] = [x[1] if isinstance(x, tuple) else x for x in given]
        if names := [each[0] for each in given if isinstance(each, tuple)]:
            if len(names) < len(given):
                raise ValueError("Give a name with every parameter of a group, or with none.")
            param_group["param_names"] = names
        known = set(self._all_parameters())
        for parameter in param_group["params"]:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    f"An optimizer changes tensors, and this is a {type(parameter).__name__}. For "
                    "a model, write model.parameters()."
                )
            if not (parameter.is_leaf or bool(parameter.retains_grad)):
                raise ValueError(
                    "An optimizer changes only leaves, and this tensor was computed from another, "
                    "as by view, to or a product. Make it first, and call requires_grad_() on the "
                    "result."
                )
            if parameter in known:
                raise ValueError("A parameter is in two groups. Each may be in only one.")
        for setting, default in self.defaults.items():
            param_group.setdefault(setting, default)
        self.param_groups.append(param_group)
        if log := recorder.training():
            log.hold(self, self._all_parameters())

    def _all_parameters(self) -> Iterator[Tensor]:
        return (parameter for group in self.param_groups for parameter in group["params"])

    def zero_grad(self, set_to_none: bool = True) -> None:
        if not set_to_none and (log := recorder.training()):
            log.use("clear", self._all_parameters())
        clear_gradients(self._all_parameters(), set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no step method.")

    def state_dict(self) -> dict[str, Any]:
        """The state and the groups, with each parameter replaced by its number."""
        numbers = {each: number for number, each in reversed([*enumerate(self._all_parameters())])}
        groups = [
            {key: value for key, value in group.items() if key != "params"}
            | {"params": [numbers[each] for each in group["params"]]}
            for group in self.param_groups
        ]
        state = {numbers.get(each, each): saved for each, saved in self.state.items()}
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        groups = copy.deepcopy(state_dict["param_groups"])
        own, other = ([len(x["params"]) for x in side] for side in (self.param_groups, groups))
        if own != other:
            raise ValueError(f"The saved groups hold {other} parameters, and these hold {own}.")
        numbers = [number for group in groups for number in group["params"]]
        parameters = dict(zip(numbers, self._all_parameters(), strict=True))
        state: dict[Any, Any] = defaultdict(dict)
        with modes.unrecorded():
            for key, saved in state_dict["state"].items():
                if key in parameters:
                    state[parameters[key]] = _cast_state(saved, parameters[key])
                else:
                    state[key] = saved
        for new, old in zip(groups, self.param_groups, strict=True):
            new["params"] = old["params"]
            if "param_names" in old:
                new.setdefault("param_names", old["param_names"])
        self.__setstate__({"state": state, "param_groups": groups})

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.defaults.setdefault("differentiable", False)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("register_") and name.endswith("_hook"):
            raise NotSimulated("An optimizer's hooks are not simulated here. A module's are.")
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")

    def __repr__(self) -> str:
        text = f"{type(self).__name__} ("
        for number, group in enumerate(self.param_groups):
            text += f"\nParameter Group {number}\n"
            for key in sorted(group.keys() - {"params"}):
                text += f"    {key}: {group[key]}\n"
        return f"{text})"


def _cast_state(saved: Any, parameter: Tensor, key: object = None) -> Any:
    """Convert saved state to its parameter's device and dtype. Tensors that fit are shared."""
    if isinstance(saved, Tensor):
        like = parameter if parameter.is_floating_point() else parameter.device
        return saved if key == "step" else saved.to(like)
    if isinstance(saved, dict):
        return {name: _cast_state(each, parameter, name) for name, each in saved.items()}
    if isinstance(saved, list | tuple):
        return type(saved)(_cast_state(each, parameter) for each in saved)
    return saved
