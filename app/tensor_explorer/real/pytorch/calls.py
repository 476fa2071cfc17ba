"""Records each real PyTorch call that a `TorchFunctionMode` intercepts, as steps of the trace."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...running.failed_step import Attempt
from ...traces import links, recorder
from ...traces.links import Link
from ...traces.model import Kind, Note, Operand
from ...traces.properties import Property
from ..calls import ObservedCall, mapped
from ..memory import TrackedTensor, is_tensor
from ..observer import Observer
from .rehearsal import RealCall, Replayer, SimulatedResult, TensorAt
from .training import TrainingRecorder

_VIEWS = {"T", "mT", "H", "mH", "real", "imag", "data"}
_MEASURES = {"shape", "size", "__len__"}
_NO_STEPS = {
    *("dim", "numel", "stride", "item", "tolist", "is_contiguous", "is_floating_point", "__set__"),
    *("requires_grad_", "retain_grad", "share_memory_", "detach_", "__deepcopy__", "__repr__"),
}
_NAMES = {"__getitem__": "index", "__setitem__": "assign", "__array__": "numpy"}
_IN_PLACE = {"__setitem__", *(f"__i{sign}__" for sign in ("and", "or", "xor", "mod", "pow"))}
_IN_PLACE |= {"__ifloordiv__", "__idiv__", "__ilshift__", "__irshift__"}


def _name_of(function: Any) -> str:
    name: str = getattr(function, "__name__", type(function).__name__)
    return function.__self__.__name__ if name == "__get__" else name


def torch_mode(observer: Observer, replayer: Replayer, training: TrainingRecorder) -> Any:
    def handle(_: object, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        kwargs, name = kwargs or {}, _name_of(function)
        is_attribute = getattr(function, "__name__", "") == "__get__"
        if not observer.is_busy and (
            run := training.intercept(function, name, args, sys._getframe(1))
        ):
            return run(*args, **kwargs)
        if observer.is_busy or name in _NO_STEPS:
            pass
        elif name in _MEASURES:
            with observer.paused():
                recorder.report_shape_read(observer.track(args[0]))
        elif name in ("detach", "data") and not observer.is_own(sys._getframe(1)):
            pass  # As `state_dict` does to every parameter.
        elif not is_attribute or name in _VIEWS:
            return TorchCallRecorder(observer, replayer, RealCall(function, name, (), {}, [])).run(
                args, kwargs
            )
        return function(*args, **kwargs)

    base = sys.modules["torch"].overrides.TorchFunctionMode
    return type("Watching", (base,), {"__torch_function__": handle})()


def _observed(
    given: list[TrackedTensor],
    rehearse: Callable[[], list[Property]],
    operand_of: Callable[[recorder.Traced], Operand],
) -> ObservedCall:
    operands = [*map(operand_of, given)]
    facts = mapped(lambda x: operands[x.place] if type(x) is TensorAt else x, rehearse())
    return ObservedCall([*dict.fromkeys(operands)], lambda step: facts)


class TorchCallRecorder:
    """Runs one real call, and records its steps or explains its failure."""

    def __init__(self, observer: Observer, replayer: Replayer, call: RealCall) -> None:
        self._observer, self._replayer, self._call = observer, replayer, call
        self._before = call.tensors
        self._targets: list[Any] = []
        self._make_call: recorder.CallMaker | None = None

    def run(self, args: Any, kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        observer = self._observer
        with observer.paused():
            self.prepare(args, kwargs)
        # One step stands for all that the call does, also if it runs code of the user's.
        observer.is_busy = True
        try:
            result = self._call.function(*args, **kwargs)
        except Exception as error:
            with observer.paused():
                self.explain(error)
            raise
        finally:
            observer.is_busy = False
        with observer.paused():
            self.record(result)
        return result

    def prepare(self, args: Any, kwargs: dict[str, Any]) -> None:
        observer, name, tensors = self._observer, self._call.name, self._call.tensors
        self._call = self._call._replace(
            args=observer.track_all(args, tensors), kwargs=observer.track_all(kwargs, tensors)
        )
        self._before = [replace(each) for each in tensors]
        written = kwargs.get("out")
        if name in _IN_PLACE or kwargs.get("inplace") or (name[-1] == "_" and name[-2:] != "__"):
            written = args[0] if args else next(iter(kwargs.values()), None)
        several = written if isinstance(written, list | tuple) else [written]
        self._targets = [each for each in several if is_tensor(each)]
        for target in self._targets:
            recorder.before_write(observer.registry.tracked(target))

    def _operation(self, name: str) -> str:
        node = (
            self._observer.recording.locator.place_and_counts()[0].site.node
            if "matmul" in name
            else None
        )
        return "__matmul__" if isinstance(node, ast.BinOp) else _NAMES.get(name, name)

    def explain(self, error: Exception) -> None:
        call = self._call
        refusal = self._replayer.refusal(call, self._observer.recording)
        if refusal is None or type(refusal) is not type(error):
            refusal = type(error).__new__(type(error))
        elif not recorder.attached_notes(refusal):
            recorder.attach_notes(refusal, Note("why", str(refusal)))
        attempt = Attempt(self._operation(call.name), [*call.args, *call.kwargs.values()])
        self._observer.failed(error, refusal, attempt)

    def record(self, result: object) -> None:
        call, outputs = self._call, list[TrackedTensor]()
        self._observer.track_all(self._targets or result, outputs)
        pairs = zip(call.tensors, self._before, strict=True)
        # After `unsqueeze_`, the input is the tensor as it was.
        given = [now if now.core.layout == then.core.layout else then for now, then in pairs]
        moved = any(each is not now for each, now in zip(given, call.tensors, strict=True))
        outcomes = None
        for number, output in enumerate(outputs):
            bases = [each for each in given if each.core.storage is output.core.storage]
            # A view needs no links, so it is rehearsed only if its step is taped.
            facts = partial(self._replayer.properties, call, number)
            self._make_call = partial(_observed, given, facts)
            if not given:
                self._step(call.name, Kind.NEW, [], output)
            elif bases and (moved or not self._targets):
                self._step(call.name, Kind.VIEW, bases[:1], output)
            else:
                outcomes = self._replayer.outcomes(call) if outcomes is None else outcomes
                outcome = outcomes[number] if len(outcomes) == len(outputs) else None
                known = outcome.properties if outcome else []
                self._make_call = partial(_observed, given, known.copy)
                self._record_made(output, given, outcome)

    def _record_made(
        self, output: TrackedTensor, given: list[TrackedTensor], outcome: SimulatedResult | None
    ) -> None:
        is_write, shape = bool(self._targets), output.core.shape
        if outcome and outcome.shape == shape and is_write == (outcome.kind is Kind.WRITE):
            inputs = [given[place] for place in outcome.inputs]
            if outcome.kind is not Kind.VIEW:
                self._step(
                    outcome.operation, outcome.kind, inputs, output, outcome.links, outcome.written
                )
            else:  # As for a move to another device, which the simulation leaves out.
                link = links.same_order(inputs[0].core.shape, shape)
                self._step(outcome.operation, Kind.COPY, inputs, output, [link])
        elif is_write:
            others = [each for each in given if each is not output and len(self._targets) == 1]
            self._step(self._call.name, Kind.WRITE, [output, *others], output)
        else:
            self._step(self._call.name, Kind.COMPUTED, given, output)

    def _step(
        self,
        name: str,
        kind: Kind,
        inputs: list[TrackedTensor],
        output: TrackedTensor,
        traced: list[Link | None] | None = None,
        written: Link | None = None,
    ) -> None:
        operation = self._operation(name)
        recorder.record(
            operation, kind, inputs, output, traced or (), (), written, None, self._make_call
        )
