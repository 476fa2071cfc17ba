"""Describes the parts of a run's models as the boxes of a map, in words and as tensors."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache, partial

from ....analysis.labels import sign_of
from ....analysis.model_parts.building import ModelParts
from ....analysis.model_parts.parts import Part, Tensor
from ....core.errors import counted
from ....scene.maps.model import Boxes, MapBox, MapTensor
from ....scene.text import RichText, named_shape_text, plain_text, rounded_bytes
from ....traces.model import Kind, TensorKey, Trace
from ..colouring.trace_colours import colours_of
from .pins import Pin, pins_of

parts_of = lru_cache(maxsize=1)(ModelParts)


class MapBoxes:
    """The boxes of one trace. `boxes_of` gives a cached one."""

    def __init__(self, trace: Trace, model: ModelParts, with_traps: bool, _revision: int) -> None:
        self.model, self._colours = model, colours_of(tuple(trace.steps))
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
        boxes = {
            part: self._box(part, [x.tensor for x in wires if x.source is part])
            for part in scope.parts
        }
        inputs, end = dict[TensorKey, MapBox](), MapBox("end")
        for source, target, (key, _) in wires:
            if source is None and key not in inputs:
                tensor = self._tensor(scope, key, is_input=True)
                name = tensor.name or "input"
                inputs[key] = MapBox("input", name, outputs=[tensor._replace(name=name)])
            box, sources = (
                boxes[source] if source else inputs[key],
                (boxes[target] if target else end).sources,
            )
            sources += [box] if box not in sources else []
        for box in (each for each in boxes.values() if each not in end.sources):
            box.outputs = [tensor._replace(name="") for tensor in box.outputs]
        return Boxes([*inputs.values(), *boxes.values(), end])

    def _box(self, part: Part, wanted: Sequence[Tensor]) -> MapBox:
        """A part's box. The first tensor that is `wanted` of it is the one on its wire."""
        member, count = self.member(part), sum(part.parameters.values())
        keys = sorted(
            part.outputs, key=lambda key: wanted.index(key) if key in wanted else len(wanted)
        )
        box = MapBox(
            "weights" if count else "layer", part.name, part.kind, self._tensors(part, keys)
        )
        box.number, box.description = self.numbers[part], self._description(part)
        box.pins = [*dict.fromkeys(pin.word for pin in self.pins.get(part, ()))]
        box.repeats = _repeats_text(part)
        if part.sort == "operation":
            box.look, box.name = "operation", name_of(part)
            return box
        size = [_brief_bytes(size)] if (size := self._bytes(part)) else []
        forms = ([f"{_brief(count)}{unit}"] * bool(count) for unit in (" params", ""))
        box.facts = [text for form in forms if (text := " · ".join([*form, *size]))]
        has_layers = any(each.sort != "operation" for each in member.parts)
        if not member.is_leaf and (has_layers or box.pins or part.sort == "fold"):
            box.inside, box.size = partial(self.within, member), len(member.parts)
            is_most = part.parent and 2 * len(part.steps) > len(part.parent.steps)
            sorts = {each.sort for each in member.parts}
            is_list = "fold" in sorts or "operation" not in sorts
            box.is_main = bool(box.pins or part.sort == "fold" or (is_most and is_list))
        return box

    def _tensor(self, part: Part, key: TensorKey, is_input: bool = False) -> MapTensor:
        operand, shape = self.model.operand(part, key, is_input), key[1].shape
        axes = self._colours.axes(operand) if operand else self._colours.axes_of([()] * len(shape))
        return MapTensor(shape, tuple(axes), operand.name if operand else "")

    def _tensors(
        self, part: Part, tensors: Sequence[Tensor], is_input: bool = False
    ) -> list[MapTensor]:
        """Those of one shape count as one."""
        counts, firsts = (
            Counter(each.shape for each in tensors),
            {x.shape: x.key for x in tensors[::-1]},
        )
        drawn = (self._tensor(part, firsts[shape], is_input) for shape in counts)
        return [
            x if counts[x.shape] == 1 else x._replace(name="", copies=counts[x.shape])
            for x in drawn
        ]

    def _bytes(self, part: Part) -> int:
        """The bytes of a part's output, or 0 if they are not known."""
        operands = [self.model.operand(part, each.key) for each in part.outputs]
        sizes = [x.tensor.layout.size * x.tensor.dtype.itemsize for x in operands if x]
        return sum(sizes) if len(sizes) == len(operands) else 0

    def facts(self, part: Part) -> list[RichText]:
        """Lines on a part: its path and class, its sizes, and its shapes in and out."""
        count, size = sum(part.parameters.values()), self._bytes(part)
        repeats = f" {_repeats_text(part)}".rstrip()
        sizes = [counted(count, "parameter")] * (part.sort != "operation")
        sizes += [f"{shared:,} of them shared"] if (shared := self.model.shared(part)) else []
        sizes += [f"{rounded_bytes(size)} out"] * bool(size)
        sizes += [f"holds {', '.join(names)}"] if (names := self.model.layers_within(part)) else []
        given, results = (
            _shapes(self._tensors(part, keys, is_input))
            for keys, is_input in ((self.model.inputs(part), True), (part.outputs, False))
        )
        has_failed = any(step.kind is Kind.FAILED for step in part.steps[-1:])
        shapes = [*given, " → " * bool(given), *(["failed"] if has_failed else results)]
        return [
            [f"{path_of(part)}{repeats}", f": {part.kind}" * bool(part.kind)],
            [", ".join(sizes)],
            shapes,
        ]

    def _description(self, part: Part) -> str:
        """All that a box tells, as one sentence."""
        title, sizes, shapes = map(plain_text, self.facts(part))
        pins = dict.fromkeys(pin.word for pin in self.pins.get(part, ()))
        way = f"from {shapes.replace(' → ', ' to ')}" if "→" in shapes else shapes
        return ", ".join(filter(None, [title, *pins, way, sizes]))


