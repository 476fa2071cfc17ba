"""Small samples of the comparisons, replayed inside Pyodide. They need no PyTorch."""

from tests.fidelity import numpy_chains, numpy_integers, torch_answers
from tests.fidelity.engines import in_pyodide


def test_numpy_chains_agree_with_the_desktop():
    assert list(numpy_chains.disagreements(range(200))) == []


def test_large_integers_agree_with_the_desktop():
    names = ["np.polyval", "np.power", "np.linalg.vecdot", "np.ma.dot", "(lambda x: np.True_ * x)"]
    verdicts = [verdict for verdict, *_ in numpy_integers.compare(names)]
    assert (set(verdicts), len(verdicts) > 100) == ({"agree"}, True)


def test_recorded_torch_chains_agree():
    assert in_pyodide(torch_answers.replay, torch_answers.SAMPLE.read_text()) == []
