"""Draws a trap (a likely bug): where the code put its input's elements, and where they belong."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from ....core import Index, Layout, Shape, Tensor, TensorError
from ....scene.blocks.tags import LETTERS
from ....scene.model import ARROW, Block, CellLook, Scene, Sign
from ....scene.text import RichText, TextRun, index_text
from ....traces.factors import Factors
from ....traces.lineage import MAX_FOLLOWED
from ....traces.links import Link, LinkSearchLimit, SameCells
from ....traces.model import Kind, MisplacedElements, Note, Operand, Step, Trace, Trap
from ...shared import samples
from ..operands import input_key, operands_of, title_of
from .step_blocks import StepBlocks

MAX_GATHERED = 2_000_000
MAX_AXIS_TOTAL = 20_000
"""With more elements, or a greater sum of axis sizes, `_gather` gives a tensor without values."""


class TrapComparison:
    """Draws three tensors: the input, the result as written ("made") and as intended ("meant").

    The selection is always an element of the input, which is drawn under `key`. `links` map the
    input's elements to those of the other two.
    """

    def __init__(self, trace: Trace, step: Step, misplaced: MisplacedElements, made: Link) -> None:
        self.key, self.elements = input_key(misplaced.input), misplaced.elements
        self._step, self._source = step, step.inputs[misplaced.input]
        self.links = {"made": made, "meant": misplaced.meant}
        output = step.output
        # A broadcast's result would hide the elements in question, so those are drawn stretched.
        self._is_stretched = (
            step.kind is Kind.COMPUTED
            and len(_follow_link(made.sources, _last_index(output.tensor.shape))) == 1
        )
        self._sides = {
            "made": self._copy_step(made, output.tensor.shape, output.axes, 1)
            if self._is_stretched
            else step,
            "meant": self._copy_step(
                misplaced.meant, misplaced.meant_shape, misplaced.meant_axes, 2
            ),
        }
        self._trace = Trace([*trace.steps, *(x for x in self._sides.values() if x is not step)])

    def _copy_step(self, link: Link, shape: Shape, axes: tuple[Factors, ...], number: int) -> Step:
        """Make up a step that copies the input's elements to where `link` maps them.

        Its storage number is negative, so that it differs from every real one.
        """
        source = self._source
        tensor = _gather(source.tensor, link, shape)
        output = Operand(tensor, source.library, -number, axes=axes or ((),) * len(shape))
        return Step("copy", Kind.COPY, [source], output, [link])

    def source_of(self, block: str, index: Index) -> Index:
        """The element of the input that is at an index of "made" or "meant"."""
        if found := _follow_link(self.links[block].sources, index):
            return found[0]
        raise TensorError("No element of the input is in that cell.")

    def scene(
        self, step_scene: Scene, index: Index, blocks_of: Callable[[Trace, Step], StepBlocks]
    ) -> Scene:
        """The comparison with `index` selected. An exercise shows `step_scene` until its hint."""

        def drawn(step: Step, key: str, find: Callable[[Index], Iterator[Index]]) -> Block:
            block = blocks_of(self._trace, step).block(key)
            return self._add_tags(block, index, find)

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
            step_scene.controls,
            [[source, made, meant]],
            readout,
            step_scene.remarks,
            focus=self.key,
            spoiler_free=step_scene,
        )

    def _add_tags(
        self, block: Block, index: Index, find: Callable[[Index], Iterator[Index]]
    ) -> Block:
        """Letter the misplaced elements in a block, and ring the selection. `find` locates both."""
        tags = {
            at: letter
            for element, letter in zip(self.elements, LETTERS, strict=False)
            for at in _follow_link(find, element)
        }

        def look(at: Index) -> CellLook:
            own = block.look(at)
            return own._replace(description=f"marked {tags[at]}" if at in tags else "")

        found = _follow_link(find, index)
        selected, related = (found[0], ()) if len(found) == 1 else (None, found)
        return replace(block, look=look, selected=selected, related=related, tags=tags, caption=[])

    def _readout(self, source: Block, made: Block, meant: Block, index: Index) -> list[RichText]:
        def places(block: Block, element: Index) -> RichText:
            found = _follow_link(self.links[block.key].targets, element)
            if not found:
                return ["no element"]
            return [*index_text("", found[0], block.axes), " and on" if found[1:] else ""]

        def way(element: Index) -> RichText:
            return ["goes to ", *places(made, element), ", meant for ", *places(meant, element)]

        def name(element: Index) -> RichText:
            return index_text(title_of(self._step, self.key), element, source.axes)

        letters = dict(zip(self.elements, LETTERS, strict=False))
        labels = {
            element: [TextRun(f"{letter} ", "ink", True)] for element, letter in letters.items()
        }
        value = samples.value_suffix(self._source.tensor, index)
        others = [[*labels[each], *name(each), " ", *way(each)] for each in labels if each != index]
        return [[*labels.get(index, []), *name(index), value], way(index), *others]


@lru_cache(maxsize=1)
def comparison_of(trace: Trace, step: Step, note: Note) -> TrapComparison | None:
    """The comparison for a note, or None unless it is a trap that names misplaced elements."""
    misplaced = note.misplaced if isinstance(note, Trap) else None
    if misplaced is None or input_key(misplaced.input) not in operands_of(step):
        return None
    layouts = step.inputs[misplaced.input].tensor.layout, step.output.tensor.layout
    made = SameCells(*layouts) if step.kind is Kind.VIEW else step.links[misplaced.input]
    return TrapComparison(trace, step, misplaced, made) if made and misplaced.elements else None


def _follow_link(find: Callable[[Index], Iterator[Index]], index: Index) -> list[Index]:
    """The first indices that a link's `sources` or `targets` gives for an index."""
    found: list[Index] = []
    with suppress(LinkSearchLimit):
        found += islice(find(index), MAX_FOLLOWED)
    return found


def _last_index(shape: Shape) -> Index:
    return tuple(size - 1 for size in shape)


def _gather(tensor: Tensor, link: Link, shape: Shape) -> Tensor:
    """A tensor of the input's values, each where the link puts it.

    It has values only if the link moves or repeats whole axes. Each axis then adds its own term to
    a storage position, so following one line of elements along each axis is enough.
    """
    layout, origin = Layout.contiguous(shape), (0,) * len(shape)
    bare = Tensor.meta(layout, tensor.dtype)
    if not tensor.has_values or layout.size > MAX_GATHERED or sum(shape) > MAX_AXIS_TOTAL:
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
    except (ValueError, LinkSearchLimit):  # An element has no source, or several.
        return bare
    return Tensor.of(tensor.stored()[positions])
