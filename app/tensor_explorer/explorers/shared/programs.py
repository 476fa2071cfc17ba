"""x"""

from collections.abc import Sequence

from ...core import Index, Shape
from .base import Library
from .parsing import key_text
from .sizes import _bulk

MAX_FILLED = 10**6
"""An exported program fills a tensor with values up to this size."""
IMPORTS = {"numpy": "import numpy as np", "torch": "import torch"}
MODULES = {"numpy": "np", "torch": "torch"}


def fillable(*shapes: Shape) -> bool:
    return all(_bulk(shape) <= MAX_FILLED for shape in shapes)


def program_text(library: Library, *lines: str) -> str:
    return "\n".join([IMPORTS[library], "", *lines, ""])


def stand_in_code(shape: Shape, library: Library) -> str:
    if library == "numpy":
        return f"np.broadcast_to(0, {shape})  # too large to fill"
    return f"torch.empty({shape}, device='meta')  # too large to fill"


def say_code(sentence: str) -> str:
    """A line of a program that says what the library cannot do."""
    return f"print({sentence!a})"


def permute_code(name: str, axes: Sequence[int], library: Library) -> str:
    method = "transpose" if library == "numpy" else "permute"
    return f"{name}.{method}({', '.join(map(str, axes)) or '()'})"


def print_code(name: str, shape: Shape, index: Index) -> str:
    """Print the selected element, or the tensor if it has none."""
    return f"print({name}[{key_text(index)}])" if all(shape) else f"print({name})"
