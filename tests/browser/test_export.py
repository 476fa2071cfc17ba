"""Export and Share give the code that is in the editor, whether or not it has been run."""

import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.test_files import npy, upload

EDITED = "print(np.ones((7, 5)).T.shape)"


def exported(learner):
    learner.press("Export")
    box = learner.page.get_by_label("Your code, with its imports")
    expect(box).not_to_have_value("")
    program = box.input_value()
    learner.page.keyboard.press("Escape")
    return program


def printed(program, folder):
    return subprocess.check_output([sys.executable, "-c", program], text=True, cwd=folder)


def test_the_playground_exports_its_editor_with_a_stand_in_for_a_file(learner, tmp_path):
    upload(learner.go("playground.html"), "scan.npy", npy(np.ones((3, 2), np.int16)))
    learner.run("np.zeros(1)")
    learner.write_code("x = np.load('scan.npy')\nprint(x.shape, x.dtype)")
    program = exported(learner)
    assert "np.load" not in program and printed(program, tmp_path) == "(3, 2) int16\n"
    expect(learner.page.locator("#export textarea")).to_have_count(1)
    learner.write_code("x = = 1")
    assert exported(learner) == "x = = 1"


@pytest.mark.parametrize(
    "step", ["broadcasting.html#in-place", "convolution.html#unfold", "debugging.html#mend-heads"]
)
def test_a_lessons_editor_is_exported_and_shared_before_it_has_run(learner, step, tmp_path):
    learner.go(f"lesson/{step}").write_code(EDITED, learner.step)
    assert printed(exported(learner), tmp_path) == "(5, 7)\n"
    learner.go(learner.shared_link("This code"))
    expect(learner.page.locator(".cm-content")).to_contain_text(EDITED)


@pytest.mark.sweep
def test_an_embed_exports_its_editor(visitor, tmp_path):
    learner = visitor().start("embed.html?explorer=playground#v=1&code=np.ones(2)")
    learner.write_code(EDITED)
    assert printed(exported(learner), tmp_path) == "(5, 7)\n"
