import pytest

from tests.fidelity.engines import in_pyodide, natively


@pytest.fixture(params=[natively, in_pyodide], ids=["native", "pyodide"])
def engine(request):
    """`engine(function, *args)` calls a function from `engines.py` or `probes.py`."""
    return request.param
