"""The einsum explorer: which products are added up for each element of the result."""

from .explorer import Einsum

__all__ = ["Einsum"]
