"""Watching works on the oldest PyTorch that docs/watching.md allows."""

import os

from tests.install.environments import PROJECT, make_pytorch_venv, run

# The others need libraries that ask for a later PyTorch, or compare with the simulation of one.
SUBJECTS = ["trace", "unchanged", "unchanged_around", "true_shapes", "links", "gradients"]
SUBJECTS += ["projects", "plugin"]


def test_pytorch_2_5_passes_the_tests_of_watching(tmp_path):
    tools = "coverage", "ipython", "jaxtyping", "pytest"
    commands = make_pytorch_venv("3.11", "2.5.1", tmp_path, *tools, "--editable", PROJECT)
    assert run(commands / "python", "-c", "import torch; print(torch.__version__)")[:5] == "2.5.1"
    files = [f"tests/real_torch/test_{subject}.py" for subject in SUBJECTS]
    options = ["--confcutdir=tests/real_torch", "-p", "no:cacheprovider"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    run(commands / "python", "-m", "pytest", *options, *files, cwd=PROJECT, env=environment)
