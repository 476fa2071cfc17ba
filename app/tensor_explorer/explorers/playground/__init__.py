"""The playground: the explorer that runs the user's code and shows each tensor operation in it."""

from .explorer import Playground

__all__ = ["Playground"]
