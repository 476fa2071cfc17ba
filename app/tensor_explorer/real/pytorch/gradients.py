"""Records real backward passes: the gradient of each step's result, and of each leaf.

Each step leaves a mark on its node of PyTorch's graph. A pass hooks the nodes, which only collect
their gradients, since they may run in another thread. The steps are recorded when the pass is over.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ...core import Index, Storage, Tensor
from ...running.failed_step import Attempt
from ...traces import links, recorder
from ...traces.backward import BackwardSteps, Subject, faulty_element
from ...traces.links import Link
from ...traces.model import Kind
from ...traces.recording import Recorded
from ...traces.traced import requires_grad
from ..memory import TrackedTensor, is_tensor
from ..non_finite import sort_of
from ..observer import Observer

_MOST_COPIED, _BUDGET = 1_000_000, 16_000_000
"""The most bytes that are kept of one gradient, and of all those that are in no `.grad`."""

_Edge = tuple[Any, int]
"""A node of PyTorch's graph, and the number of one of its results."""
_Inputs = Sequence[tuple[object, Link | None]]
_Version = tuple[TrackedTensor, int] | None
"""A `.grad`, and how often PyTorch has written to it."""


@dataclass(eq=False)
class _Mark:
    """A tensor of the graph: a leaf, or the result of a step.

    `inputs` are the step's, each with its link. One that is a mark only lies on the way.
    """

    tensor: TrackedTensor | None
    operation: str = ""
    step_number: int = 0
    inputs: _Inputs = ()

    def link_from(self, source: _Mark) -> Link | None:
        """The link from a source to this result, by every way, as both of `x @ x`."""
        ways = links.chained(self, lambda each: getattr(each, "inputs", None))
        return next((link for each, link in ways if id(each) == id(source.tensor)), None)


class PendingWrites:
    """Announces writes to several tensors, each of which becomes a step of its own afterwards."""

    def __init__(self, observer: Observer, targets: Iterable[TrackedTensor]) -> None:
        self._snapshots = snapshots = observer.recording.snapshots
        for target in targets:
            recorder.before_write(target)
        self._before, snapshots.overwritten = snapshots.overwritten, {}

    def show(self, target: TrackedTensor) -> None:
        """Let the next step's inputs show this target's earlier values."""
        if before := self._before.get(storage := target.core.storage):
            self._snapshots.overwritten = {storage: before}


