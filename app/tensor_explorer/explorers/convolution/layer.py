"""Computes the values of one convolution or pooling, and writes a program that does the same."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import Index, Shape
from ..shared.base import Library
from ..shared.camera import camera_frames
from ..shared.programs import MODULES
from .sliding import ConvAxis

WEIGHTS = {
    "ones": "Ones",
    "counting": "1, 2, 3, …",
    "vertical": "Vertical edges",
    "horizontal": "Horizontal edges",
}


@dataclass(frozen=True)
class ConvLayer:
    """A 2D convolution or pooling over a sample input. `mode` is "convolution", "max" or "average".

    The input is (C, H, W), the weight (O, C, k, k) and the output (O, H, W), even where the picture
    leaves channels out. Pooling has no weight, and keeps the channels.
    """

    mode: str
    channels: int
    filters: int
    rows: ConvAxis
    columns: ConvAxis
    weights: str
    is_photo: bool

    @property
    def is_pooling(self) -> bool:
        return self.mode != "convolution"

    @property
    def weight_shape(self) -> Shape:
        return (self.filters, self.channels, self.rows.kernel, self.columns.kernel)

    @property
    def output_shape(self) -> Shape:
        depth = self.channels if self.is_pooling else self.filters
        return (depth, self.rows.windows, self.columns.windows)

    @property
    def error(self) -> str:
        """Why PyTorch would refuse this layer, or ""."""
        rows = self.rows
        if self.is_pooling and rows.padding > rows.kernel // 2:
            return f"Pooling may pad by at most half its window, which is {rows.kernel // 2} here."
        if not all(self.output_shape):
            return (
                f"The window spans {rows.span} × {rows.span}, so it does not fit into the "
                f"{rows.padded} × {self.columns.padded} of the input with its padding."
            )
        return ""

    @cached_property
    def padded(self) -> NDArray[np.float64]:
        shape, padding = (self.channels, self.rows.size, self.columns.size), self.rows.padding
        values: NDArray[Any] = np.arange(prod(shape)).reshape(shape)
        if self.is_photo:
            values = camera_frames(1, *shape[1:]).sum(-1) // 3
        blank = -np.inf if self.mode == "max" else 0.0
        padded = np.full((self.channels, self.rows.padded, self.columns.padded), blank)
        padded[:, padding : padding + shape[1], padding : padding + shape[2]] = values
        return padded

    @cached_property
    def weight(self) -> NDArray[np.int64]:
        shape, side = self.weight_shape, self.rows.kernel
        if self.weights == "counting":
            return np.arange(1, prod(shape) + 1, dtype=np.int64).reshape(shape)
        edge = np.sign(2 * np.arange(side, dtype=np.int64) - side + 1)
        plane = {"vertical": edge, "horizontal": edge[:, None]}.get(self.weights, np.int64(1))
        return np.broadcast_to(plane, shape)

    def window(self, index: Index) -> NDArray[np.float64]:
        """The input values that one element of the output reads, as (C, k, k)."""
        depth, row, column = index
        channels = slice(depth, depth + 1) if self.is_pooling else slice(None)
        return self.padded[channels, self.rows.places(row), self.columns.places(column)]

    @cached_property
    def plane(self) -> Callable[[int], NDArray[np.float64]]:
        """A cached function from a channel to that plane of the output, computed on demand."""
        return cache(self._plane)

    def _plane(self, depth: int) -> NDArray[np.float64]:
        """Compute one output channel, from a shifted copy of the input for each kernel entry."""
        rows, columns = self.rows, self.columns
        total = np.full(self.output_shape[1:], -np.inf if self.mode == "max" else 0.0)
        for down, across in product(range(rows.kernel), repeat=2):
            corner = self.padded[:, rows.place(0, down) :, columns.place(0, across) :]
            seen = corner[:, :: rows.stride, :: rows.stride][:, : rows.windows, : columns.windows]
            if self.mode == "max":
                total = np.maximum(total, seen[depth])
            elif self.is_pooling:
                total += seen[depth]
            else:
                total += (seen * self.weight[depth, :, down, across, None, None]).sum(0)
        return total / rows.kernel**2 if self.mode == "average" else total

    def code(self, library: Library) -> list[str]:
        """The lines of a program that makes X, W unless it pools, and Y."""
        module, shape = MODULES[library], (self.channels, self.rows.size, self.columns.size)
        own = "  # put your own picture here" if self.is_photo else ""
        lines = [
            f"X = {module}.arange({prod(shape)}, dtype={module}.float64).reshape({shape}){own}"
        ]
        if not self.is_pooling:
            lines.append(f"W = {self._weight_code(module)}")
        return lines + (self._numpy_code() if library == "numpy" else [self._torch_code()])

    def _weight_code(self, module: str) -> str:
        shape, dtype = self.weight_shape, f"dtype={module}.float64"
        if self.weights == "counting":
            return f"{module}.arange(1, {prod(shape) + 1}, {dtype}).reshape({shape})"
        ones = f"{module}.ones({shape}, {dtype})"
        if self.weights == "ones":
            return ones
        line = self.weight[0, 0, :1] if self.weights == "vertical" else self.weight[0, 0, :, :1]
        return f"{ones} * {module}.asarray({line.tolist()})"

    def _torch_code(self) -> str:
        _, kernel, stride, padding, dilation = self.rows
        call = {
            "convolution": "conv2d(X, W",
            "max": f"max_pool2d(X, {kernel}",
            "average": f"avg_pool2d(X, {kernel}",
        }[self.mode]
        spread = "" if self.mode == "average" else f", dilation={dilation}"
        return f"Y = torch.nn.functional.{call}, stride={stride}, padding={padding}{spread})"

    def _numpy_code(self) -> list[str]:
        _, _, stride, padding, dilation = self.rows
        blank, span = "-np.inf" if self.mode == "max" else "0", self.rows.span
        result = {
            "convolution": "np.einsum('chwij,ocij->ohw', windows, W)",
            "max": "windows.max((3, 4))",
            "average": "windows.mean((3, 4))",
        }[self.mode]
        return [
            f"padded = np.pad(X, [(0, 0), *[({padding}, {padding})] * 2], constant_values={blank})",
            f"windows = np.lib.stride_tricks.sliding_window_view(padded, ({span}, {span}), (1, 2))",
            f"windows = windows[:, ::{stride}, ::{stride}, ::{dilation}, ::{dilation}]",
            f"Y = {result}",
        ]


@lru_cache(maxsize=2)
def cached_layer(layer: ConvLayer) -> ConvLayer:
    """Return an equal layer from the cache, so that a click does not compute its arrays again."""
    return layer
