"""The explorer of views and copies: which tensors share a storage, and so see a write."""

from .explorer import Views

__all__ = ["Views"]
