"""The slower checks of a finished run, which follow once its picture is on show."""

from collections.abc import Iterator
from math import inf
from time import monotonic
from typing import Self

from ..analysis.dependence import find_dependences
from ..analysis.dependence.model import Dependence
from ..traces.model import Trace
from .fixing import try_fixes


class Checks:
    """Finds a run's dependences and their traps, and then tries its fixes, a short piece at a time.

    `source` is the code that made the trace. No fix is tried if that took more than `seconds`.
    `dependences` is empty until it `has_dependences`, and for good if the checks end before that.
    """

    def __init__(self, trace: Trace, source: str, seconds: float = 10) -> None:
        self.trace = trace
        self.dependences: list[Dependence] = []
        self.has_dependences = False
        self.is_done = not (trace.rerun or trace.is_real)
        self._pieces = self._work(source, seconds)

    @classmethod
    def with_dependences(cls, trace: Trace, dependences: list[Dependence]) -> Self:
        """Checks that are done, and have found these."""
        checks = cls(trace, "")
        checks.dependences, checks.has_dependences, checks.is_done = dependences, True, True
        return checks

    def _work(self, source: str, seconds: float) -> Iterator[None]:
        found: list[Dependence] = []
        yield from find_dependences(self.trace, found)
        self.dependences, self.has_dependences = found, True
        yield
        if self.trace.rerun:
            yield from try_fixes(self.trace, source, seconds, found)

    def advance(self) -> None:
        self.is_done = next(self._pieces, True) is True

    def finish(self) -> None:
        while not self.is_done:
            self.advance()

    def work(self, seconds: float = inf, with_fixes: bool = True) -> None:
        """Advance for about that long. A fault in a check ends the checks, and spares the run."""
        end = monotonic() + seconds
        try:
            while (
                not self.is_done and monotonic() < end and (with_fixes or not self.has_dependences)
            ):
                self.advance()
        except Exception:
            self.is_done = True
