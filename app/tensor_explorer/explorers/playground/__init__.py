"""The playground: the explorer that runs a snippet and shows its trace, step by step."""

from .explorer import Playground

__all__ = ["Playground"]
