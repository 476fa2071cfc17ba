"""Tensor Explorer: see what tensor operations do to shapes, strides and storage.

docs/notebook.md describes these functions. Each imports what it needs only when it is called.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    from .notebook.dependence import ModelDependence
    from .notebook.tracing import Tracing

__all__ = ["dependence", "explorer", "show", "trace"]


def show(*tensors: Any, **named: Any) -> Any:
    """Draw NumPy arrays and PyTorch tensors as they lie in memory. A keyword gives one a title."""
    from .notebook.components import component_class
    from .notebook.storage_explorer import StorageExplorer, title_arguments

    return component_class(StorageExplorer).of(title_arguments(tensors, sys._getframe(1)) | named)


def trace(include: str | Iterable[str] = ()) -> Tracing:
    """Record what real PyTorch does in a `with` block. The result can be displayed or printed.

    The lines of the installed packages in `include` are followed as if they were your own.
    """
    from .notebook.tracing import Tracing

    return Tracing(include)


def dependence(model: Callable[..., Any], /, *inputs: Any, **keywords: Any) -> ModelDependence:
    """Call a PyTorch model or function once, and say which positions of its result see which.

    The result can be printed or displayed, and has `assert_independent` and `assert_causal`.
    """
    __tracebackhide__ = True
    from .notebook.dependence import ModelDependence

    return ModelDependence(model, inputs, keywords, sys._getframe(1))


def explorer(name: str, /, **settings: Any) -> Any:
    """Open one of the site's explorers as a Panel component. Its settings are its parameters."""
    from .notebook.components import open_component

    return open_component(name, settings)


def load_ipython_extension(shell: Any) -> None:
    """Register the `%%tensors` magic. IPython calls this for `%load_ext tensor_explorer`."""
    from .notebook.tracing import trace_cell

    shell.register_magic_function(partial(trace_cell, shell), "cell", "tensors")
