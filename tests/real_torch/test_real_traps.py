"""Real PyTorch's steps have the simulation's properties, so they get the same traps."""

import pytest

from tensor_explorer.real.programs import run_file
from tests.analysis.probes import traps_of
from tests.analysis.test_score_traps import CASES, kinds_in, program


@pytest.mark.parametrize("title", CASES)
def test_the_traps_are_those_of_the_simulation(title):
    code = program(title, 1)
    trace = run_file(code)
    assert trace.error is None, trace.error
    found = {(line, trap.kind) for line, trap in traps_of(trace)}
    differing = {kind for _, kind in found ^ kinds_in(code)} - {"warning", "first-nan"}
    assert not differing
