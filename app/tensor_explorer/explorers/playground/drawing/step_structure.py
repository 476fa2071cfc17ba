"""Classifies a recorded operation (step) as a reduction, a product or a broadcast."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import isclose, prod

from ....core import Index, Shape, TensorError
from ....core.broadcasting import broadcast_shapes, operand_index
from ....scene.text import value_text
from ....traces.links import LinkSearchLimit
from ....traces.model import Kind, Step

_MAX_PROBED = 40
MAX_TERMS = 6


class StepStructure:
    """How a step combines its inputs, found by testing which of their elements feed the result.

    `reduced_axes` has, for each input, the axes whose every entry feeds one element of the result.
    `factors` has the numbers of a product's two inputs, and `stretched` those of broadcast inputs.
    """

    def __init__(self, step: Step) -> None:
        self._step, self._shape = step, step.output.tensor.shape
        shapes = [operand.tensor.shape for operand in step.inputs]
        self.reduced_axes: list[tuple[int, ...]] = [()] * len(shapes)
        self.factors: list[int] = []
        self.stretched: list[int] = []
        if step.kind in (Kind.VIEW, Kind.FAILED) or not all(map(prod, [self._shape, *shapes])):
            return
        with suppress(LinkSearchLimit):
            if step.kind is Kind.COMPUTED:
                self.reduced_axes = [
                    self._reduced_axes(number, shape) for number, shape in enumerate(shapes)
                ]
            spans = {
                number: sorted(shapes[number][axis] for axis in reduced)
                for number, reduced in enumerate(self.reduced_axes)
                if reduced
            }
            if len(spans) == 2 and min(spans.values()) == max(spans.values()):
                self.factors = [*spans]
            if not spans and self._broadcasts(shapes):
                self.stretched = [
                    n for n, own in enumerate(shapes) if prod(own) < prod(self._shape)
                ]

    def sources(self, number: int, index: Index) -> Iterator[Index]:
        """The first few elements of an input that feed an element of the result."""
        link = self._step.links[number]
        return islice(link.sources(index) if link else (), _MAX_PROBED)

    def _reduced_axes(self, number: int, shape: Shape) -> tuple[int, ...]:
        link, origin = self._step.links[number], (0,) * len(self._shape)
        found = list(self.sources(number, origin))
        if link is None or len(found) < 2:
            return ()
        first = found[0]
        ends = ((*first[:axis], size - 1, *first[axis + 1 :]) for axis, size in enumerate(shape))
        reduced = tuple(
            axis
            for axis, end in enumerate(ends)
            if end != first and origin in islice(link.targets(end), _MAX_PROBED)
        )
        # A window of a convolution spans its channels, but also a part of other axes.
        varied = {axis for at in found for axis in range(len(shape)) if at[axis] != first[axis]}
        is_whole = len(set(found)) == min(prod(shape[axis] for axis in reduced), _MAX_PROBED)
        return reduced if is_whole and varied <= {*reduced} else ()

    def _broadcasts(self, shapes: list[Shape]) -> bool:
        try:
            if not all(self._step.links) or broadcast_shapes(*shapes) != self._shape:
                return False
        except TensorError:
            return False
        tried = [tuple((size - 1) * share // 2 for size in self._shape) for share in range(3)]
        return all(
            source == operand_index(shape, index)
            for index in tried
            for number, shape in enumerate(shapes)
            for source in self.sources(number, index)
        )

    def sum_text(self, index: Index) -> str:
        """The sum that gives an element, such as "1×4 + 2×5", with any bias.

        It is "" if there are too many terms, or if they do not add up to the element.
        """
        inputs = [operand.tensor for operand in self._step.inputs]
        tensors = [*inputs, self._step.output.tensor]
        if not self.factors or not all(x.has_values and x.dtype.kind in "iuf" for x in tensors):
            return ""
        values = [
            [tensor.stored(tensor.layout.position(at)) for at in self.sources(number, index)]
            for number, tensor in enumerate(inputs)
        ]
        terms = [*zip(*(values[number] for number in self.factors), strict=False)]
        terms += [(x,) for n, own in enumerate(values) if n not in self.factors for x in own]
        if len(terms) > MAX_TERMS:
            return ""
        products = [prod(map(float, term)) for term in terms]
        result = float(tensors[-1].stored(tensors[-1].layout.position(index)))
        if not isclose(sum(products), result, abs_tol=1e-5 * sum(map(abs, products))):
            return ""
        return " + ".join("×".join(map(_factor_text, term)) for term in terms)


def _factor_text(value: float) -> str:
    text = value_text(value).removesuffix(".")
    return f"({text})" if value < 0 else text
