"""Records which of PyTorch's modules are made and called, for the layer tree and axis names."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ...traces import recorder
from ...traces.calls import Contents
from ...traces.naming.values import fields_of
from ..frames import TraceFunction, scope_of
from ..memory import is_tensor
from ..observer import Observer
from .calls import CallRecorder
from .modes import Modes

_BUILT_IN = ("torch.nn.", "einops.layers.")
_SINGLE_STEPS = {
    **{"RNN": "rnn", "GRU": "gru", "LSTM": "lstm", "Rearrange": "Rearrange", "Reduce": "Reduce"},
    **{"RNNCell": "rnn_cell", "GRUCell": "gru_cell", "LSTMCell": "lstm_cell"},
    "MultiheadAttention": "multi_head_attention",
    "TransformerEncoderLayer": "transformer_encoder_layer",
    "TransformerEncoder": "transformer_encoder",
    "TransformerDecoderLayer": "transformer_decoder_layer",
}
"""The layers that make several calls but are recorded as one step, as in the simulation."""


@contextmanager
def hook_layers(observer: Observer, modes: Modes) -> Iterator[None]:
    """Hook every module's calls for the length of a `with` block."""
    hooks, calls = sys.modules["torch.nn.modules.module"], observer.recording.calls
    thread, entered = threading.get_ident(), list[object]()

    def before(module: Any, args: Any) -> None:
        if not observer.is_busy:
            with observer.paused():
                _label_parameters(observer, module)
                given = (
                    *map(fields_of, args),
                    *filter(is_tensor, _keywords(sys._getframe(1)).values()),
                )
                calls.enter_layer(module, observer.track_all(given, []), _contents)
                entered.append(module)
            observer.is_busy = _is_single_step(module, args, sys._getframe(1))

    def after(module: Any, args: Any, result: Any) -> None:
        if threading.get_ident() == thread and entered and entered[-1] is module:
            error = sys.exception() if result is None else None
            was_single, observer.is_busy = observer.is_busy, False
            with observer.paused():
                if was_single:
                    keywords = _keywords(sys._getframe(1))
                    call = _whole_call(observer, modes, module, args, keywords)
                    call.explain(error) if isinstance(error, Exception) else call.record(result)
            with observer.paused():
                results = observer.track_all(fields_of(result), [])
                calls.leave_layer(entered.pop(), results, error is not None)

    with (
        hooks.register_module_forward_pre_hook(before),
        hooks.register_module_forward_hook(after, always_call=True),
    ):
        yield


def _keywords(caller: FrameType) -> dict[str, Any]:
    """The keywords of a layer's call, which a hook for all modules is not given."""
    found: dict[str, Any] = caller.f_locals.get("kwargs", {})
    return found


def _label_parameters(observer: Observer, module: Any) -> None:
    for name, parameter in module._parameters.items():
        if parameter is not None and not hasattr(parameter, "materialize"):
            observer.registry.tracked(parameter)._label = name


def _is_single_step(module: Any, args: Any, caller: FrameType) -> bool:
    if type(module).__name__ == "TransformerEncoder" and not _may_pack(module, args, caller):
        return False
    return type(module).__name__ in _SINGLE_STEPS and all(
        type(each).__module__.startswith(_BUILT_IN) for each in module.modules()
    )


def _may_pack(encoder: Any, args: Any, caller: FrameType) -> bool:
    """Whether an encoder may pass its layers a nested tensor, which has no shape."""
    padding = args[2] if len(args) > 2 else _keywords(caller).get("src_key_padding_mask")
    return padding is not None and not encoder.training and encoder.use_nested_tensor


def _whole_call(
    observer: Observer, modes: Modes, module: Any, args: Any, kwargs: Any
) -> CallRecorder:
    for each in module.modules():
        _label_parameters(observer, each)
    call = modes.recorder(type(module).forward, _SINGLE_STEPS[type(module).__name__])
    call.prepare((module, *args), kwargs)
    return call


def _contents(module: object) -> Contents | None:
    torch = sys.modules["torch"]
    if not issubclass(type(module), torch.nn.Module):
        return None
    own = vars(module)
    parameters = [each for each in own.get("_parameters", {}).values() if each is not None]
    with torch._C.DisableTorchFunction():
        sizes = {id(each): each.numel() for each in parameters}
    return sizes, {name: x for name, x in own.get("_modules", {}).items() if x is not None}


def trace_constructor(observer: Observer, frame: FrameType) -> TraceFunction | None:
    """Suspend recording while a built-in layer is constructed, so its weights make no steps."""
    if observer.is_busy or not frame.f_globals.get("__name__", "").startswith(_BUILT_IN):
        return None
    observer.is_busy = True

    def until_it_returns(frame: FrameType, event: str, _: object) -> TraceFunction:
        if event == "return":
            layer = scope_of(frame).get("self")
            with observer.paused():
                if type(layer).__module__.startswith(_BUILT_IN):
                    recorder.report_new_layer(layer)
            observer.is_busy = False
        return until_it_returns

    return until_it_returns
