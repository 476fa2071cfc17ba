"""Records which of PyTorch's modules are made and called, for the layer tree and axis names."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from ...traces import recorder
from ...traces.calls import Contents
from ..frames import TraceFunction
from ..memory import TrackedTensor
from ..observer import Observer
from .calls import TorchCallRecorder
from .rehearsal import LayerSpec, RealCall, Replayer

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
def hook_layers(observer: Observer, replayer: Replayer, mode: object) -> Iterator[None]:
    """Hook every module's calls for the length of a `with` block.

    `mode` records single operations. It is suspended inside a layer that is one step, as PyTorch's
    attention would otherwise skip its fused path, which gives other strides and values.
    """
    torch, calls = sys.modules["torch"], observer.recording.calls
    hooks, thread, entered = torch.nn.modules.module, threading.get_ident(), list[object]()
    aside = ExitStack()

    def before(module: Any, args: Any) -> None:
        if threading.get_ident() == thread and not observer.is_busy:
            with observer.paused():
                _label_parameters(observer, module)
                calls.enter_layer(module, observer.track_all(args, []), _contents)
                entered.append(module)
            observer.is_busy = _is_single_step(module, args, sys._getframe(1))
            if observer.is_busy and torch.overrides._get_current_function_mode() is mode:
                aside.enter_context(torch.overrides._pop_mode_temporarily())

    def after(module: Any, args: Any, *rest: Any) -> None:
        """Finish a layer's call. After a failure, PyTorch leaves the keywords out of `rest`."""
        if threading.get_ident() == thread and entered and entered[-1] is module:
            aside.close()
            *keywords, result = rest
            error = sys.exception() if result is None else None
            was_single, observer.is_busy = observer.is_busy, False
            with observer.paused():
                if was_single:
                    call = _whole_call(observer, replayer, module, args, *keywords)
                    call.explain(error) if isinstance(error, Exception) else call.record(result)
            with observer.paused():
                calls.leave_layer(entered.pop(), observer.track_all(result, []), error is not None)

    with (
        aside,
        hooks.register_module_forward_pre_hook(before),
        hooks.register_module_forward_hook(after, with_kwargs=True, always_call=True),
    ):
        yield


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
    keywords = caller.f_locals.get("kwargs", {})  # A hook for all modules is not given these.
    padding = args[2] if len(args) > 2 else keywords.get("src_key_padding_mask")
    return padding is not None and not encoder.training and encoder.use_nested_tensor


def _whole_call(
    observer: Observer, replayer: Replayer, module: Any, args: Any, kwargs: Any = None
) -> TorchCallRecorder:
    tensors: list[TrackedTensor] = []

    def spec_of(layer: Any) -> LayerSpec:
        _label_parameters(observer, layer)
        own = {**vars(layer), "_modules": {}, "_flat_weights": []}
        own |= {name: {} for name in own if name.endswith("_hooks")}
        attributes = observer.track_all(own, tensors)
        attributes["_modules"] = {name: spec_of(each) for name, each in layer._modules.items()}
        return LayerSpec(type(layer).__name__.removeprefix("NonDynamicallyQuantizable"), attributes)

    name = _SINGLE_STEPS[type(module).__name__]
    args, kwargs = observer.track_all((args, kwargs or {}), tensors, depth=4)
    return TorchCallRecorder(
        observer, replayer, RealCall(spec_of(module), name, args, kwargs, tensors)
    )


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
    observer.is_busy, frame.f_trace_lines = True, False

    def until_it_returns(frame: FrameType, event: str, _: object) -> TraceFunction:
        if event == "return":
            layer = frame.f_locals.get("self")
            with observer.paused():
                if type(layer).__module__.startswith(_BUILT_IN):
                    recorder.report_new_layer(layer)
            observer.is_busy = False
        return until_it_returns

    return until_it_returns
