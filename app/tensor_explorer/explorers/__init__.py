"""Looks up and opens the explorers by name. Each is an interactive example with its own settings.

An explorer describes what to show as plain data (a `Scene`), so none needs Panel or Bokeh.
"""

from collections.abc import Mapping
from importlib import import_module

from ..core import TensorError
from .shared.base import Explorer
from .shared.parsing import quote_text

EXPLORERS = {
    "image-batch": "ImageBatch",
    "slicing": "Slicing",
    "reshape-vs-transpose": "ReshapeVsTranspose",
    "shapes": "Shapes",
    "strides": "Strides",
    "views": "Views",
    "broadcasting": "Broadcasting",
    "matmul": "Matmul",
    "convolution": "Convolution",
    "einsum": "Einsum",
    "playground": "Playground",
}
"""Each explorer's class name. Its module has the explorer's name, and is imported on demand."""


def explorer_class(name: str) -> type[Explorer]:
    if name not in EXPLORERS:
        raise TensorError(f"There is no explorer {quote_text(name)}: use {', '.join(EXPLORERS)}.")
    module = import_module(f".{name.replace('-', '_')}", __name__)
    found: type[Explorer] = getattr(module, EXPLORERS[name])
    return found


def open_explorer(name: str, settings: Mapping[str, str]) -> Explorer:
    return explorer_class(name).from_settings(settings)
