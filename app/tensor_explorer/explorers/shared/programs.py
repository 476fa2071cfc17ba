"""Pieces of the NumPy and PyTorch programs that explorers export."""

from collections.abc import Sequence

from ...core import Index, Shape
from .base import Library
from .parsing import key_text
from .sizes import nonzero_size

MAX_FILLED_ELEMENTS = 10**6
"""The most elements that an exported program allocates. A larger tensor gets a placeholder."""
IMPORTS = {"numpy": "import numpy as np", "torch": "import torch"}
MODULES = {"numpy": "np", "torch": "torch"}


def can_fill(*shapes: Shape) -> bool:
    return all(nonzero_size(shape) <= MAX_FILLED_ELEMENTS for shape in shapes)


def program_text(library: Library, *lines: str) -> str:
    """Join lines into a program, after the library's import."""
    return "\n".join([IMPORTS[library], "", *lines, ""])


def placeholder_code(shape: Shape, library: Library) -> str:
    """An expression for a tensor of this shape that takes no memory."""
    if library == "numpy":
        return f"np.broadcast_to(0, {shape})  # too large to fill"
    return f"torch.empty({shape}, device='meta')  # too large to fill"


def message_code(sentence: str) -> str:
    """A line that prints a sentence, for a state that the library cannot compute."""
    return f"print({sentence!a})"


def permute_code(name: str, axes: Sequence[int], library: Library) -> str:
    method = "transpose" if library == "numpy" else "permute"
    return f"{name}.{method}({', '.join(map(str, axes)) or '()'})"


def print_code(name: str, shape: Shape, index: Index) -> str:
    """A line that prints the selected element, or the whole tensor if it is empty."""
    return f"print({name}[{key_text(index)}])" if all(shape) else f"print({name})"
