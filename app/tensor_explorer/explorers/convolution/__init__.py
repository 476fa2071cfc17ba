"""The convolution explorer: a kernel or a pooling window that slides over an input."""

from .explorer import Convolution

__all__ = ["Convolution"]
