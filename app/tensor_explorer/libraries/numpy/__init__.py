"""The `np` that a snippet sees: real NumPy, behind a proxy that records what each call did.

`as_core` and `from_core` convert between its arrays and `core.Tensor`, without copying memory.
"""

from . import methods
from .array import adopt, as_core, from_core, ndarray
from .calls import call
from .modules import CallableProxy, numpy_module

methods.install()

__all__ = ["CallableProxy", "adopt", "as_core", "call", "from_core", "ndarray", "numpy_module"]
