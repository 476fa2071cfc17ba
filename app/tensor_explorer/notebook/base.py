"""The base class of explorers in a notebook, used by both the static and the interactive view."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core import TensorError
from ..explorers.playground.colouring.trace_colours import colours_of
from ..explorers.shared.base import Explorer
from ..live.session import Session

_Result = TypeVar("_Result")


class NotebookExplorer(Explorer):
    """An explorer that can list code above its picture. No method may share a setting's name."""

    def listing(self) -> Sequence[tuple[int, str]]:
        """The code to show above the picture, as (line number, text). A heading has number 0."""
        return ()

    def report(self) -> str:
        """The text that the static view shows in place of the listing."""
        return "\n".join(text for _, text in self.listing())

    def renumber_lines(self, text: str) -> str:
        """Rewrite each "line N" in a text to the number that the user sees in the cell or file."""
        return text

    def session(self) -> Session:
        session = Session()
        session.show(self.title, self)
        return session


def retry_with_fresh_colours(draw: Callable[[], _Result]) -> _Result:
    """Call `draw`, and once more if it fails: cached colours may need values that are gone."""
    try:
        return draw()
    except TensorError:
        colours_of.cache_clear()
        return draw()
