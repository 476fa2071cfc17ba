"""Collects steps while a snippet runs. NumPy's proxy and our torch both report here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from ..core import Tensor
from .links import Link
from .trace import Kind, Library, Note


class Traced(Protocol):
    """An array or tensor that a snippet holds."""

    def _traced(self) -> tuple[Tensor, Library]:
        """Its live core tensor. Whatever shares memory has the same `Storage` object."""


@contextmanager
def one_step() -> Iterator[None]:
    """Inside, `record` does nothing, so an operation can be built from others."""
    yield


def before_write(target: Traced) -> None:
    """Call before changing a storage, also inside `one_step`: earlier steps keep their values."""


def record(
    operation: str,
    kind: Kind,
    inputs: Sequence[Traced],
    output: Traced,
    links: Sequence[Link | None] = (),
    notes: Sequence[Note] = (),
    written: Link | None = None,
) -> None:
    """Report a finished operation. Does nothing when no snippet is running."""


def remark(note: Note) -> None:
    """Add a note about the run as a whole, once."""


def explained(error: Exception, *notes: Note) -> Exception:
    """Attach notes to an error that is about to be raised: `raise explained(error, note)`."""
    return error
