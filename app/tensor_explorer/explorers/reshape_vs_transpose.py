"""The explorer that compares a reshape with a transpose to the same shape."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from ..core import MAX_ELEMENTS, Index, Layout, Shape, Tensor, TensorError
from ..core.layout import checked_permutation
from ..core.reshaping import resolve_shape
from ..scene.model import (
    Block,
    CellLook,
    Choice,
    Control,
    Field,
    Grid,
    Photo,
    Remark,
    Scene,
    element_look,
)
from ..scene.readings import shape_readings
from ..scene.text import Axis, RichText, index_text
from .shared import samples
from .shared.base import Explorer, Library
from .shared.programs import permute_code, print_code, program_text
from .shared.settings import ChoiceSetting, numbers_setting, shape_setting
from .shared.transactions import transactional

PRESETS = {
    "2×3 matrix": {"shape": "(2, 3)", "permutation": "(1, 0)", "values": "counting"},
    "NHWC → NCHW": {"shape": "(2, 2, 3, 3)", "permutation": "(0, 3, 1, 2)", "values": "counting"},
    "Picture to HWC": {"shape": "(3, 96, 128)", "permutation": "(1, 2, 0)", "values": "photo"},
    "Picture to CHW": {"shape": "(96, 128, 3)", "permutation": "(2, 0, 1)", "values": "photo"},
}


@lru_cache(maxsize=8)
def misplaced_count(shape: Shape, permutation: tuple[int, ...]) -> int:
    """The number of indices at which the reshape and the transpose hold different elements."""
    if not prod(shape):
        return 0  # Its other axes may be too long for a browser's NumPy.
    counting = samples.sample(shape)
    transposed = counting.permute(permutation)
    return int(np.count_nonzero(transposed.array() != counting.reshape(transposed.shape).array()))


class ReshapeVsTranspose(Explorer):
    """Shows X, its reshape to `target` and its transpose, and marks the cells that differ.

    The selection is an element of X.
    """

    title = "Reshape or transpose"

    index = numbers_setting((0, 1))
    shape = shape_setting((2, 3))
    permutation = numbers_setting((1, 0))
    target = numbers_setting((3, 2))
    values = ChoiceSetting(*samples.VALUES)
    reading = ChoiceSetting("auto", "HWC", "CHW", "NHWC", "NCHW")

    def tensors(self) -> dict[str, Tensor]:
        """X and both results. They share a storage, so a position identifies an element in all."""
        source = samples.sample(self.shape, self.values)
        return {
            "source": source,
            "reshape": source.reshape(self.target),
            "transpose": source.permute(self.permutation),
        }

    def selection_shape(self) -> Shape:
        return self.shape

    def adapt(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        ndim = len(self.shape)
        if "permutation" not in given and len(self.permutation) != ndim:
            usual = {3: (2, 0, 1), 4: (0, 3, 1, 2)}
            self.permutation = usual.get(ndim, tuple(reversed(range(ndim))))
        self.permutation = checked_permutation(self.permutation, ndim)
        if "target" not in given and {"shape", "permutation"} & {*given}:
            self.target = tuple(self.shape[axis] for axis in self.permutation)
        self.target = resolve_shape(prod(self.shape), self.target)
        roles = samples.roles_of(self.shape)
        if self.values == "photo" and "values" not in given and "C" not in roles:
            self.values = "counting"
        if self.reading not in shape_readings(self.target):
            self.reading = "auto"
        if "index" not in given and self.values == "photo" and self.shape != before["shape"]:
            on_the_ball = {"H": 0.75, "W": 0.25}
            places = zip(roles, self.shape, strict=False)
            self.index = tuple(int(on_the_ball.get(role, 0) * size) for role, size in places)
        self.tensors()

    @transactional
    def show(self, expression: str) -> None:
        method, bracket, arguments = expression.partition("(")
        if expression.strip().endswith(".T"):
            self.update({"permutation": str(tuple(reversed(range(len(self.shape)))))})
        elif method.endswith((".permute", ".transpose")):
            self.update({"permutation": bracket + arguments})
        elif method.endswith((".reshape", ".view")):
            self.update({"target": bracket + arguments})
        elif "." in method:
            raise TensorError("This explorer shows X[...], X.reshape(...), X.permute(...) and X.T.")
        else:
            super().show(expression)

    @transactional
    def pick(self, block: str, index: Index) -> None:
        position = self.tensors()[block].layout.position(index)
        self.index = Layout.contiguous(self.shape).index_at(position)

    def program(self, library: Library) -> str:
        lines = [
            samples.sample_code("X", self.shape, library, self.values),
            f"reshaped = X.reshape({self.target})",
            f"transposed = {permute_code('X', self.permutation, library)}",
            "print(reshaped.shape, transposed.shape)",
            print_code("X", self.shape, self.index),
        ]
        return program_text(library, *lines)

    def scene(self) -> Scene:
        tensors, source_axes = self.tensors(), samples.sample_axes(self.shape)
        position = tensors["source"].layout.position(self.index)
        permuted = [source_axes[axis] for axis in self.permutation]
        # A reshape's axes are new ones, whatever their sizes suggest. They are only placed like
        # the transpose's, so that the two can be compared cell by cell.
        comparable = tensors["transpose"].shape == self.target
        roles = [axis.role for axis in permuted] if comparable else [""] * len(self.target)
        axes: dict[str, Sequence[Axis]] = {
            "source": source_axes,
            "reshape": [Axis(f"axis {n}", "muted", role=role) for n, role in enumerate(roles)],
            "transpose": permuted,
        }
        blocks = [self._block(key, tensors, axes[key], position) for key in tensors]
        readout: list[RichText] = [["X has no elements"]]
        if blocks[0].selected is not None:
            value = samples.value_suffix(tensors["source"], self.index)
            readout = [
                [*index_text("X", self.index, source_axes), value],
                [f"logical offset {position}"],
                *(index_text(f"{b.key} puts it at ", b.cursor, b.axes) for b in blocks[1:]),
            ]
        settings = self.settings()
        choices = {reading: reading for reading in shape_readings(self.target)}
        reading = Choice("reading", "Results read as", self._reading(self.target), choices, "menu")
        controls: list[list[Control]] = [
            [self.examples(PRESETS)],
            [
                Field("shape", "Shape", settings["shape"], 16),
                Field("permutation", "Permutation", settings["permutation"], 12),
                Field("target", "Reshape to", settings["target"], 16),
            ],
        ]
        if self.values == "photo" and choices:
            controls[0].append(reading)
        return Scene(controls, [blocks], readout, [self._verdict(tensors)])

    def _reading(self, shape: Shape) -> str:
        fitting = shape_readings(shape)
        return self.reading if self.reading in fitting else next(iter(fitting), "")

    def _block(
        self, key: str, tensors: Mapping[str, Tensor], axes: Sequence[Axis], position: int
    ) -> Block:
        tensor, fill = tensors[key], samples.sample_fill(self.shape)
        reshaped, transposed = tensors["reshape"].layout, tensors["transpose"].layout
        compared = key != "source" and reshaped.shape == transposed.shape

        def look(index: Index) -> CellLook:
            differs = compared and reshaped.position(index) != transposed.position(index)
            at = tensor.layout.position(index)
            cell = element_look(tensor, index, fill(at), "flagged" if differs else "solid", at)
            return cell._replace(description=f"{cell.description}, differs") if differs else cell

        title = {
            "source": "X",
            "reshape": f"X.reshape{self.target}",
            "transpose": permute_code("X", self.permutation, "torch"),
        }[key]
        selected = next(tensor.layout.indices_at(position), None)
        grid = Grid(key, title, tensor.shape, axes, look, selected, paired=key == "reshape")
        reading = samples.roles_of(self.shape) if key == "source" else self._reading(tensor.shape)
        if self.values == "photo" and reading:
            return Photo.from_block(grid, tensor=tensor, reading=reading)
        return grid

    def _verdict(self, tensors: Mapping[str, Tensor]) -> Remark:
        size, permuted = prod(self.shape), tensors["transpose"].shape
        if permuted != self.target:
            return Remark(
                [f"The shapes differ, {self.target} and {permuted}: no cells to compare."]
            )
        if size > MAX_ELEMENTS:
            return Remark(
                ["Dots mark cells that differ. There are too many to count them."], "note"
            )
        if not (count := misplaced_count(self.shape, self.permutation)):
            return Remark([f"0 of {size:,} elements differ: here the two happen to agree."], "note")
        verdict = f"Same shape and no error, yet {count:,} of {size:,} elements differ."
        if self.values != "photo":
            verdict = f"{verdict} Dots mark them."
        return Remark([verdict], "warning")
