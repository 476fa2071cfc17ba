"""Builds the table of a model's layers from the recorded calls, with repeated layers folded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..traces.caching import cached_for_trace
from ..traces.model import LayerCall, RecordedLayer, Trace
from .layer_calls import calls_of, repeats, shapes_key, without_numbers
from .results import Result

_MAX_PERIOD = 8


@dataclass(frozen=True, eq=False)
class LayerRow:
    """A row of the table: one call of a layer, or a fold (a group of similar rows shown as one).

    `name` is its path within the row above, and `path` that from its model. `parameters` counts
    those of the layers within it too, each once, and `shared` of them were in an earlier row. It
    was called `times` times with these shapes. A model's row `is_repeat` if an earlier one shows
    that model with other shapes, and nothing failed.

    A fold has the `members` that it stands for, and the children of the first. If several layers
    alternate, as in Linear, ReLU, Linear, ReLU, its children are the first of each.
    """

    name: str
    path: str
    kind: str
    inputs: tuple[Result, ...]
    outputs: tuple[Result, ...]
    parameters: int
    children: tuple[LayerRow, ...] = ()
    members: tuple[LayerRow, ...] = ()
    shared: int = 0
    times: int = 1
    has_failed: bool = False
    is_repeat: bool = False

    @property
    def title(self) -> str:
        """The row's heading, such as "fc1: Linear" or "h.0 to h.11: 12 × Block"."""
        return f"{self.name}: {self.kind}" if self.name else self.kind

    @cached_property
    def _repeat_key(self) -> object:
        """A key that is equal for rows that differ only in the numbers in their names."""
        shapes = [tuple(each.shape for each in side) for side in (self.inputs, self.outputs)]
        inside = tuple(child._repeat_key for child in self.children)
        name = without_numbers(self.name)
        return name, self.kind, *shapes, self.parameters, self.has_failed, inside

    def walk(self, depth: int = 0) -> Iterator[tuple[int, LayerRow]]:
        """Itself and the rows below it, each with its depth."""
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


@cached_for_trace
def layer_tree(trace: Trace) -> list[LayerRow]:
    """A row for each model that was called, and again for each other shape of its input."""
    return _RowBuilder(trace).rows()


class _RowBuilder:
    """Turns a trace's layer calls into rows."""

    def __init__(self, trace: Trace) -> None:
        self._calls = calls_of(trace)

    def rows(self) -> list[LayerRow]:
        groups: dict[object, list[LayerCall]] = {}
        owners = self._calls.owners
        for call in self._calls.made_by.get(None, []):
            # After `model.forward(x)`, only the layers within the model have been called.
            owner = owners.get(call.layer, call.layer)
            is_part = owner is not call.layer
            groups.setdefault(owner if is_part else shapes_key(call), []).append(call)
        rows, shown = [], set[RecordedLayer]()
        for key, calls in groups.items():
            is_part = isinstance(key, RecordedLayer)
            model = owners[calls[0].layer] if is_part else calls[0].layer
            row = self._model_row(model, calls) if is_part else self._merged(calls, set())
            rows.append(replace(row, is_repeat=model in shown and not row.has_failed))
            shown |= set() if is_part else {model}
        # A loss or an activation on its own is no model.
        return [*_folded([row for row in rows if row.parameters or row.children])]

    def _merged(self, calls: list[LayerCall], seen: set[int]) -> LayerRow:
        return replace(self._row(calls[0], seen), times=sum(call.times for call in calls))

    def _model_row(self, model: RecordedLayer, calls: list[LayerCall]) -> LayerRow:
        groups: dict[object, list[LayerCall]] = {}
        for call in calls:
            groups.setdefault(shapes_key(call), []).append(call)
        seen: set[int] = set()
        rows = [self._merged(group, seen) for group in groups.values()]
        count = sum(self._calls.parameters(model).values())
        row = LayerRow(model.name, "", model.kind, (), (), count)
        return replace(row, children=tuple(_folded(rows)), has_failed=rows[-1].has_failed)

    def _row(self, call: LayerCall, seen: set[int]) -> LayerRow:
        calls = self._calls
        parameters = calls.parameters(call.layer)
        shared = sum(count for key, count in parameters.items() if key in seen)
        children = _folded([self._row(each, seen) for each in calls.made_by.get(call, [])])
        seen.update(parameters)
        return LayerRow(
            calls.name_of(call),
            calls.path_of(call),
            call.layer.kind,
            tuple(map(Result.of, call.inputs)),
            tuple(map(Result.of, call.outputs)),
            sum(parameters.values()),
            tuple(children),
            shared=shared,
            times=call.times,
            has_failed=call.has_failed,
        )


def _folded(rows: list[LayerRow]) -> list[LayerRow]:
    folded = []
    for stretch, period in repeats([row._repeat_key for row in rows], _MAX_PERIOD):
        folded += _fold(rows[stretch], period) if rows[stretch][1:] else rows[stretch]
    return folded


def _fold(members: list[LayerRow], period: int) -> list[LayerRow]:
    first, last, pattern = members[0], members[-1], members[:period]
    if all(row.name == pattern[number % period].name for number, row in enumerate(members)):
        # The very same layers, called again and again.
        times = [sum(row.times for row in members[number::period]) for number in range(period)]
        return [replace(row, times=count) for row, count in zip(pattern, times, strict=True)]
    kinds = first.kind if period == 1 else f"({', '.join(row.kind for row in pattern)})"
    fold = replace(
        first,
        name=f"{first.name} to {last.name}",
        kind=f"{len(members) // period} × {kinds}",
        outputs=pattern[-1].outputs,
        parameters=first.shared + sum(row.parameters - row.shared for row in members),
        children=first.children if period == 1 else tuple(pattern),
        members=tuple(members),
    )
    return [fold]
