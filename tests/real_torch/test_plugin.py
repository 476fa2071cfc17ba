"""`pytest --tensor-traps`, run on the small project beside this file."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("project")


@pytest.fixture
def run(tmp_path):
    """Run pytest, which must find the plugin by the entry point that pyproject.toml declares."""
    settings = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    [(name, module)] = settings["project"]["entry-points"]["pytest11"].items()
    (record := tmp_path / "declared-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: declared\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[pytest11]\n{name} = {module}\n")
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.getenv("PYTHONPATH")])])

    def run(*words, folder=PROJECT):
        command = [sys.executable, "-B", "-m", "pytest", "-v", *words]
        environment = os.environ | {"PYTHONPATH": path}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_only_the_tests_that_commit_a_trap_fail(run):
    status, out = run("--tensor-traps")
    outcomes = re.findall(r"^checks/check_(\w+)\.py::(\S+) ([A-Z]{2,})", out, re.M)
    assert (status, len(outcomes)) == (1, 30), out
    for file, test, outcome in outcomes:
        wanted = "passed" if file == "idioms" else test.partition("test_")[2]
        assert wanted.startswith(outcome.lower()), f"{test}\n{out}"
    assert "net/model.py:19:28: reshape-scramble: Was T meant to move?" in out
    assert "net/model.py:25:32: future-leak: " in out
    assert "checks/check_traps.py:37:" in out
    assert re.search(r"saw PyTorch operations in 2\d of 30 tests", out)


def test_it_does_nothing_without_its_flag(run, tmp_path):
    test = "import sys\ndef test_it():\n    assert 'tensor_explorer.traces' not in sys.modules"
    (tmp_path / "test_plain.py").write_text(test)
    assert run(folder=tmp_path)[0] == 0
    status, out = run("--tensor-include", "net", folder=tmp_path)
    assert (status, out.strip()) == (4, "ERROR: --tensor-include needs --tensor-traps.")


def test_a_test_may_import_pytorch_itself(run, tmp_path):
    test = "def test_it():\n    import torch\n    torch.ones(3, 1) - torch.ones(3)  # (3,)\n"
    (tmp_path / "test_late.py").write_text(test)
    status, out = run("--tensor-traps", folder=tmp_path)
    assert (status, "test_late.py:3:5: " in out) == (1, True), out
