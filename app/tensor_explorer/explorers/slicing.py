"""The slicing explorer: which elements an index expression takes, and what it does to each axis."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..core import Index, Layout, Shape, Tensor, TensorError
from ..core.errors import counted
from ..core.indexing import AxisChoice, KeyItem, is_taken, resolve_key, taken_entries
from ..scene.model import Buttons, CellLook, Field, Grid, Remark, Scene, element_look
from ..scene.text import Axis, RichText, TextRun, index_text, tuple_text
from .shared import samples
from .shared.base import Explorer, Library
from .shared.parsing import MAX_NDIM, key_text, parse_key, quote_text
from .shared.programs import print_code, program_text
from .shared.settings import ParsedSetting, shape_setting
from .shared.transactions import transactional

PRESETS = (
    "X[0]",
    "X[0:1]",
    "X[0, :, :, 1]",
    "X[0, 1, 2, :]",
    "X[..., ::-1]",
    "X[-1, None, :, ::2]",
)


def _read_key(text: str) -> tuple[KeyItem, ...]:
    name, key = parse_key(text)
    if name not in ("", "X", "x"):
        raise TensorError(f"The tensor here is called X, not {quote_text(name)}.")
    return key


class Slicing(Explorer):
    """Shows X beside X[expression]. The selection is an element of X, taken or not."""

    title = "Slicing"

    shape = shape_setting((2, 2, 3, 3))
    expression = ParsedSetting(_read_key(PRESETS[2]), _read_key, lambda key: f"X[{key_text(key)}]")

    @property
    def source(self) -> Tensor:
        return samples.sample(self.shape)

    @property
    def result(self) -> Tensor:
        return self.source[self.expression]

    def selection_shape(self) -> Shape:
        return self.shape

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if "expression" not in given and not self._fits(self.expression):
            self.expression = (...,)
        if self.result.layout.ndim > MAX_NDIM:
            raise TensorError(f"The result would have more than the {MAX_NDIM} axes that fit.")
        if "index" not in given and self.result.layout.size:
            self.pick("result", (0,) * self.result.layout.ndim)

    def _fits(self, key: tuple[KeyItem, ...]) -> bool:
        try:
            resolve_key(self.source.layout, key)
        except TensorError:
            return False
        return True

    @transactional
    def show(self, expression: str) -> None:
        self.update({"expression": expression})

    def _result_index(self) -> Index | None:
        """The selected element's index in the result, or None if the expression leaves it out."""
        return next(self.result.layout.indices_at(self.source.layout.position(self.index)), None)

    @transactional
    def pick(self, block: str, index: Index) -> None:
        if block == "result":
            index = self.source.layout.index_at(self.result.layout.position(index))
        self.index = index

    @transactional
    def step(self, by: int) -> None:
        layout, index = Layout.contiguous(self.result.shape), self._result_index()
        if layout.size:
            offset = 0 if index is None else layout.logical_offset(index) + by
            self.pick("result", layout.index_at(offset % layout.size))

    def program(self, library: Library) -> str:
        key, flips = list(self.expression), []
        if library == "torch" and any(isinstance(i, slice) and (i.step or 1) < 0 for i in key):
            # PyTorch has no negative steps: take the same entries forwards, then flip them.
            key, kept = [], 0
            for choice in resolve_key(self.source.layout, self.expression):
                entries = choice.entries
                if isinstance(entries, range) and choice.is_old:
                    if entries.step < 0:
                        flips.append(kept)
                    entries = (entries[::-1] if entries.step < 0 else entries) or range(0)
                    key.append(slice(entries.start, entries.stop, entries.step))
                else:
                    key.append(entries if isinstance(entries, int) else None)
                kept += choice.fate != "dropped"
        flipped = f".flip({flips})  # a copy: PyTorch has no negative steps" if flips else ""
        lines = [
            samples.sample_code("X", self.shape, library),
            f"result = X[{key_text(tuple(key))}]{flipped}",
            "print(result.shape)",
        ]
        index = self._result_index()
        if index is None:
            return program_text(library, *lines, print_code("X", self.shape, self.index))
        return program_text(library, *lines, print_code("result", self.result.shape, index))

    def scene(self) -> Scene:
        source, result = self.source, self.result
        axes, fill = samples.sample_axes(self.shape), samples.sample_fill(self.shape)
        choices = resolve_key(source.layout, self.expression)
        taken = taken_entries(source.layout, self.expression)
        result_axes = [_result_axis(c, axes) for c in choices if c.fate != "dropped"]
        written, inside = self.settings()["expression"], self._result_index()

        def source_look(index: Index) -> CellLook:
            chosen = is_taken(index, taken)
            colour = fill(source.layout.position(index))
            return element_look(source, index, colour, "solid" if chosen else "faded")

        def result_look(index: Index) -> CellLook:
            return element_look(result, index, fill(result.layout.position(index)))

        readout: list[RichText] = [["X has no elements"]]
        if source.layout.size:
            value = samples.value_suffix(source, self.index)
            place = (
                ["is not chosen"]
                if inside is None
                else index_text("is result", inside, result_axes)
            )
            readout = [[*index_text("X", self.index, axes), value], place]
        summary = [
            f"{written} has shape ",
            *tuple_text(result.shape, result_axes),
            f": {counted(result.layout.size, 'element')}.",
        ]
        presets = {text: {"expression": text} for text in PRESETS if self._fits(_read_key(text))}
        fields = [
            Field("expression", "Expression", written, 22),
            Field("shape", "Shape of X", str(self.shape), 16),
        ]
        grids = [
            Grid("source", "X", self.shape, axes, source_look, self.index),
            Grid("result", written, result.shape, result_axes, result_look, inside),
        ]
        fates = Remark(
            summary, figure=[_axis_explanation(choice, source.layout, axes) for choice in choices]
        )
        return Scene([fields, [Buttons("Examples", presets, written)]], [grids], readout, [fates])


def _result_axis(choice: AxisChoice, axes: tuple[Axis, ...]) -> Axis:
    if choice.source_axis is None:
        return Axis("new", "muted")
    axis = axes[choice.source_axis]
    names = axis.entry_names and tuple(axis.entry_names[i] for i in choice.taken)
    return replace(axis, entry_names=names)


def _axis_explanation(choice: AxisChoice, layout: Layout, axes: tuple[Axis, ...]) -> RichText:
    """A line that says whether an axis is kept, dropped or new, and why."""
    axis, count = _result_axis(choice, axes), len(choice.taken)
    if choice.source_axis is None:
        why = "None, so size 1"
    elif choice.fate == "dropped":
        why = f"the integer {choice.entries}"
    else:
        why = f"a range: {count} of {layout.shape[choice.source_axis]}"
    return [
        TextRun(f"{axis.name:<9}", axis.colour, True),
        TextRun(f"{choice.fate:<9}", bold=True),
        why,
    ]
