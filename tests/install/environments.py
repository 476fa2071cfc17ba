"""Makes clean Python environments, and runs commands in them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conda import conda_environment

PROJECT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    """Run a command that must succeed, and return what it printed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python_3_11():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [*pyenv.glob("versions/3.11*/bin/python"), shutil.which("python3.11")]
    found = next(filter(None, candidates), None)
    assert found, "These tests need Python 3.11, the oldest that the project supports."
    return found


def make_venv(python, folder, *requirements, venv_options=()):
    """Install the requirements in `folder/venv`, and return the folder of its commands."""
    run(python, "-m", "venv", *venv_options, folder / "venv")
    run(folder / "venv/bin/pip", "install", "--no-compile", *requirements, cwd=folder)
    return folder / "venv/bin"


def make_pytorch_venv(python, pytorch, folder, *requirements):
    """`make_venv` with these versions from conda-forge. PyPI's PyTorch has gigabytes of CUDA."""
    base = conda_environment(f"python={python}", f"pytorch-cpu={pytorch}") / "bin/python"
    return make_venv(base, folder, *requirements, venv_options=["--system-site-packages"])


def build_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, PROJECT)
    [wheel] = folder.glob("*.whl")
    return wheel
