"""Small samples of the two comparisons, replayed inside Pyodide. They need no PyTorch."""

from tests.fidelity import numpy_chains, torch_answers
from tests.fidelity.engines import in_pyodide


def test_numpy_chains_agree_with_the_desktop():
    assert list(numpy_chains.disagreements(range(200))) == []


def test_recorded_torch_chains_agree():
    assert in_pyodide(torch_answers.replay, torch_answers.SAMPLE.read_text()) == []
