"""Measures the time that naming the axes and checking for traps add to a run."""

import gc
import time
from contextlib import ExitStack
from statistics import median
from unittest.mock import patch

from tensor_explorer.analysis import passes, traps
from tensor_explorer.explorers.playground.explorer import Playground
from tensor_explorer.running import runner
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.form_factors import FORM_FACTORS
from tensor_explorer.site.rendering.pages import playground_examples
from tensor_explorer.traces.naming.claims import ClaimCollector
from tests.bench.simulation import MODELS

PROGRAMS = {
    "opening example": playground_examples()[0]["code"],
    **{name: path.read_text() for name, path in MODELS.items()},
}
ROUNDS = 15
_PARTS = [
    (passes, "add_comment_claims"),
    (passes, "follow_axes"),
    (traps, "find_traps"),
    *((ClaimCollector, name) for name in vars(ClaimCollector) if not name.startswith("_")),
]


def _timed(function, spent):
    def timed(*arguments):
        start = time.perf_counter()
        result = function(*arguments)
        result = [*result] if function.__name__ == "find_traps" else result
        spent.append(time.perf_counter() - start)
        return result

    return timed


def times(code):
    """Microseconds in naming and checking, in the rest of the engine, and in the first picture."""
    spent, rounds = [], []
    with ExitStack() as patches:
        for owner, name in _PARTS:
            patches.enter_context(patch.object(owner, name, _timed(getattr(owner, name), spent)))
        for _ in range(ROUNDS):
            spent.clear()
            gc.collect()  # Or the last round's garbage would be charged to whichever part meets it.
            start = time.perf_counter()
            trace = runner.run(code, seconds=60)
            ran = time.perf_counter()
            playground = Playground(trace=trace, code=code)
            assert compose(playground.scene(), FORM_FACTORS["medium"]).targets
            assert not playground.details()["failed"]
            rounds.append((sum(spent), ran - start - sum(spent), time.perf_counter() - ran))
    return [1e6 * median(side) for side in zip(*rounds, strict=True)]