_cached_boxes = lru_cache(maxsize=1)(MapBoxes)


def boxes_of(trace: Trace, with_traps: bool) -> MapBoxes:
    return _cached_boxes(trace, parts_of(trace), with_traps, trace.revision)


def name_of(part: Part) -> str:
    """A part's name, which for an operation is its sign if the code has one."""
    return (part.sort == "operation" and sign_of(part.steps[0])) or part.name


def path_of(part: Part) -> str:
    """A layer's path from its model, or an operation with the layer that it is in."""
    layers = [each.name for each in part.outwards()[:0:-1] if each.sort == "layer"]
    if part.sort == "operation":
        return f"{part.name} in {'.'.join(layers[1:] or layers)}" if layers else part.name
    return ".".join([*layers[1:], part.name])


def _repeats_text(part: Part) -> str:
    """Such as "× 12". A long loop outside any model has more turns than are recorded."""
    if part.sort != "fold":
        return ""
    calls = (each.call for each in part.parts[-1].walk() if each.call)
    has_more = any(call.times > 1 and not call.parent for call in calls) and not part.is_parallel
    return f"× {len(part.parts):,}{'+' * has_more}{' in parallel' * part.is_parallel}"


def _shapes(tensors: Sequence[MapTensor]) -> RichText:
    texts = (
        [", ", f"{x.copies} of " * (x.copies > 1), *named_shape_text(x.shape, x.axes)]
        for x in tensors
    )
    return [piece for text in texts for piece in text][1:]


def _brief(count: float, units: Sequence[str] = ("", "k", "M", "B")) -> str:
    """A number with two or three digits and a unit, such as "9.4k"."""
    if round(count) >= 1000 and units[1:]:
        return _brief(count / 1000, units[1:])
    return f"{round(count, 1 if count < 10 else 0):g}{units[0]}"


def _brief_bytes(count: int) -> str:
    return _brief(count, (" B", " kB", " MB", " GB", " TB"))
