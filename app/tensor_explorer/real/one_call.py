"""Records a single call of a model in full, and leaves the model as it was."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

from ..libraries.arguments import mapped
from ..traces.model import PassedTensor, Trace
from ..traces.naming.values import fields_of
from .memory import is_tensor
from .ownership import package_paths
from .pytorch.model_state import restoring
from .sources import Sources
from .watching import watching


class ModelCall(NamedTuple):
    """A recorded call. `inputs` are its tensors, each with the name of its parameter."""

    trace: Trace
    inputs: Sequence[tuple[str, PassedTensor]]
    outputs: Sequence[PassedTensor]


def record_call(
    model: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], entry: FrameType
) -> ModelCall:
    """Call a model on copies of its tensors. `entry` is the frame whose line asked for this."""
    __tracebackhide__ = True
    torch, copies = sys.modules["torch"], dict[int, Any]()

    def copied(value: Any) -> Any:
        if is_tensor(value) and id(value) not in copies:
            copies[id(value)] = value.detach().clone().requires_grad_(value.requires_grad)
        return copies.get(id(value), value)

    args, kwargs = mapped(copied, (args, kwargs))
    trace, sources = Trace(), Sources([*_model_libraries(torch)])
    owners = (model, getattr(model, "__self__", None))
    with (
        restoring(each for each in owners if isinstance(each, torch.nn.Module)) as saved,
        watching(trace, sources, entry) as observer,
    ):
        recording = observer.recording

        def passed(value: object) -> list[PassedTensor]:
            return recording.calls.tensors_passed(observer.track_all(fields_of(value), []))

        def save(module: object, _: object) -> None:
            with observer.paused():
                saved.add(module)

        recording.tape.take_all()
        recording.snapshots.keep_weights()
        with torch.nn.modules.module.register_module_forward_pre_hook(save):
            result = model(*args, **kwargs)
        with observer.paused():
            named = _by_parameter(model, args, kwargs).items()
            inputs = [(name, each) for name, value in named for each in passed(value)]
            outputs = passed(result)
    return ModelCall(trace, inputs, outputs)


def _by_parameter(model: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    names = [f"input{number}" for number in range(1, len(args) + 1)]
    with suppress(TypeError, ValueError):  # A built-in function has no signature.
        parameters = inspect.signature(getattr(model, "forward", model)).parameters.values()
        names[:0] = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD]
    return dict(zip(names, args, strict=False)) | dict(kwargs)


def _model_libraries(torch: Any) -> Iterator[Any]:
    """The paths of the packages that define layers, whose lines then count as the model's own."""
    kinds = [torch.nn.Module]
    for kind in kinds:
        kinds += type.__subclasses__(kind)
    for name in {kind.__module__.partition(".")[0] for kind in kinds} - {"torch", "einops"}:
        with suppress(ValueError):  # As for a script's own classes.
            yield from package_paths(name)
