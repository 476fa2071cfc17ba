"""Options and fixtures for all tests, and the choice of a sample."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from tensor_explorer.cli import main
from tests.fidelity.engines import in_pyodide, natively
from tests.sampling import sampled

EXAMPLES = int(os.environ.get("PROPERTY_EXAMPLES", 60))
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=EXAMPLES
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--site", type=Path, help="a site that has just been built, to test as it is")


@pytest.hookimpl(trylast=True)  # After -m and -k have chosen.
def pytest_collection_modifyitems(config, items):
    optional = [item for item in items if not item.get_closest_marker("in_every_sample")]
    left_out = set(optional) - set(sampled(optional))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def site(request, tmp_path_factory):
    """The built site's folder."""
    if given := request.config.getoption("site"):
        return given.resolve()
    folder = tmp_path_factory.mktemp("site")
    assert main(["build", str(folder)]) == 0
    return folder


@pytest.fixture(params=[natively, in_pyodide], ids=["native", "pyodide"])
def engine(request):
    """`engine(function, *args)` calls a function from `engines.py` or `probes.py`."""
    return request.param
