"""Gives every operand of a trace its axes, by following them along each step's links."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache

from ...core import Layout, Shape
from ..factors import Claim
from ..links.courses import Course, Labelled, Restrided
from ..model import Key, Kind, Operand, Step, Trace
from .names import Names
from .routes import route_of
from .strands import Axes, Axis, Strand, Strands, size_of
from .wording import choose_names


def follow_axes(trace: Trace) -> None:
    follower = _Follower()
    for step in trace.steps:
        follower.follow(step)
    if trace.result:
        follower.axes_of(trace.result)
    settled = follower.names.settled()
    factors = cache(lambda axes: tuple(map(settled.factors, axes)))
    for operand, axes in follower.found.items():
        operand.axes = factors(axes)
    choose_names(trace)


class _Follower:
    """Within a step, () stands for an axis that nothing is known of yet."""

    def __init__(self) -> None:
        self.found: dict[Operand, Axes] = {}
        self._tensors: dict[Key, Axes] = {}
        self._owners: dict[int, Operand] = {}
        self._seen_at: dict[Hashable, Axes] = {}
        self._strands = Strands()
        self.names = Names(self._strands, self._tensors.values())

    def axes_of(self, operand: Operand, where: Hashable = None) -> Axes:
        """If its maker was not kept, it has the axes that an earlier turn had at the same place."""
        shape = operand.tensor.shape
        axes = self._tensors.get(operand.key)
        if axes is None and (owner := self._owners.get(operand.storage_number)):
            axes = self._filled(self._viewed(owner, operand), shape)
        if axes is None:
            axes = self._seen_at.get((where, shape)) or self._filled([()] * len(shape), shape)
        if where:
            self._seen_at[where, shape] = axes
        return self._keep(operand, axes)

    def _keep(self, operand: Operand, axes: Axes) -> Axes:
        self.found[operand] = self._tensors[operand.key] = axes
        self._owners.setdefault(operand.storage_number, operand)
        return axes

    def follow(self, step: Step) -> None:
        for number, operand in enumerate(step.inputs):
            self.axes_of(operand, (step.place, step.operation, number))
        if step.claims:
            given = [self.found[operand] for operand in step.inputs]
            for claim in self._believed(step, dict(enumerate(given))):
                self.names.hear(claim, given[claim.input or 0][claim.axis])
        if step.kind is Kind.FAILED:
            return
        axes = self._result(step)
        if step.claims:
            axes = self._named(step, axes)
        self._keep(step.output, axes)
        for alias in step.aliases:
            self.axes_of(alias)

    def _named(self, step: Step, axes: Axes) -> Axes:
        """Where sizes coincide, a reshape may seem to keep an axis that the code calls another."""
        named, believed = [*axes], self._believed(step, {None: axes})
        sizes = [x for x in step.claims if x.input is None and x.source == "size"]
        renamed = [x for x in sizes if x in step.doubted or self.names.is_displaced(x, sizes, axes)]
        for claim in renamed:
            named[claim.axis] = (self._strands.new(size_of(axes[claim.axis])),)
        for claim in (*renamed, *(x for x in believed if x not in renamed)):
            named[claim.axis] = self.names.hear(claim, named[claim.axis])
        return tuple(named)

    def _believed(self, step: Step, tensors: dict[int | None, Axes]) -> list[Claim]:
        """Of the claims on these tensors. A name for two axes, as in (T, T), need fit only one."""
        claims = [claim for claim in step.claims if claim.input in tensors]
        doubted = [x for x in claims if self.names.contradicts(x, tensors[x.input][x.axis])]
        if not doubted:
            return claims
        believed = [claim for claim in claims if claim not in doubted]
        sizes = {(x.source, x.parts, size_of(tensors[x.input][x.axis])) for x in believed}
        step.doubted = [
            *step.doubted,
            *(
                x
                for x in doubted
                if (x.source, x.parts, size_of(tensors[x.input][x.axis])) not in sizes
            ),
        ]
        return believed

    def _result(self, step: Step) -> Axes:
        output, shape = step.output, step.output.tensor.shape
        if step.kind is Kind.VIEW and step.inputs:
            carried = [self._viewed(step.inputs[0], output)]
        else:
            carried = self._carried_inputs(step)
        for loan in step.loans:
            if lent := self._tensors.get((loan.storage_number, loan.layout)):
                axis = lent[loan.their_axis]
                carried.append(tuple(axis if n == loan.axis else () for n in range(len(shape))))
        if len(carried) == 1 and all(carried[0]):
            return carried[0]
        lined_up = self._lined_up(carried, shape)
        return self._filled(self._with_copies(step, lined_up), shape)

    def _with_copies(self, step: Step, axes: list[Axis]) -> list[Axis]:
        """Alike axes that are joined end to end gain a factor that counts them, as in 2·T."""
        shapes, shape = {x.tensor.shape for x in step.inputs}, step.output.tensor.shape
        count, part = len(step.inputs), next(iter(shapes), ())
        if step.kind is not Kind.COPY or count < 2 or len(shapes) > 1 or len(part) != len(shape):
            return axes
        for number, (own, size) in enumerate(zip(part, shape, strict=True)):
            first, *others = (self.found[operand][number] for operand in step.inputs)
            is_alike = all(
                len(x) == len(first) and all(map(self._is_like, x, first)) for x in others
            )
            if own > 1 and size == count * own and is_alike and all(step.links):
                axes[number] = (self._strands.new(count), *first)
        return axes

    def _carried_inputs(self, step: Step) -> list[Axes]:
        """The largest first, since that is what the result is about. A write keeps its target's."""
        carried: list[tuple[int, Axes]] = []
        summed: dict[Hashable, Axis] = {}
        for operand, link in zip(step.inputs, step.links, strict=True):
            if link is None:
                continue
            axes, course = self.found[operand], link.course()
            result = self._carried(axes, operand.tensor.shape, course, step.output.tensor.shape)
            carried.append((operand.tensor.layout.size, result))
            if len(step.inputs) > 1 and len(course) == 1 and isinstance(leg := course[0], Labelled):
                for label, axis in zip(leg.input_labels, axes, strict=False):
                    if label is not None and label not in leg.output_labels:
                        self._unite(summed.setdefault(label, axis), axis)
        if step.kind is Kind.WRITE and step.inputs and step.inputs[0].key == step.output.key:
            target = self.found[step.inputs[0]]
            return [target, *(axes for _, axes in carried)]
        return [axes for _, axes in sorted(carried, key=lambda pair: -pair[0])]

    def _viewed(self, base: Operand, view: Operand) -> Axes:
        shape = view.tensor.shape
        if base.byte_strides or view.byte_strides:
            return ((),) * len(shape)
        layouts = base.tensor.layout, view.tensor.layout
        if base.tensor.dtype.itemsize != view.tensor.dtype.itemsize:
            layouts = _in_bytes(base), _in_bytes(view)
        return self._carried(self.found[base], base.tensor.shape, [Restrided(*layouts)], shape)

    def _carried(self, axes: Axes, shape: Shape, course: Course, goal: Shape) -> Axes:
        for leg in course:
            start, end = leg.shapes
            if start != shape:
                break
            axes = tuple([self._strands.gathered(axes, pieces) for pieces in route_of(leg)])
            shape = end
        else:
            if shape == goal:
                return axes
        return ((),) * len(goal)

    def _lined_up(self, carried: Sequence[Axes], shape: Shape) -> list[Axis]:
        """One input's axis for each of the result's, united with those of the others."""
        columns = zip(((),) * len(shape), *carried, strict=True)
        offers = [[*dict.fromkeys(filter(None, column))] for column in columns]
        result = [self._chosen(each) for each in offers]
        for axis, others in zip(result, offers, strict=True):
            for other in others:
                if axis and other != axis and not self._stands_elsewhere(other, axis, result):
                    self._unite(axis, other)
        # Both get new origins, so that neither passes for the axis that they came from.
        return [self._renewed(axis) if result.count(axis) > 1 else axis for axis in result]

    def _chosen(self, offers: list[Axis]) -> Axis:
        """Unlike axes that are joined end to end make a new one."""
        if len(offers) < 2:
            return offers[0] if offers else ()
        originals = self._strands.originals
        whole = [axis for axis in offers if all(originals[x.origin] == x for x in axis)]
        if size_of(offers[0]) == 1:
            return max(offers, key=lambda axis: bool(self.names.words(axis[0])))
        sizes = {originals[axis[0].origin].size for axis in offers}
        if whole or max(sizes) >= size_of(offers[0]):
            return (whole or offers)[0]
        return offers[0] if all(self._is_like(x[0], offers[0][0]) for x in offers) else ()

    def _is_like(self, first: Strand, second: Strand) -> bool:
        is_same = self._strands.identity(first) == self._strands.identity(second)
        return is_same or bool(self.names.words(first) & self.names.words(second))

    def _stands_elsewhere(self, axis: Axis, met: Axis, result: Sequence[Axis]) -> bool:
        """To unite these would make two axes of one tensor the same, and hide a slip."""
        identity = self._strands.identity
        others = [each[0] for each in result if each and each is not met]
        if self._is_like(axis[0], met[0]):
            return identity(axis[0]) in map(identity, others)
        return any(self._is_like(axis[0], other) for other in others)

    def _unite(self, first: Axis, second: Axis) -> None:
        if len(first) > len(second):
            first, second = second, first
        if len(first) == 1 < len(second) and first[0].size == size_of(second):
            if first[0] not in self._strands.parts and not self.names.words(first[0]):
                self._strands.divide(first[0], (strand.size for strand in second))
            first = self._strands.parts.get(first[0], first)
        if [x.size for x in first] == [x.size for x in second]:
            for pair in zip(first, second, strict=True):
                if pair[0].size > 1:
                    self._strands.unite(*pair)

    def _renewed(self, axis: Axis) -> Axis:
        fresh = tuple(self._strands.new(strand.size) for strand in axis)
        for old, new in zip(axis, fresh, strict=True):
            self._strands.unite(old, new)
            self.names.copy(old, new)
        return fresh

    def _filled(self, axes: Sequence[Axis], shape: Shape) -> Axes:
        return tuple(axis or (self._strands.new(n),) for axis, n in zip(axes, shape, strict=True))


def _in_bytes(operand: Operand) -> Layout:
    layout, size = operand.tensor.layout, operand.tensor.dtype.itemsize
    strides = tuple(stride * size for stride in layout.strides)
    return Layout(layout.shape, strides, layout.offset * size)
