"""A simulated `matplotlib` for user code. It draws images, and accepts other calls undrawn."""

from .figures import matplotlib_module

__all__ = ["matplotlib_module"]
