"""Builds the `Note`, the explanation that a user sees with an error."""

from collections.abc import Sequence

from ..traces.model import Clash, Note


def error_note(
    *sentences: str, figure: tuple[str, ...] = (), clashes: Sequence[Clash] = ()
) -> list[Note]:
    """Join the non-empty sentences into one note, in a list. `clashes` are the axes at fault."""
    return [Note("why", " ".join(filter(None, sentences)), figure, clashes=clashes)]
