"""Turns the parts of a run's models into the boxes of a map."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

from ....analysis.model_parts.flow import Wire
from ....analysis.model_parts.parts import Part
from ....analysis.model_parts.tree import ModelParts
from ....scene.maps.model import Boxes, MapBox
from ....traces.model import TensorKey, Trace
from ..colouring.trace_colours import colours_of
from .facts import PartFacts, name_of, repeats_text
from .pins import Pin, pins_of

parts_of = lru_cache(maxsize=1)(ModelParts)


class MapBoxes:
    """The boxes of one trace. `boxes_of` gives a cached one."""

    def __init__(self, trace: Trace, model: ModelParts, with_traps: bool, _revision: int) -> None:
        self.model, self.facts = model, PartFacts(model, colours_of(tuple(trace.steps)))
        self.parts = [*self.model.by_address.values()]
        self.numbers = {part: number for number, part in enumerate(self.parts)}
        self.pins: dict[Part, list[Pin]] = {}
        """For each part, the pins on it and within it."""
        for pin in pins_of(trace, self.model, with_traps):
            for part in pin.part.outwards():
                self.pins.setdefault(part, []).append(pin)
        self.within = cache(self._within)

    def member(self, part: Part) -> Part:
        """The part itself or, of a fold, the repeat to show: the first with a pin, if any has."""
        if part.sort != "fold":
            return part
        pinned = (each for each in part.parts if each in self.pins)
        return self.member(next(pinned, part.parts[0]))

    def _within(self, scope: Part) -> Boxes:
        wires = self.model.wires(scope)
        inputs, boxes = dict[TensorKey, MapBox](), dict[Part | None, MapBox]()
        for part in scope.parts:
            boxes[part] = self._box(part, [wire for wire in wires if wire.source is part])
        boxes[None] = MapBox("end")
        for source, target, (key, _) in wires:
            if source is None and key not in inputs:
                tensor = self.facts.tensor(scope, key, is_input=True)
                name = tensor.name or "input"
                inputs[key] = MapBox("input", name, outputs=[tensor._replace(name=name)])
            if (box := boxes[source] if source else inputs[key]) not in boxes[target].sources:
                boxes[target].sources.append(box)
        return Boxes([*inputs.values(), *boxes.values()])

    def _box(self, part: Part, leaving: Sequence[Wire]) -> MapBox:
        # The tensor that is read first is the one on the wire, and only a result has a name.
        read = [wire.tensor for wire in leaving if wire.tensor in part.outputs]
        outputs = self.facts.tensors(part, [*dict.fromkeys([*read, *part.outputs])])
        if all(wire.target for wire in leaving):
            outputs = [tensor._replace(name="") for tensor in outputs]
        box = MapBox("operation", name_of(part), part.kind, outputs, number=self.numbers[part])
        box.pins = [*dict.fromkeys(pin.word for pin in self.pins.get(part, ()))]
        box.description, box.repeats = self.facts.sentence(part, box.pins), repeats_text(part)
        if part.sort != "operation":
            box.look = "weights" if any(part.parameters.values()) else "layer"
            box.facts = self.facts.brief_sizes(part)
        member = self.member(part)
        sorts = {each.sort for each in member.parts}
        if not member.is_leaf and (sorts != {"operation"} or box.pins or box.repeats):
            box.inside, box.size = partial(self.within, member), len(member.parts)
            is_most = part.parent and 2 * len(part.steps) > len(part.parent.steps)
            is_list = "fold" in sorts or "operation" not in sorts
            box.is_main = bool(box.pins or box.repeats or (is_most and is_list))
        return box


_cached_boxes = lru_cache(maxsize=1)(MapBoxes)


def boxes_of(trace: Trace, with_traps: bool) -> MapBoxes:
    return _cached_boxes(trace, parts_of(trace), with_traps, trace.revision)
