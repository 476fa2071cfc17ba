"""Installs the project as a teacher would, in clean environments outside the checkout."""

import os
import re
import subprocess
import sys

from playwright.sync_api import expect

from tests.browser.hosts import serving
from tests.browser.learner import Learner
from tests.install.environments import PROJECT, make_venv, python_3_11, run


def install(python, requirement, folder):
    """Install in a new environment. Return the command, and options that run it in isolation."""
    commands = make_venv(python, folder, requirement)
    environment = os.environ | {"PATH": str(commands), "XDG_CACHE_HOME": str(folder / "cache")}
    return commands / "tensor-explorer", {"cwd": folder, "env": environment}


def step_an_element(browser, address):
    with browser.new_context() as context:
        learner = Learner(context.new_page(), address).start()
        expect(learner.selection).to_contain_text("X[0, 1, 2, 1] = 16")
        expect(learner.press("Next element").selection).to_contain_text("X[0, 1, 2, 2] = 17")
        assert learner.problems == []


def test_the_wheel_needs_neither_node_nor_downloads(browser, tmp_path):
    run(sys.executable, "-m", "tensor_explorer.site.packing.wheel", tmp_path / "dist")
    [wheel] = (tmp_path / "dist").glob("*.whl")
    command, options = install(python_3_11(), wheel, tmp_path)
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
    command, options = install(sys.executable, f"git+{PROJECT.as_uri()}", tmp_path)

    run(command, "new", "mine", **options)
    assert ": ok" in run(command, "check", "mine", **options)
    refused = subprocess.run([command, "build", "site"], capture_output=True, text=True, **options)
    assert refused.returncode == 1
    assert "install Node 20 or later" in refused.stderr

    options["env"]["PATH"] += os.pathsep + os.environ["PATH"]
    run(command, "build", "site", **options)
    with serving(tmp_path / "site") as address:
        step_an_element(browser, address)
