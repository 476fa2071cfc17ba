"""Installs the project as a teacher would, in clean environments outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.hosts import serving
from tests.browser.learner import Learner

PROJECT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python_3_11():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [*pyenv.glob("versions/3.11*/bin/python"), shutil.which("python3.11")]
    found = next(filter(None, candidates), None)
    assert found, "These tests need Python 3.11, the oldest that the project supports."
    return found


def installed(python, requirement, folder):
    """The command in a new environment, and options that run it with nothing else on the PATH."""
    run(python, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", requirement, cwd=folder)
    environment = os.environ | {
        "PATH": str(folder / "venv/bin"),
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    return folder / "venv/bin/tensor-explorer", {"cwd": folder, "env": environment}


def step_an_element(browser, address):
    with browser.new_context() as context:
        learner = Learner(context.new_page(), address).start()
        expect(learner.selection).to_contain_text("X[0, 1, 2, 1] = 16")
        expect(learner.press("Next element").selection).to_contain_text("X[0, 1, 2, 2] = 17")
        assert learner.problems == []


def test_the_wheel_needs_neither_node_nor_downloads(browser, tmp_path):
    run(sys.executable, "-m", "tensor_explorer.site.packing.wheel", tmp_path / "dist")
    [wheel] = (tmp_path / "dist").glob("*.whl")
    command, options = installed(python_3_11(), wheel, tmp_path)
    options["env"] |= {"PIP_NO_INDEX": "1"}

    run(command, "build", "site", **options)
    with serving(tmp_path / "site") as address:
        step_an_element(browser, address)

    run(command, "new", "mine", **options)
    assert run(command, "check", "mine", **options).strip().endswith(": ok")
    run(command, "build", "mine.zip", "--lessons", "mine", "--scorm", **options)

    serve = [command, "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            announced = next(line for line in server.stdout if "http://" in line)
            step_an_element(browser, re.search(r"http://\S+", announced)[0])
        finally:
            server.terminate()
    assert not (tmp_path / "cache").exists(), "Something was downloaded or packed."


def test_a_git_url_packs_its_own_runtime(browser, tmp_path):
    command, options = installed(sys.executable, f"git+{PROJECT.as_uri()}", tmp_path)

    assert ": ok" in run(command, "check", **options)
    refused = subprocess.run([command, "build", "site"], capture_output=True, text=True, **options)
    assert refused.returncode == 1
    assert "install Node 20 or later" in refused.stderr

    options["env"]["PATH"] += os.pathsep + os.environ["PATH"]
    run(command, "build", "site", **options)
    with serving(tmp_path / "site") as address:
        step_an_element(browser, address)
