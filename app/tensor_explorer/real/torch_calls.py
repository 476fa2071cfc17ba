"""Makes a step of each call that PyTorch shows to a `TorchFunctionMode`."""

from __future__ import annotations

import ast
import sys
from dataclasses import replace
from typing import Any

from ..running.failed_step import Attempt
from ..traces import links, recorder
from ..traces.links import Link
from ..traces.model import Kind, Note
from .memory import Watched, is_tensor
from .rehearsal import Call, Outcome, Rehearsal
from .torch_gradients import Gradients
from .witness import Witness

_VIEWS = {"T", "mT", "H", "mH", "real", "imag", "data"}
_MEASURES = {"shape", "size", "__len__"}
_NO_STEPS = {
    *("dim", "numel", "stride", "item", "tolist", "is_contiguous", "is_floating_point", "__set__"),
    *("requires_grad_", "retain_grad", "share_memory_", "detach_", "__deepcopy__", "__repr__"),
}
_NAMES = {"__getitem__": "index", "__setitem__": "assign", "__array__": "numpy", "grad": "backward"}
_IN_PLACE = {"__setitem__", *(f"__i{sign}__" for sign in ("and", "or", "xor", "mod", "pow"))}
_IN_PLACE |= {"__ifloordiv__", "__idiv__", "__ilshift__", "__irshift__"}
_NO_LEAF = (
    "{} is None. This tensor is no leaf: it was computed from another, and backward keeps "
    "gradients only for the tensors that you made with requires_grad=True. Call requires_grad_() "
    "on the finished tensor instead, or retain_grad() on this one before backward."
)


def _name_of(function: Any) -> str:
    name: str = getattr(function, "__name__", type(function).__name__)
    return function.__self__.__name__ if name == "__get__" else name


def torch_mode(witness: Witness, rehearsal: Rehearsal, gradients: Gradients) -> Any:
    def handle(_: object, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        kwargs, name = kwargs or {}, _name_of(function)
        is_attribute = getattr(function, "__name__", "") == "__get__"
        if witness.is_busy or name in _NO_STEPS or gradients.is_stepping():
            pass
        elif name in _MEASURES:
            with witness.working():
                recorder.measured(witness.as_seen(args[0]))
        elif name in ("detach", "data") and not witness.is_own(sys._getframe(1)):
            pass  # As `state_dict` does to every parameter.
        elif is_attribute and name == "grad":
            with witness.working():
                _check_leaf(args[0])
        elif name == "backward":
            return gradients.backward(function, args, kwargs)
        elif not is_attribute or name in _VIEWS:
            return TorchCall(witness, rehearsal, Call(function, name, (), {}, [])).run(args, kwargs)
        return function(*args, **kwargs)

    base = sys.modules["torch"].overrides.TorchFunctionMode
    return type("Watching", (base,), {"__torch_function__": handle})()


def _check_leaf(tensor: Any) -> None:
    if not (tensor.is_leaf or tensor.retains_grad):
        source = recorder.current_site().source
        if source.endswith(".grad"):
            recorder.remark(Note("trap", _NO_LEAF.format(source)))


class TorchCall:
    """`call` gets its arguments in `prepare`."""

    def __init__(self, witness: Witness, rehearsal: Rehearsal, call: Call) -> None:
        self._witness, self._rehearsal, self._call = witness, rehearsal, call
        self._before = call.tensors
        self._targets: list[Any] = []

    def run(self, args: Any, kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        witness = self._witness
        with witness.working():
            self.prepare(args, kwargs)
        # One step stands for all that the call does, also if it runs code of the user's.
        witness.is_busy = True
        try:
            result = self._call.function(*args, **kwargs)
        except Exception as error:
            with witness.working():
                self.explain(error)
            raise
        finally:
            witness.is_busy = False
        with witness.working():
            self.record(result)
        return result

    def prepare(self, args: Any, kwargs: dict[str, Any]) -> None:
        witness, name, tensors = self._witness, self._call.name, self._call.tensors
        self._call = self._call._replace(
            args=witness.described(args, tensors), kwargs=witness.described(kwargs, tensors)
        )
        self._before = [replace(each) for each in tensors]
        written = kwargs.get("out")
        if name in _IN_PLACE or kwargs.get("inplace") or (name[-1] == "_" and name[-2:] != "__"):
            written = args[0] if args else next(iter(kwargs.values()), None)
        several = written if isinstance(written, list | tuple) else [written]
        self._targets = [each for each in several if is_tensor(each)]
        for target in self._targets:
            recorder.before_write(witness.registry.watched(target))

    def _operation(self, name: str) -> str:
        node = (
            self._witness.recording.locator.whereabouts()[0].site.node if "matmul" in name else None
        )
        return "__matmul__" if isinstance(node, ast.BinOp) else _NAMES.get(name, name)

    def explain(self, error: Exception) -> None:
        call = self._call
        refusal = self._rehearsal.refusal(call, self._witness.recording)
        if refusal is None or type(refusal) is not type(error):
            refusal = type(error).__new__(type(error))
        elif not recorder.explanation(refusal):
            recorder.explained(refusal, Note("why", str(refusal)))
        attempt = Attempt(self._operation(call.name), [*call.args, *call.kwargs.values()])
        self._witness.failed(error, refusal, attempt)

    def record(self, result: object) -> None:
        call, outputs = self._call, list[Watched]()
        self._witness.described(self._targets or result, outputs)
        pairs = zip(call.tensors, self._before, strict=True)
        # After `unsqueeze_`, the input is the tensor as it was.
        given = [now if now.core.layout == then.core.layout else then for now, then in pairs]
        moved = any(each is not now for each, now in zip(given, call.tensors, strict=True))
        outcomes = None
        for number, output in enumerate(outputs):
            bases = [each for each in given if each.core.storage is output.core.storage]
            if not given:
                self._step(call.name, Kind.NEW, [], output)
            elif bases and (moved or not self._targets):
                self._step(call.name, Kind.VIEW, bases[:1], output)
            else:
                outcomes = self._rehearsal.outcomes(call) if outcomes is None else outcomes
                outcome = outcomes[number] if len(outcomes) == len(outputs) else None
                self._record_made(output, given, outcome)

    def _record_made(self, output: Watched, given: list[Watched], outcome: Outcome | None) -> None:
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
        inputs: list[Watched],
        output: Watched,
        traced: list[Link | None] | None = None,
        written: Link | None = None,
    ) -> None:
        operation = self._operation(name)
        recorder.record(operation, kind, inputs, output, traced or (), (), written)
