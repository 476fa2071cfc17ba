"""Runs one call of real PyTorch, and records it as steps of the trace."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial
from typing import Any

from ...running.failed_step import Attempt
from ...traces import recorder
from ...traces.model import Kind, Note
from ..memory import TrackedTensor, is_tensor
from ..observer import Observer
from .aten import Origin, Origins
from .counterparts import name_of, operation_of
from .real_calls import RealCall
from .recorded_calls import RecordedCall
from .rehearsal import refusal_of


class CallRecorder:
    """Records the steps of one call of a function, or explains its failure."""

    def __init__(self, observer: Observer, origins: Origins, function: Any, name: str) -> None:
        self._observer, self._origins, self._function = observer, origins, function
        self._operation = operation_of(name)
        self._targets: list[Any] = []

    def run(self, args: Any, kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        observer = self._observer
        with observer.paused():
            self.prepare(args, kwargs)
        # One step stands for all that the call does, also if it runs code of the user's.
        observer.is_busy = True
        try:
            result = self._function(*args, **kwargs)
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
        observer, name = self._observer, self._operation
        self._call = RealCall(self._function, args, kwargs, observer.registry.tracked)
        self._before = [replace(each) for each in self._call.tensors]
        written = kwargs.get("out")
        if name == "assign" or kwargs.get("inplace") or (name[-1] == "_" and name[-2:] != "__"):
            written = args[0] if args else next(iter(kwargs.values()), None)
        several = written if isinstance(written, list | tuple) else [written]
        self._targets = [each for each in several if is_tensor(each)]
        for target in self._targets:
            recorder.before_write(observer.registry.tracked(target))
        if name == "matmul":
            node = observer.recording.locator.place_and_counts()[0].site.node
            self._operation = "__matmul__" if isinstance(node, ast.BinOp) else name

    def explain(self, error: Exception) -> None:
        call = self._call
        refusal = refusal_of(call, self._observer.recording)
        if refusal is None or type(refusal) is not type(error):
            refusal = type(error).__new__(type(error))
        elif not recorder.attached_notes(refusal):
            recorder.attach_notes(refusal, Note("why", str(refusal)))
        args, kwargs = call.arguments(call.tensors)
        arguments = [*args[call.takes_layer :], *kwargs.values()]
        self._observer.failed(error, refusal, Attempt(self._operation, arguments))

    def record(self, result: object) -> None:
        call, outputs = self._call, list[TrackedTensor]()
        self._observer.track_all(self._targets or result, outputs)
        if name_of(self._function).startswith("native_"):
            del outputs[1:]  # What a kernel keeps for its gradient, such as a norm's statistics.
        pairs = zip(call.tensors, self._before, strict=True)
        # After `unsqueeze_`, the input is the tensor as it was.
        given = [now if now.core.layout == then.core.layout else then for now, then in pairs]
        moved = any(each is not now for each, now in zip(given, call.tensors, strict=True))
        origins: list[Origin | None] = []
        for number, output in enumerate(outputs):
            bases = (n for n, x in enumerate(given) if x.core.storage is output.core.storage)
            if not given:
                origin = Origin(Kind.NEW, [], [])
            elif (base := next(bases, None)) is not None and (moved or not self._targets):
                origin = Origin(Kind.VIEW, [base], [])
            else:
                origins = origins or self._origins_of(outputs)
                origin = origins[number] or self._untraced(output, len(outputs))
            # The size of a copy is not known where elements are not stored one by one.
            has_form = any(each.core.form for each in (*given, output))
            recorder.record(
                self._operation,
                Kind.COMPUTED if has_form and origin.kind is Kind.COPY else origin.kind,
                [given[place] for place in origin.inputs],
                output,
                origin.links,
                written=origin.written,
                call=partial(RecordedCall, call, given, number),
            )

    def _origins_of(self, outputs: list[TrackedTensor]) -> list[Origin | None]:
        call = self._call
        targets = [self._place_of(each) for each in outputs] if self._targets else []
        return self._origins.of(call, [each.core.shape for each in outputs], targets)

    def _place_of(self, target: TrackedTensor) -> int:
        """Where a write's target is among the call's tensors. As `out=`, it is the last."""
        places = [place for place, each in enumerate(self._call.tensors) if each is target]
        return places[-1 if self._call.kwargs.get("out") is not None else 0]

    def _untraced(self, output: TrackedTensor, count: int) -> Origin:
        """The origin of one of `count` results, of which only the tensors are known."""
        every = [*range(len(self._call.tensors))]
        if not self._targets:
            return Origin(Kind.COMPUTED, every, [])
        target = self._place_of(output)
        return Origin(Kind.WRITE, [target, *(x for x in every if x != target and count == 1)], [])
