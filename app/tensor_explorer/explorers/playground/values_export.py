"""Writes the tensors in the playground's picture as a program, without the code that made them."""

import keyword
import re

import numpy as np

from ...core import Tensor, TensorError
from ..shared.base import Explorer, Library
from ..shared.programs import MODULES, can_fill, placeholder_code, program_text
from .drawing.side_by_side import SideBySide
from .explorer import Playground
from .operands import operands_of

MAX_LISTED = 1000
"""The most elements that are written out. Zeros stand in for a larger tensor."""


def values_program(explorer: Explorer, library: Library) -> str:
    """A program that gives each tensor on screen to a variable, by listing its values."""
    step = isinstance(explorer, Playground) and explorer.trace.step(explorer.operation)
    if not (step and isinstance(explorer, Playground)):
        raise TensorError("The picture shows no tensors.")
    listed = SideBySide(explorer.trace, explorer.tensors).found
    operands = operands_of(step) | {key: found.operand for key, found in listed.items()}
    tensors: dict[str, Tensor] = {}
    for block in (block for row in explorer.scene().blocks for block in row):
        if block.key in operands:
            name = block.title.replace(".grad", "_grad")
            is_free = name.isidentifier() and not keyword.iskeyword(name) and name not in tensors
            tensors[name if is_free else block.key] = operands[block.key].tensor
    values = [_literal(tensor, library, len(name) + 3) for name, tensor in tensors.items()]
    needs_names = any(re.search(r"\b(inf|nan)", value) for value in values)
    return program_text(
        library,
        *["from cmath import inf, infj, nan, nanj"] * needs_names,
        *(f"{name} = {value}" for name, value in zip(tensors, values, strict=True)),
    )


def _literal(tensor: Tensor, library: Library, column: int) -> str:
    """An expression for the tensor, laid out to start at that column."""
    module, shape = MODULES[library], tensor.shape
    if not can_fill(shape):
        return placeholder_code(shape, library)
    name = "float32" if tensor.dtype_name == "bfloat16" else tensor.dtype_name
    dtype = f"dtype=torch.{name}" if library == "torch" else f"dtype={name!r}"
    if not (tensor.has_values and 0 < tensor.layout.size <= MAX_LISTED):
        return f"{module}.zeros({shape}, {dtype})  # zeros stand in for its values"
    start = "torch.tensor(" if library == "torch" else "np.array("
    values = np.array2string(
        tensor.array(),
        separator=", ",
        prefix=" " * column + start,
        threshold=MAX_LISTED,
        floatmode="unique",
    )
    return f"{start}{values}, {dtype})"
