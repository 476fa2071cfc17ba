"""The project works with the lowest version of each dependency that pyproject.toml allows."""

import json
import os
import tomllib

from packaging.requirements import Requirement

from tests.install.environments import PROJECT, make_venv, python_3_11, run

PYPROJECT = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))
TEST_TOOLS = ["hypothesis", "ipython", "pillow", "playwright", "pytest"]
# Between them, these use every dependency.
TESTS = [
    "tests/course",
    "tests/site",
    "tests/real",
    "tests/explorers/test_parameters.py",
    "tests/explorers/test_playground_state.py",
    "tests/libraries/test_snippets.py",
    "tests/libraries/test_torch_modules.py",
    "tests/browser/test_serve.py",
]


def lowest(requirements):
    """Pin each requirement to its lower bound, which it must have."""
    for each in map(Requirement, requirements):
        [version] = [bound.version for bound in each.specifier if bound.operator in (">=", "==")]
        yield f"{each.name}=={version}"


def run_tests(commands, *arguments):
    # What runs in Pyodide has the browser's own versions, whatever is installed here.
    options = ["-m", "not sweep", "-k", "not pyodide", "-p", "no:cacheprovider"]
    environment = os.environ | {"SAMPLE_SEED": ""}
    run(commands / "pytest", *options, *arguments, cwd=PROJECT, env=environment)


def test_it_builds_checks_explains_and_passes_its_tests(tmp_path):
    required = [*PYPROJECT["build-system"]["requires"], *PYPROJECT["project"]["dependencies"]]
    commands = make_venv(python_3_11(), tmp_path, *lowest(required), *TEST_TOOLS, "editables")
    # An editable install shares the checkout's packed runtime.
    run(commands / "pip", "install", "--no-build-isolation", "--no-index", "--editable", PROJECT)
    program = commands / "tensor-explorer"

    run(program, "build", tmp_path / "site")
    assert run(program, "check", PROJECT / "lesson/views.md").strip().endswith(": ok")
    code = "rearrange(torch.arange(6).view(2, 3), 'h w -> (w h)')"
    report = json.loads(run(program, "explain", "--json", "-", input=code))
    assert report["values"] == [0, 3, 1, 4, 2, 5]
    run_tests(commands, f"--site={tmp_path / 'site'}", *TESTS)


def test_the_notebook_extra_passes_its_tests(tmp_path):
    pins = lowest(PYPROJECT["project"]["optional-dependencies"]["notebook"])
    commands = make_venv(python_3_11(), tmp_path, *pins, *TEST_TOOLS, "--editable", PROJECT)
    run_tests(commands, "tests/notebook")