class GradientRecorder:
    """Marks the graph as the program builds it, and records the passes through it."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.filled: WeakKeyDictionary[TrackedTensor, tuple[int, int]] = WeakKeyDictionary()
        """The id and the version of the `.grad` that a pass last left in each leaf."""
        self.unconnected: WeakSet[TrackedTensor] = WeakSet()
        """Tensors that were used without a graph, as a reentrant checkpoint uses its weights."""
        self.checks_values = True
        self._key, self._bytes_left = object(), _BUDGET

    def mark_step(self, made: Recorded) -> None:
        inputs = [each for each in made.inputs if isinstance(each, TrackedTensor)]
        if not isinstance(output := made.output, TrackedTensor) or made.operation == "backward":
            return
        if not (requires_grad(output) and sys.modules["torch"].is_grad_enabled()):
            self.unconnected.update(filter(requires_grad, inputs))
            return
        tensor = output.real()
        mark = _Mark(output, made.operation, made.number, _linked(made, inputs, output))
        self.mark(tensor, mark)
        if made.kind is Kind.WRITE and tensor is not None and tensor._base is not None:
            # PyTorch takes a write through a view for a new result of the view's base.
            base = self.observer.registry.tracked(tensor._base)
            into = links.SameCells(output.core.layout, base.core.layout)
            earlier = _Mark(None, inputs=[(base, out_of := links.Inverse(into))])
            part = _Mark(None, inputs=[(earlier if x is output else x, y) for x, y in mark.inputs])
            ways = [(part, into), (base, links.untouched(base.core.shape, out_of))]
            self.mark(tensor._base, _Mark(base, made.operation, made.number, ways))
        # What no step made, such as the result of a custom Function, is marked when it is used.
        for each in filter(requires_grad, inputs):
            self.mark(each.real(), _Mark(each))

    def mark(self, tensor: Any, mark: _Mark) -> None:
        if tensor is not None and (node := tensor.grad_fn) is not None:
            mark.operation = mark.operation or _operation_of(node)
            self.marks_on(node).setdefault(tensor.output_nr, mark)

    def operation_of(self, tensor: Any) -> str:
        mark = self.marks_on(tensor.grad_fn).get(tensor.output_nr)
        return mark.operation if mark else ""

    def marks_on(self, node: Any) -> dict[int, _Mark]:
        """The marks of a node's results, which last as long as the node does."""
        marks: dict[int, _Mark] = node.metadata.setdefault(self._key, {})
        return marks

    def copy_of(self, gradient: Tensor) -> TrackedTensor:
        """A gradient on a storage of its own, since PyTorch passes one on and adds into it."""
        live = gradient.storage
        data = live.data if live.nbytes <= min(_MOST_COPIED, self._bytes_left) else None
        self._bytes_left -= 0 if data is None else live.nbytes
        storage = Storage(live.nbytes, None if data is None else data.copy())
        return TrackedTensor(Tensor(gradient.layout, storage, gradient.dtype), "torch")

    def run(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Run `Tensor.backward`, `autograd.backward` or `autograd.grad`, and record the pass."""
        __tracebackhide__ = True
        observer, backward, returns = self.observer, None, function.__name__ == "grad"
        with ExitStack() as hooks:
            with observer.paused():
                seeds = (kwargs.get(name) for name in ("gradient", "grad_tensors", "grad_outputs"))
                given = next((each for each in seeds if each is not None), ())
                backward = _Pass(self, _listed(args[0]), _listed(given), not returns)
                if not kwargs.get("is_grads_batched"):
                    backward.hook(hooks)
            observer.is_busy = True
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                with observer.paused():
                    attempt = Attempt("backward", observer.track_all(args, []))
                    observer.failed(error, RuntimeError(), attempt)
                raise
            finally:
                observer.is_busy = False
        with observer.paused():
            if backward:
                backward.record([*zip(_listed(args[1]), result, strict=True)] if returns else [])
        return result


class _Pass:
    """One backward pass. It holds the graph's nodes, so it must not outlive its call."""

    def __init__(
        self, owner: GradientRecorder, starts: list[Any], seeds: list[Any], stores: bool
    ) -> None:
        self._owner, self._tracked = owner, owner.observer.registry.tracked
        tensors = [*filter(is_tensor, starts)]
        self._steps = BackwardSteps(map(self._tracked, tensors))
        variables = owner.observer.recording.tensors_in(recorder.current_site().variables)
        self._names = {each: name for name, each in reversed(variables.items())}
        self._leaves: dict[TrackedTensor, _Mark] = {}
        self._marks: dict[Any, dict[int, _Mark]] = {}
        self._edges: dict[Any, Sequence[_Edge]] = {}
        self._within: dict[Any, _Mark] = {}
        """For each node, the result of the step that it is a part of."""
        self._sources: dict[_Mark, list[_Mark]] = {}
        self._arrived: dict[_Mark, TrackedTensor] = {}
        self._faults: list[tuple[Any, _Mark | Any, Index | None, bool]] = []
        has_own_code = self._walk([self._start(each) for each in starts])
        for start, seed in zip(starts, seeds, strict=False):
            if seed is not None and (mark := self._mark_of(start)):
                link = links.same_order(seed.shape, seed.shape)
                self._steps.add_input(mark, self._tracked(seed), link)
        # A custom Function may run a pass of its own, to leaves that this graph lacks.
        for each in [*owner.unconnected] if has_own_code else ():
            if (tensor := each.real()) is not None and tensor.is_leaf:
                self._leaf(tensor)
        keepers = (*self._leaves.values(), *self._sources) if stores else ()
        self._before = {x: self._version(y) for x in keepers if (y := _keeper(x)) is not None}
        self._adding = {mark for mark, version in self._before.items() if self._adds(mark, version)}
        self._writes = PendingWrites(owner.observer, (x[0] for x in self._before.values() if x))

    def _start(self, start: Any) -> Any:
        if not is_tensor(start):
            return start.node  # A `GradientEdge`.
        if start.grad_fn is None and start.requires_grad:
            self._leaf(start)
        self._owner.mark(start, _Mark(self._tracked(start)))
        return start.grad_fn

    def _leaf(self, tensor: Any) -> _Mark:
        tracked = self._tracked(tensor)
        return self._leaves.setdefault(tracked, _Mark(tracked))

    def _mark_of(self, tensor: Any) -> _Mark | None:
        if not is_tensor(tensor):
            return None
        if tensor.grad_fn is None:
            return self._leaf(tensor)
        return self._marks.get(tensor.grad_fn, {}).get(tensor.output_nr)

    def _walk(self, starts: list[Any]) -> bool:
        """Find each marked result and its sources. Say whether the graph has a custom Function."""
        custom = sys.modules["torch"].autograd.function.BackwardCFunction
        nodes = [node for node in starts if node is not None]
        for node in nodes:  # The list grows as it is read.
            if node not in self._edges:
                self._edges[node] = node.next_functions
                nodes += [each for each, _ in self._edges[node] if each is not None]
                is_leaf = type(node).__name__ == "AccumulateGrad"
                marks = {0: self._leaf(node.variable)} if is_leaf else self._owner.marks_on(node)
                self._marks[node] = marks
        for node, marks in self._marks.items():
            for mark in (each for each in marks.values() if each.operation):
                self._sources[mark] = [*self._marks_behind(node, mark)]
        return any(isinstance(node, custom) for node in self._edges)

    def _marks_behind(self, last: Any, mark: _Mark) -> Iterator[_Mark]:
        parts, seen = [last], set[object]()
        for part in parts:
            self._within.setdefault(part, mark)
            for node, number in self._edges[part]:
                found = node and self._marks[node].get(number)
                if node is not None and (found or node) not in seen:
                    seen.add(found or node)
                    if found:
                        yield found
                    else:
                        parts.append(node)

    def _version(self, tensor: Any) -> _Version:
        return None if tensor.grad is None else (self._tracked(tensor.grad), tensor.grad._version)

    def _adds(self, mark: _Mark, version: _Version) -> bool:
        """Whether a `.grad` still holds what a recorded pass left in it."""
        filled = mark.tensor and self._owner.filled.get(mark.tensor)
        if not (filled and version):
            return False
        if filled == (id(version[0]), version[1]):
            return True
        gradient = version[0].real()
        return not (version[0].core.form or gradient.is_meta) and bool(gradient.count_nonzero())

    def hook(self, hooks: ExitStack) -> None:
        for node in self._within:
            hooks.callback(node.register_hook(partial(self._collect, node)).remove)

    def _collect(self, node: Any, shares: Sequence[Any], gradients: Sequence[Any]) -> None:
        with self._owner.observer.paused():
            for number, mark in self._marks[node].items():
                if gradients[number] is not None:
                    self._arrived[mark] = self._owner.copy_of(self._tracked(gradients[number]).core)
            for edge, share in zip(self._edges[node], shares, strict=False):
                if self._owner.checks_values and share is not None and edge[0] is not None:
                    self._check(node, gradients[0], edge, self._tracked(share).core)

    def _check(self, node: Any, gradient: Any, edge: _Edge, share: Tensor) -> None:
        """Note where a share of a gradient first stops being finite."""
        if not sort_of(share):
            return
        mark, target = self._within[node], self._marks[edge[0]].get(edge[1])
        element, was_ignored = None, False
        if gradient is not None and target and self._marks[node].get(0) is mark:
            given = self._tracked(gradient).core
            element = faulty_element(share.array(), mark.link_from(target), given.shape)
            was_ignored = element is not None and given.has_values and not given.value(element)
        self._faults.append((node, target or edge[0], element, bool(was_ignored)))

    def record(self, returned: list[tuple[Any, Any]]) -> None:
        """Record the steps. `returned` has each input of `autograd.grad` with its gradient."""
        for node, target, element, was_ignored in self._faults:
            sources = (node, *self._marks[node].values())
            if not any(self._steps.inherit_fault(each, target) for each in sources):
                self._steps.add_fault(target, self._within[node].step_number, element, was_ignored)
        asked = [(self._mark_of(x), y) for x, y in returned if y is not None]
        given = {mark: gradient for mark, gradient in reversed(asked) if mark}
        # A leaf comes right after the last result that sends it a share, as in the simulation.
        last = {source: mark for mark in self._arrived for source in self._sources[mark]}
        order = []
        for mark in self._arrived:
            ends = (x for x in self._sources[mark] if x not in self._arrived and last[x] is mark)
            order += [mark, *ends]
        for mark in dict.fromkeys([*order, *self._before, *given]):
            self._record(mark, given.get(mark))
        for known, gradient in asked:
            if not known or given[known] is not gradient:
                self._record(_Mark(None, "an input"), gradient)

    def _record(self, mark: _Mark, returned: Any) -> None:
        steps, tracked, keeper = self._steps, mark.tensor, _keeper(mark)
        now = self._version(keeper) if mark in self._before else None
        is_stored = now != (before := self._before.get(mark))
        name = self._names.pop(tracked, "") if tracked else ""
        subject = Subject(tracked, name, mark.operation, mark.step_number, is_stored)
        gradient = self._arrived.get(mark)
        if tracked and now and is_stored:
            is_parameter = isinstance(keeper, sys.modules["torch"].nn.Parameter)
            steps.fill(subject, mark in self._adding, is_parameter)
            self._owner.filled[tracked] = id(now[0]), now[1]
            self._writes.show(now[0])
            steps.record(mark, subject, shown := now[0], before and before[0])
            gradient = shown if before is None else gradient
        elif returned is not None:
            number = steps.record(mark, subject, gradient := self._tracked(returned))
            shown = gradient
            self._owner.mark(returned, _Mark(gradient, "backward", number))
        elif gradient:
            steps.record(mark, subject, shown := gradient)
        else:
            return
        if tracked and not mark.operation and steps.has_fault(mark) and sort_of(shown.core):
            steps.report_fault(mark, tracked)
            self._owner.checks_values = False  # After a pass that gives NaN, every later one does.
        for source in self._sources.get(mark, ()):
            if gradient:
                steps.pass_back(gradient, source, mark.link_from(source))


def _linked(made: Recorded, inputs: list[TrackedTensor], output: TrackedTensor) -> _Inputs:
    """A step's inputs with their links, also those that a view or a write leaves unsaid."""
    if made.kind is Kind.VIEW:
        return [(each, links.SameCells(each.core.layout, output.core.layout)) for each in inputs]
    found = [*zip(inputs, made.links, strict=False)]
    if made.kind is Kind.WRITE and found and found[0][1] is None:
        found[0] = output, links.untouched(output.core.shape, made.written)
    return found


def _keeper(mark: _Mark) -> Any:
    """The tensor that keeps this gradient in its `.grad`, if there is one."""
    tensor = mark.tensor.real() if mark.tensor else None
    return tensor if tensor is not None and (not mark.operation or tensor.retains_grad) else None


def _operation_of(node: Any) -> str:
    return str(node.name()).rpartition("::")[2].rstrip("0123456789").removesuffix("Backward")


def _listed(value: Any) -> list[Any]:
    return [*value] if type(value) in (list, tuple) else [value]
