"""The `tensor-explorer` command and its subcommands."""

from .commands import main

__all__ = ["main"]
