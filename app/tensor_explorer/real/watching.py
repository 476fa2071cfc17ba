"""One stretch of a real program, from which a trace is made."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from inspect import CO_OPTIMIZED
from types import FrameType

from ..running.failed_step import add_attempt
from ..running.runner import failure_of, interpret, set_result
from ..traces import recorder
from ..traces.model import Note, Trace
from .frames import Frames
from .keeping import Keeping, check_again
from .rehearsal import Rehearsal
from .sources import Sources
from .torch_calls import torch_mode
from .torch_gradients import Gradients
from .torch_layers import hear_constructor, hearing_layers
from .witness import Witness

_IN_PLACE = Note(
    "simulation",
    "Large tensors are not copied. They show values while the program keeps them unchanged.",
)
_under_way: list[Witness] = []


@contextmanager
def watching(
    trace: Trace, sources: Sources, entry: FrameType, namespace: dict[str, object] | None = None
) -> Iterator[Witness]:
    """Fill `trace` from what runs in `entry`. Its variables are `namespace`, or that frame's."""
    if _under_way:
        raise RuntimeError("A trace is being recorded already, and one cannot hold another.")
    witness, keeping = Witness(sources), Keeping()
    frames = Frames(sources, entry, witness.as_seen)
    witness.recording = recorder.Recording(trace, frames, snapshots=keeping)
    error = None

    def returned(value: object) -> None:
        if not witness.is_busy:
            with witness.working():
                recorder.returned(witness.described(value, []))

    _under_way.append(witness)
    try:
        with recorder.recording(witness.recording):
            try:
                with (
                    _watching_torch(witness),
                    frames.counting(returned, lambda frame, *_: hear_constructor(witness, frame)),
                ):
                    yield witness
            except BaseException as raised:
                error = raised
                raise
            finally:
                with witness.working():
                    check_again()
                    scope = namespace or {**entry.f_globals, **entry.f_locals}
                    _finish(witness, frames.variables(scope), sources, error)
                    if keeping.has_left_in_place:
                        recorder.remark(_IN_PLACE)
                    interpret(trace)
    finally:
        _under_way.clear()
        witness.registry.clear()
        witness.mishap = error = None
        frames.close()  # Or a cycle would keep that frame's tensors until the next collection.
        # Before Python 3.13, a function keeps the copy of its variables that was made for us.
        is_copy = entry.f_code.co_flags & CO_OPTIMIZED and type(entry.f_locals) is dict
        if is_copy and sys.gettrace() is None:
            entry.f_locals.clear()


@contextmanager
def _watching_torch(witness: Witness) -> Iterator[None]:
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            gradients, rehearsal = Gradients(witness), Rehearsal()
            if "torch._dynamo" in sys.modules:  # Or the watcher itself would be compiled.
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            optimizers = sys.modules["torch.optim.optimizer"]
            stack.enter_context(optimizers.register_optimizer_step_pre_hook(gradients.before_step))
            stack.enter_context(optimizers.register_optimizer_step_post_hook(gradients.after_step))
            mode = stack.enter_context(torch_mode(witness, rehearsal, gradients))
            stack.enter_context(hearing_layers(witness, rehearsal, mode))
        yield


def _finish(
    witness: Witness, scope: dict[str, object], sources: Sources, error: BaseException | None
) -> None:
    recording, mishap = witness.recording, witness.mishap
    trace, variables = recording.trace, recording.tensors_in(scope)
    recording.finish(variables)
    if error is not None:
        lines = (
            line + source.offset
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (source := sources.of(frame.f_code.co_filename))
        )
        trace.error = failure_of(error, [None, *lines][-1])
        # einops raises an error of its own in place of the library's.
        if mishap and mishap.error in (error, error.__context__):
            trace.error = replace(trace.error, notes=recorder.explanation(mishap.explained))
            add_attempt(mishap.attempt, mishap.explained, recording, *mishap[3:])
    recording.calls.finish(scope)
    trace.turns = sources.counter.counts
    if error is None:
        trace.last_value = witness.as_seen(trace.last_value)
        set_result(recording, variables)
