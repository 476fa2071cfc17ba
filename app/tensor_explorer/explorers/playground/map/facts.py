"""Says what a model's part is: its path, its sizes, and the tensors that it takes and gives."""

from collections import Counter
from collections.abc import Sequence

from ....analysis.labels import sign_of
from ....analysis.model_parts.parts import Part, Tensor
from ....analysis.model_parts.tree import ModelParts
from ....core.errors import counted
from ....scene.maps.model import MapTensor
from ....scene.text import RichText, named_shape_text, plain_text, rounded_bytes
from ....traces.model import Kind, TensorKey
from ..colouring.trace_colours import TraceColours


class PartFacts:
    def __init__(self, model: ModelParts, colours: TraceColours) -> None:
        self._model, self._colours = model, colours

    def tensor(self, part: Part, key: TensorKey, is_input: bool = False) -> MapTensor:
        operand, shape = self._model.operand(part, key, is_input), key[1].shape
        axes = self._colours.axes(operand) if operand else self._colours.axes_of([()] * len(shape))
        return MapTensor(shape, tuple(axes), operand.name if operand else "")

    def tensors(
        self, part: Part, tensors: Sequence[Tensor], is_input: bool = False
    ) -> list[MapTensor]:
        """Some of a part's tensors. Those of one shape are copies of the first."""
        firsts, found = {each.shape: each.key for each in reversed(tensors)}, []
        for shape, count in Counter(each.shape for each in tensors).items():
            tensor = self.tensor(part, firsts[shape], is_input)
            found.append(tensor._replace(name="", copies=count) if count > 1 else tensor)
        return found

    def _bytes(self, part: Part) -> int:
        """The bytes of a part's output, or 0 if they are not known."""
        operands = [self._model.operand(part, each.key) for each in part.outputs]
        sizes = [x.tensor.layout.size * x.tensor.dtype.itemsize for x in operands if x]
        return sum(sizes) if len(sizes) == len(operands) else 0

    def brief_sizes(self, part: Part) -> list[str]:
        """Its parameters and bytes for its box, as "9.4k params · 26 MB" and without the word."""
        count, size = sum(part.parameters.values()), self._bytes(part)
        out = [_brief(size, (" B", " kB", " MB", " GB", " TB"))] * bool(size)
        forms = ([f"{_brief(count)}{unit}"] * bool(count) + out for unit in (" params", ""))
        return [" · ".join(form) for form in forms if form]

    def lines(self, part: Part) -> list[RichText]:
        """Lines on a part: its path and class, its sizes, and its shapes in and out."""
        model, size = self._model, self._bytes(part)
        shared, held = model.shared(part), model.layers_within(part)
        sizes = {
            counted(sum(part.parameters.values()), "parameter"): part.sort != "operation",
            f"{shared:,} of them shared": shared,
            f"{rounded_bytes(size)} out": size,
            f"holds {', '.join(held)}": held,
        }
        given = _shapes(self.tensors(part, model.inputs(part), is_input=True))
        has_failed = any(step.kind is Kind.FAILED for step in part.steps[-1:])
        results = ["failed"] if has_failed else _shapes(self.tensors(part, part.outputs))
        return [
            [f"{_path_of(part)} {repeats_text(part)}".rstrip(), f": {part.kind}" * bool(part.kind)],
            [", ".join(text for text, holds in sizes.items() if holds)],
            [*given, " → " * bool(given), *results],
        ]

    def sentence(self, part: Part, pins: Sequence[str]) -> str:
        """All that a box tells, for a screen reader."""
        title, sizes, shapes = map(plain_text, self.lines(part))
        way = f"from {shapes.replace(' → ', ' to ')}" if "→" in shapes else shapes
        return ", ".join(filter(None, [title, *pins, way, sizes]))


def name_of(part: Part) -> str:
    """A part's name, which for an operation is its sign if the code has one."""
    return (part.sort == "operation" and sign_of(part.steps[0])) or part.name


def _path_of(part: Part) -> str:
    """A layer's path from its model, or an operation with the layer that it is in."""
    layers = [each.name for each in part.outwards()[:0:-1] if each.sort == "layer"]
    if part.sort == "operation":
        return f"{part.name} in {'.'.join(layers[1:] or layers)}" if layers else part.name
    return ".".join([*layers[1:], part.name])


def repeats_text(part: Part) -> str:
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
