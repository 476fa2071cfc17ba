"""A trap's input, beside where the code put its elements and where they were meant to be."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from ...core import Index, Layout, Shape, Tensor, TensorError
from ...scene.blocks.tags import LETTERS
from ...scene.model import ARROW, Block, Look, Scene, Sign
from ...scene.text import Rich, Run, index_text
from ...traces.factors import Factors
from ...traces.lineage import MAX_FOLLOWED
from ...traces.links import Link, SameCells, TrailTooLong
from ...traces.model import Astray, Kind, Note, Operand, Step, Trace, Trap
from ..shared import samples
from .operands import input_key, operands_of, title_of
from .step_blocks import StepBlocks

MAX_SPREAD = 2_000_000
MAX_LINES = 20_000
"""With more elements, or longer axes in all, a tensor that the code never made has no values."""


class Comparison:
    """The selection is always an element of the input, which is the block `key`.

    `links` join that input to the blocks "made" and "meant".
    """

    def __init__(self, trace: Trace, step: Step, astray: Astray, made: Link) -> None:
        self.key, self.elements = input_key(astray.input), astray.elements
        self._step, self._source = step, step.inputs[astray.input]
        self.links = {"made": made, "meant": astray.meant}
        output = step.output
        # A broadcast's result would hide the elements in question, so those are drawn stretched.
        self._is_stretched = (
            step.kind is Kind.COMPUTED and len(_some(made.sources, _last(output.tensor.shape))) == 1
        )
        self._sides = {
            "made": self._placing(made, output.tensor.shape, output.axes, 1)
            if self._is_stretched
            else step,
            "meant": self._placing(astray.meant, astray.meant_shape, astray.meant_axes, 2),
        }
        self._trace = Trace([*trace.steps, *(x for x in self._sides.values() if x is not step)])

    def _placing(self, link: Link, shape: Shape, axes: tuple[Factors, ...], number: int) -> Step:
        """A step that only copies the input along a link. No real storage has a negative number."""
        source = self._source
        tensor = _spread(source.tensor, link, shape)
        output = Operand(tensor, source.library, -number, axes=axes or ((),) * len(shape))
        return Step("copy", Kind.COPY, [source], output, [link])

    def source_of(self, block: str, index: Index) -> Index:
        """The element of the input that is at an index of "made" or "meant"."""
        if found := _some(self.links[block].sources, index):
            return found[0]
        raise TensorError("No element of the input is in that cell.")

    def scene(
        self, plain: Scene, index: Index, blocks_of: Callable[[Trace, Step], StepBlocks]
    ) -> Scene:
        """The step's `plain` scene is what an exercise shows until its hint."""

        def drawn(step: Step, key: str, find: Callable[[Index], Iterator[Index]]) -> Block:
            block = blocks_of(self._trace, step).block(key)
            return self._marked(block, index, find)

        source = drawn(self._step, self.key, lambda own: iter([own]))
        made, meant = (
            replace(drawn(step, "output", self.links[key].targets), key=key)
            for key, step in self._sides.items()
        )
        made.sign, made.paired, made.caption = Sign(ARROW), True, [["as written"]]
        meant.title, meant.caption = "probably meant", []
        if self._is_stretched:
            made.title = "as lined up"
            made.caption = []
        readout = self._readout(source, made, meant, index)
        return Scene(
            plain.controls,
            [[source, made, meant]],
            readout,
            plain.remarks,
            focus=self.key,
            veiled=plain,
        )

    def _marked(
        self, block: Block, index: Index, find: Callable[[Index], Iterator[Index]]
    ) -> Block:
        tags = {
            at: letter
            for element, letter in zip(self.elements, LETTERS, strict=False)
            for at in _some(find, element)
        }

        def look(at: Index) -> Look:
            own = block.look(at)
            return own._replace(remark=f"marked {tags[at]}" if at in tags else "")

        found = _some(find, index)
        selected, related = (found[0], ()) if len(found) == 1 else (None, found)
        return replace(block, look=look, selected=selected, related=related, tags=tags, caption=[])

    def _readout(self, source: Block, made: Block, meant: Block, index: Index) -> list[Rich]:
        def places(block: Block, element: Index) -> Rich:
            found = _some(self.links[block.key].targets, element)
            if not found:
                return ["no element"]
            return [*index_text("", found[0], block.axes), " and on" if found[1:] else ""]

        def way(element: Index) -> Rich:
            return ["goes to ", *places(made, element), ", meant for ", *places(meant, element)]

        def name(element: Index) -> Rich:
            return index_text(title_of(self._step, self.key), element, source.axes)

        letters = dict(zip(self.elements, LETTERS, strict=False))
        labels = {element: [Run(f"{letter} ", "ink", True)] for element, letter in letters.items()}
        value = samples.equals_value(self._source.tensor, index)
        others = [[*labels[each], *name(each), " ", *way(each)] for each in labels if each != index]
        return [[*labels.get(index, []), *name(index), value], way(index), *others]


@lru_cache(maxsize=1)
def comparison_of(trace: Trace, step: Step, note: Note) -> Comparison | None:
    astray = note.astray if isinstance(note, Trap) else None
    if astray is None or input_key(astray.input) not in operands_of(step):
        return None
    layouts = step.inputs[astray.input].tensor.layout, step.output.tensor.layout
    made = SameCells(*layouts) if step.kind is Kind.VIEW else step.links[astray.input]
    return Comparison(trace, step, astray, made) if made and astray.elements else None


def _some(find: Callable[[Index], Iterator[Index]], index: Index) -> list[Index]:
    found: list[Index] = []
    with suppress(TrailTooLong):
        found += islice(find(index), MAX_FOLLOWED)
    return found


def _last(shape: Shape) -> Index:
    return tuple(size - 1 for size in shape)


def _spread(tensor: Tensor, link: Link, shape: Shape) -> Tensor:
    """The input's values, each where the link puts it, if it only moves or repeats whole axes.

    Every axis then adds its own share to a storage position, so one line along each tells all.
    """
    layout, origin = Layout.contiguous(shape), (0,) * len(shape)
    bare = Tensor.meta(layout, tensor.dtype)
    if not tensor.has_values or layout.size > MAX_SPREAD or sum(shape) > MAX_LINES:
        return bare

    def position(index: Index) -> int:
        [source] = islice(link.sources(index), 2)
        return tensor.layout.position(source)

    try:
        first = position(origin)
        lines = [
            [position((*origin[:axis], at, *origin[axis + 1 :])) - first for at in range(size)]
            for axis, size in enumerate(shape)
        ]
        positions = np.asarray(first + sum(np.ix_(*lines)))
        tried = (layout.index_at((layout.size - 1) * share // 13) for share in range(14))
        if any(positions[index] != position(index) for index in tried):
            return bare
    except (ValueError, TrailTooLong):  # An element has no source, or several.
        return bare
    return Tensor.of(tensor.stored()[positions])
