"""The views explorer: shows which tensors share a storage, and so see each other's writes."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ...core import Index, Layout, Shape, TensorError
from ...scene import colours
from ...scene.model import Block, CellLook, Control, Field, Grid, Remark, Scene, Strip
from ...scene.text import RichText, TextRun, index_text, join_text, numbered_axes, tuple_text
from ..shared.base import Explorer, Library, element_index
from ..shared.counting import CountingTensor
from ..shared.parsing import key_text, normalise_text, parse_numbers, parse_whole, quote_text
from ..shared.programs import can_fill, message_code, print_code, program_text
from ..shared.samples import STORAGE_AXIS
from ..shared.settings import ChoiceSetting, PanelsSetting, ParsedSetting
from ..shared.sizes import bounded_shape_setting
from ..shared.transactions import transactional
from .chains import Chain, ChainResult, evaluate_chain, parse_chain

CHAIN_NAMES = ("a", "b", "c")
MAX_WRITES = 12
_BARE_SHAPE = re.compile(r"(torch\.Size)?[(\[\s]*[-+\d)\]]")
PRESETS = {
    label: dict(zip(("shape", *CHAIN_NAMES), preset, strict=True))
    for label, preset in {
        "views": ("(2, 2)", "t.view(4, 1)", "t.reshape(4, 1)", "t.t()"),
        "transposed": ("(2, 2)", "t.t()", "a.view(4, 1)", "a.reshape(4, 1)"),
        "contiguous": ("(2, 3)", "t.contiguous()", "t.t()", "b.contiguous()"),
        "split": ("(2, 4)", "t.t()", "a.view(2, 2, 2)", "none"),
        "sliced": ("(8,)", "t[::2]", "a.reshape(2, 2)", "none"),
    }.items()
}


class Write(NamedTuple):
    """An assignment to one element, such as `t[0, 0] = -1`."""

    name: str
    element: Index
    value: int

    def __str__(self) -> str:
        return f"{self.name}[{key_text(self.element)}] = {self.value}"


def _read_write(text: str) -> Write:
    match = re.fullmatch(r"(\w+)\s*(\[.*\])\s*=(.*)", normalise_text(text))
    if not match:
        raise TensorError(f"{quote_text(text)} is not a write such as t[0, 0] = -1.")
    return Write(match[1], parse_numbers(match[2], "[0, 1]"), parse_whole(match[3]))


def _read_writes(text: str) -> tuple[Write, ...]:
    return tuple(_read_write(part) for part in text.split(";") if part.strip())


def _chain_setting(default: str) -> ParsedSetting[Chain | None]:
    return ParsedSetting(parse_chain(default), parse_chain, optional=True)


class Views(Explorer):
    """Shows a tensor t that counts from 1, the tensors a, b and c made from it, and their storages.

    The `writes` happen after a, b and c are made. The selection is `index` of the tensor named by
    `within`.
    """

    title = "Views and copies"

    shape = bounded_shape_setting((2, 2))
    a = _chain_setting("t.view(4, 1)")
    b = _chain_setting("t.t()")
    c = _chain_setting("b.reshape(4, 1)")
    writes: ParsedSetting[tuple[Write, ...]] = ParsedSetting(
        (), _read_writes, lambda writes: "; ".join(map(str, writes)), longest=2000
    )
    within = ChoiceSetting("t", *CHAIN_NAMES)
    panels = PanelsSetting("examples", "fields", "storage", "why")

    def outcomes(self) -> dict[str, ChainResult | str]:
        """Each tensor by name, or the error message if the calls that make it fail."""
        made = {"t": ChainResult(Layout.contiguous(self.shape), "t", "t")}
        outcomes: dict[str, ChainResult | str] = {**made}
        for name in CHAIN_NAMES:
            if chain := getattr(self, name):
                try:
                    outcomes[name] = made[name] = evaluate_chain(name, chain, made)
                except TensorError as error:
                    outcomes[name] = str(error)
        return outcomes

    def tensors(self) -> dict[str, ChainResult]:
        return {
            name: each for name, each in self.outcomes().items() if isinstance(each, ChainResult)
        }

    def _tensor(self, name: str) -> ChainResult:
        if name not in (tensors := self.tensors()):
            raise TensorError(f"There is no tensor {quote_text(name)}: use {', '.join(tensors)}.")
        return tensors[name]

    def selection_shape(self) -> Shape:
        return self._tensor(self.within).layout.shape

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        if {"shape", *CHAIN_NAMES} & {*given}:
            if "writes" not in given:
                self.writes = ()
            if "within" not in given:
                self.within = "t"
        if len(self.writes) > MAX_WRITES:
            raise TensorError(f"Up to {MAX_WRITES} writes are kept: reset the example for more.")
        self.writes = tuple(
            write._replace(element=self._tensor(write.name).layout.checked_index(write.element))
            for write in self.writes
        )

    @transactional
    def update(self, settings: Mapping[str, str]) -> None:
        """Apply settings. A `write` setting then puts that number into the selected cell."""
        texts = {name: self._expand_bare_shape(name, text) for name, text in settings.items()}
        written = texts.pop("write", None)
        super().update(texts)
        if written is not None:
            self.show(f"{self.within}[{self.index}] = {written}")

    def _expand_bare_shape(self, name: str, text: str) -> str:
        """Turn a shape that was typed in place of a chain into that chain with the new shape."""
        if name not in CHAIN_NAMES or not _BARE_SHAPE.match(normalise_text(text)):
            return text
        chain = getattr(self, name) or Chain("t")
        return str(chain.reshaped(parse_numbers(text)))

    @transactional
    def show(self, expression: str) -> None:
        text = normalise_text(expression)
        if made := re.fullmatch(r"([abc])\s*=(.*)", text):
            self.update({made[1]: made[2]})
        elif "=" in text:
            name, index, value = _read_write(text)
            write = Write(name, self._tensor(name).layout.checked_index(index), value)
            writes = [*(each for each in self.writes if each[:2] != write[:2]), write]
            self.update({"writes": "; ".join(map(str, writes))})
            self.pick(name, write.element)
        else:
            name = text.partition("[")[0].strip() if "[" in text else ""
            name = name or self.within
            self.pick(name, element_index(text, self._tensor(name).layout))

    @transactional
    def pick(self, block: str, index: Index) -> None:
        if block in (tensors := self.tensors()):
            self.within, self.index = block, index
            return
        for name, tensor in tensors.items():
            reader = next(tensor.layout.indices_at(index[0]), None)
            if block == f"storage-{tensor.owner}" and reader is not None:
                self.within, self.index = name, reader
                return

    def program(self, library: Library) -> str:
        if not can_fill(self.shape):
            return message_code(f"Shape {self.shape} is too large to fill and copy.") + "\n"
        lines = [CountingTensor("t", self.shape, 1).code(library)]
        for name, outcome in list(self.outcomes().items())[1:]:
            if isinstance(outcome, str):
                lines.append(message_code(f"{name} = {getattr(self, name)} fails. {outcome}"))
            else:
                code = outcome.numpy if library == "numpy" else getattr(self, name)
                lines.append(f"{name} = {code}")
        lines += map(str, self.writes)
        lines += [f"print({name}.tolist())" for name in self.tensors()]
        lines.append(print_code(self.within, self.selection_shape(), self.index))
        return program_text(library, *lines)

    def scene(self) -> Scene:
        tensors = self.tensors()
        size, chosen = tensors["t"].layout.size, tensors[self.within]
        written = {
            (tensors[name].owner, tensors[name].layout.position(index)): value
            for name, index, value in self.writes
        }
        origin = chosen.origin(chosen.layout.position(self.index)) if chosen.layout.size else None

        def stored(tensor: ChainResult, position: int) -> CellLook:
            first = tensor.origin(position)
            fill, value = colours.ramp(first, size - 1), written.get((tensor.owner, position))
            if value is None:
                return CellLook(str(first + 1), fill)
            return CellLook(str(value), fill, "flagged", description="written")

        def grid(name: str, tensor: ChainResult) -> Grid:
            layout, axes = tensor.layout, numbered_axes(tensor.layout.ndim)
            caption: list[RichText] = []
            if "storage" in self.panels and layout.size:
                caption.append(["strides ", *tuple_text(layout.strides, axes)])
            return Grid(
                name,
                name if name == "t" else f"{name} = {getattr(self, name)}",
                layout.shape,
                axes,
                lambda index: stored(tensor, layout.position(index)),
                None if origin is None else tensor.index_of(origin),
                caption=caption,
            )

        def strip(tensor: ChainResult) -> Strip:
            position = None if origin is None else tensor.position_of(origin)
            users = [name for name, each in tensors.items() if each.owner == tensor.owner]
            return Strip(
                f"storage-{tensor.owner}",
                f"storage of {', '.join(users)}",
                (tensor.copied.layout.size if tensor.copied else size,),
                [STORAGE_AXIS],
                lambda index: stored(tensor, index[0]),
                None if position is None else (position,),
            )

        grids = {name: grid(name, tensor) for name, tensor in tensors.items()}
        strips = [strip(tensor) for name, tensor in tensors.items() if tensor.owner == name]
        rows: list[list[Block]] = [[*grids.values()], [*strips]]
        return Scene(
            self._controls(grids[self.within]),
            rows if "storage" in self.panels else rows[:1],
            self._readout(grids),
            self._remarks(),
            [(name, f"storage-{tensor.owner}") for name, tensor in tensors.items()],
            self.within,
        )

    def _controls(self, chosen: Block) -> list[list[Control]]:
        first: list[Control] = [self.examples(PRESETS)] if "examples" in self.panels else []
        if chosen.selected is not None:
            label = f"Set {self.within}[{key_text(self.index)}] to"
            first.append(Field("write", label, chosen.look(chosen.selected).text, 5))
        fields: list[Control] = [Field("shape", "Shape of t", str(self.shape), 9)]
        fields += [
            Field(name, f"{name} =", str(getattr(self, name) or ""), 16) for name in CHAIN_NAMES
        ]
        return [fields if "fields" in self.panels else [], first]

    def _readout(self, grids: Mapping[str, Grid]) -> list[RichText]:
        elements: dict[str, RichText] = {
            name: [*index_text(name, at, grid.axes), f" = {grid.look(at).text}"]
            for name, grid in grids.items()
            if (at := grid.selected) is not None
        }
        if self.within not in elements:
            return [[f"{self.within} has no elements"]]
        owners = {name: tensor.owner for name, tensor in self.tensors().items()}
        chosen = elements.pop(self.within)
        others: list[str | TextRun] = []
        for name, element in elements.items():
            shared = owners[name] == owners[self.within]
            if others:
                others.append("; ")
            others += ["also " if shared else "copy ", *element]
        return [chosen, others]

    def _remarks(self) -> list[Remark]:
        remarks = []
        for name, outcome in list(self.outcomes().items())[1:]:
            if isinstance(outcome, str):
                failure = TextRun(f"{name} = {getattr(self, name)} is an error.", bold=True)
                remarks.append(Remark(join_text([failure, outcome], " "), "warning"))
            elif "why" in self.panels:
                kind = "a copy" if outcome.owner == name else f"a view of {outcome.owner}"
                verdict = TextRun(f"{name} is {kind}.", bold=True)
                remarks.append(Remark(join_text([verdict, outcome.why], " ")))
        return remarks
