"""Builds the note that explains an error."""

from collections.abc import Sequence

from ..traces.model import Clash, Note


def because(
    *sentences: str, figure: tuple[str, ...] = (), clashes: Sequence[Clash] = ()
) -> list[Note]:
    """One note from these sentences, without the empty ones, in a list."""
    return [Note("why", " ".join(filter(None, sentences)), figure, clashes=clashes)]
