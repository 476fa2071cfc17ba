"""Writes notes for the user on calls that mean different things in NumPy and in PyTorch."""

from __future__ import annotations

import ast
import re

from ...errors.other_library import REPEAT, SPLIT, SQUEEZE, TRANSPOSE, VIEW
from ...traces.model import Kind, Note, Step

_FLATTEN = "NumPy's flatten always copies. PyTorch's gives a view whenever it can."
_FLIP = "NumPy flips with a negative stride, as a view. PyTorch has none, so its flip copies."
_STRIDED = "NumPy's as_strided counts strides in bytes, and PyTorch's in elements."
_EXPAND = "NumPy's broadcast_to gives a read-only view. PyTorch's expand gives a writeable one."
_DIAGONAL = "NumPy's diagonal is a read-only view. PyTorch's is a writeable one."
_EXTREME = "Along an axis, NumPy's max and min give values; PyTorch's give (values, indices)."
_SPREAD = "NumPy's std and var divide by n. PyTorch's divide by n − 1, unless told otherwise."
_PAD = "NumPy's pad lists (before, after) from the first axis. PyTorch's starts from the last."
_ONE_ELEMENT = "NumPy gives one element as a scalar, a copy. PyTorch gives a view of shape ()."
_NEGATIVE_STEP = "PyTorch refuses a negative step in a slice: use flip there, which copies."
_MIXED_INDEX = (
    "When a slice separates an integer from an index list, NumPy puts the list's axis first. "
    "PyTorch applies the integer first and leaves that axis in place."
)
_REVERSE_ALL = (
    ".T reverses every axis; PyTorch deprecates that for anything but a matrix. In both "
    "libraries .mT swaps only the last two."
)

_BY_OPERATION = {
    "flatten": _FLATTEN,
    "transpose": TRANSPOSE,
    "repeat": REPEAT,
    "flip": _FLIP,
    "split": SPLIT,
    "as_strided": _STRIDED,
    "broadcast_to": _EXPAND,
    "expand": _EXPAND,
    "diagonal": _DIAGONAL,
    "std": _SPREAD,
    "var": _SPREAD,
    "pad": _PAD,
}


def difference(step: Step) -> list[Note]:
    """Say how the other library would differ on this step."""
    text = _text_for(step)
    return [Note("libraries", text)] if text else []


def _text_for(step: Step) -> str | None:
    if "->" in step.source:
        return None  # einops means the same in both libraries.
    before, after = step.inputs[0].tensor, step.output.tensor
    match step.operation:
        case "T" if before.layout.ndim > 2:
            return _REVERSE_ALL
        case "max" | "min" if after.shape and len(step.inputs) == 1:
            return _EXTREME
        case "view" if step.output.library == "numpy":
            return VIEW
        case "squeeze" if before.shape == after.shape:
            return SQUEEZE
        case "index" if not after.shape:
            return _ONE_ELEMENT
        case "index" if min(after.layout.strides) < 0 <= min(before.layout.strides, default=0):
            return _NEGATIVE_STEP
        case "index" if step.kind is Kind.COPY and _separates_integer(step.source):
            return _MIXED_INDEX
    return _BY_OPERATION.get(step.operation)


def _separates_integer(source: str) -> bool:
    """Whether a slice separates a literal integer from an array, as in `[:, rows, :, 0]`."""
    try:  # The source may be only one call or subscript of a chain.
        node = ast.parse("x" + source if source[:1] in ".[" else source, mode="eval").body
    except SyntaxError:
        return False
    if not isinstance(node, ast.Subscript) or not isinstance(node.slice, ast.Tuple):
        return False
    kinds = "".join(map(_kind_of_item, node.slice.elts))
    return re.fullmatch(r"[:i]*:i*a+i*:+i[:i]*|[:i]*i:+i*a+[:i]*", kinds) is not None


def _kind_of_item(item: ast.expr) -> str:
    text = ast.unparse(item)
    if isinstance(item, ast.Slice) or text in ("...", "None"):
        return ":"
    return "i" if text.lstrip("-").isdigit() else "a"
