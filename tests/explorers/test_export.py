"""An editor's code as a program for plain Python, with stand-ins for the dropped files."""

import io
import subprocess
import sys

import numpy as np
import pytest

from tensor_explorer.live.session import Session

FILES = {
    "My data.npy": np.asfortranarray(np.ones((2, 3), ">f4")),
    "mask.npy": np.array([True, False]),
    "ids.npy": np.arange(4, dtype=np.int32),
}
DESCRIBE = "\nprint(x.shape, x.dtype, x.strides)"


@pytest.fixture
def session():
    session = Session()
    for filename, array in FILES.items():
        np.save(file := io.BytesIO(), array)
        session.do_file(filename, 0, {}, file.getvalue())
    return session


@pytest.mark.parametrize(
    "code",
    [
        "x = np.load('My data.npy')",
        "é = 'é'; x = numpy.load(\n  file='C:\\\\me\\\\mask.npy',  # mine\n  mmap_mode=None)[:1]",
        "import numpy as N\nx = N.load('data/ids.npy') * N.load('ids.npy')",
        "from numpy import load as read\nx = read('ids.npy')",
        "x = mask",
        "name = 'ids'\nx = np.load(f'data/{name}.npy')",
        "from pathlib import Path\nx = np.load(Path('data') / 'My data.npy')",
        "_, x = map(np.load, ['ids.npy', 'mask.npy'])",
        "y = np.load('ids.npy')\nnp.save('ids.npy', y[:2])\nx = np.load('ids.npy')",
        "np.save('own.npy', np.ones(5))\nx = np.load('own.npy')",
        ">>> x = np.load('ids.npy')\n>>> x = x[1:]",
    ],
)
def test_it_runs_elsewhere_as_it_does_here(session, code, tmp_path, monkeypatch):
    code += DESCRIBE.replace("\n", "\n>>> " if code[0] == ">" else "\n")
    program = session.do_export("numpy", code)["text"]
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=elsewhere)
    assert printed.strip() == session.do_run({"code": code})["text"]


def test_a_file_that_is_named_outright_leaves_no_load(session):
    assert session.do_export("numpy", "x = np.load('ids.npy')")["text"].splitlines() == [
        "import numpy as np",
        "# Zeros stand in for 'ids.npy' below. Load your own there.",
        "x = np.zeros((4,), 'int32')",
    ]


@pytest.mark.parametrize("code", ["", "x = np.ones(", "while True: pass", "import json\njson.load"])
def test_other_code_is_given_as_it_is_and_is_not_run(session, code):
    assert session.do_export("numpy", code)["text"] == code
