"""Runs cells in real IPython and in Python's own console, and pastes them as they get copied."""

import code
import io
import json
import sys
from contextlib import redirect_stdout

import numpy as np
import pytest
from IPython.core.displayhook import DisplayHook
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tensor_explorer.running.confinement.allow_list import is_plain
from tensor_explorer.running.paste import Paste
from tensor_explorer.running.runner import run, unwrap_tensors

START = "a = np.arange(6).reshape(2, 3)"
END = "print('end')"
CELLS = {
    "later lines": ["b = a.T\na = b + 1\na.shape", "a"],
    "only the last value": ["a.shape\na.T"],
    "prints among values": ["print(a)\na.T", "print('size', a.size)", "print(a.dtype, a.shape)"],
    "a print that looks like code": ["n = 2\nprint('n =', n + 1)", "print(f'{a.shape=}')", "n"],
    "scalars": [
        "a.sum()",
        "a.dtype",
        "a.mean() > 9",
        "a.dtype.name",
        "a.size",
        "a / 7",
        "a * 1j",
        "-a",
    ],
    "three axes": ["np.zeros((2, 2, 2))", "print(np.ones((2, 1, 2)))", "np.zeros((99, 99))"],
    "blocks": ["for i in range(2):\n    a = a + i\n\n    a\nelse:\n    a = -a\na"],
    "function": ['def f(x):\n    """\n    >>> f(1)\n    """\n    return x.T', "f(a)"],
    "brackets": ["b = (a\n% 2)\nb"],
    "semicolon": ["a.T;", "a.shape;  # quiet", "b = a; b"],
    "underscores": ["a.T", "a.shape", "print(1)", "b = __ * _[0]", "b", "___"],
    "numbered results": ["a.T", "a + 1", "b = Out[2] + _3.T"],
    "own underscore": ["for _ in range(3): pass", "a", "b = _"],
    "display": ["display(a, a.shape)\nprint(1)", "for row in a:\n    display(row)"],
    "imported display": ["from IPython.display import display\ndisplay(a)"],
    "%time": ["%time a = a.T", "%time a + 1", "b = %time a * 2"],
    "%timeit": ["%timeit -q -n1 -r1 a = np.ones(2)", "a"],
    "%%time": ["%%time\na = a.T\na"],
    "%%timeit": ["%%timeit -q -n1 -r1\na = np.ones(2)", "a"],
    "%%capture": ["%%capture\na = a.T\nprint(a)\na", "a.shape"],
    "magics": ["%load_ext autoreload\n%autoreload 0\na = a.T", "if a.any():\n    %autoreload 0\na"],
}
CONSOLE = {
    "values": ["a", "a.T; a.shape", "a.T;", "None", "print(a)", "b = _ + 1"],
    "loop": ["for row in a:\n    row\n", "b = _"],
    "function": ["def f(x):\n    x.shape\n    return x.T\n", "f(a)"],
    "flags": ["print(a.flags)", "print(type(a))", "b = a.T"],
}


class Shown(DisplayHook):
    def write_output_prompt(self):
        print("\0", end="")

    def write_format_data(self, format_dict, md_dict=None):
        print(format_dict["text/plain"])


@pytest.fixture
def ipython(tmp_path, monkeypatch):
    """Runs cells, and gives what each printed, the value that each showed, and the variables."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(
        config=Config({"HistoryManager": {"enabled": False}}),
        ipython_dir=str(tmp_path),
        displayhook_class=Shown,
        user_ns={"np": np},
    )

    def run_cells(cells):
        outputs = []
        for cell in cells:
            with redirect_stdout(io.StringIO()) as printed:
                shell.run_cell(cell, store_history=True).raise_error()
            outputs.append(printed.getvalue().partition("\0")[::2])
        return outputs, shell.user_ns

    yield run_cells
    InteractiveShell.clear_instance()


def in_terminal(number, cell, printed, value, dots="   ...: "):
    result = value and f"Out[{number}]: " + ("\n" if value.count("\n") > 1 else "") + value
    return f"In [{number}]: " + cell.replace("\n", "\n" + dots) + f"\n{printed}{result}\n"


def as_notebook(cells):
    cells = [
        {"cell_type": "code", "execution_count": number, "source": cell.splitlines(keepends=True)}
        for number, cell in enumerate(cells, 1)
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


COPIES = {
    "terminal": in_terminal,
    "no dots": lambda *cell: in_terminal(*cell, dots=""),
    "aligned": lambda *cell: in_terminal(*cell, dots=" " * len(f"In [{cell[0]}]: ")),
    "crlf": lambda *cell: in_terminal(*cell).replace("\n", "\r\n"),
    "jupyter": lambda n, cell, out, value: (
        f"In [{n}]:\n{cell}\n{out}{value and f'Out[{n}]:'}\n{value}"
    ),
    "jupyterlab": lambda n, cell, out, value: (
        f"[{n}]:\n{cell}\n{out}{value and f'[{n}]:'}\n{value}"
    ),
    "colab": lambda n, cell, out, value: f"[{n}]\n0s\n{cell}\n{out}{value}",
    "percent": lambda n, cell, out, value: f"# %%\n{cell}\n\n",
    "fences": lambda n, cell, out, value: (
        f"Then I tried this:\n\n```python\n{cell}\n```\n\nIt gives\n```\n{out}{value}```\n"
    ),
}


def variables(namespace):
    return {name: np.asarray(unwrap_tensors(namespace.get(name))).tolist() for name in "abn"}


@pytest.mark.parametrize("cells", CELLS.values(), ids=CELLS)
def test_every_copy_of_a_session_shows_and_keeps_what_ipython_does(ipython, cells):
    cells = [START, *cells, END]
    outputs, namespace = ipython(cells)
    lines = "".join(printed + value for printed, value in outputs).splitlines(keepends=True)
    shown = "".join(line for line in lines if not line.startswith(("CPU times", "Wall time")))
    ran = [
        (n, cell, *output) for n, (cell, output) in enumerate(zip(cells, outputs, strict=True), 1)
    ]
    pastes = {name: "".join(copy(*cell) for cell in ran) for name, copy in COPIES.items()}
    for name, text in {**pastes, "ipynb": as_notebook(cells)}.items():
        trace = run(text)
        assert (name, trace.error, trace.stdout) == (name, None, shown)
        assert variables(trace.namespace) == variables(namespace), name
        exported = {"np": np}
        exec(Paste(text).code, exported)
        assert variables(exported) == variables(namespace), name


@pytest.mark.parametrize("statements", CONSOLE.values(), ids=CONSOLE)
def test_a_console_session_shows_and_keeps_what_python_does(statements, monkeypatch):
    monkeypatch.setattr("builtins._", None, raising=False)
    console = code.InteractiveConsole({"np": np})
    text = shown = ""
    for statement in [START, *statements, END]:
        with redirect_stdout(io.StringIO()) as printed:
            for line in statement.split("\n"):
                console.push(line)
        text += ">>> " + statement.replace("\n", "\n... ") + "\n" + printed.getvalue()
        shown += printed.getvalue()
    trace = run(text)
    assert (trace.error, trace.stdout) == (None, shown)
    assert variables(trace.namespace) == variables(console.locals)
    assert is_plain(text)


@pytest.mark.parametrize(
    "line",
    [
        *("!nvidia-smi", "!!ls", "x = !ls", "x, y = !ls -l", "%matplotlib inline", "x = %pwd"),
        *("np.reshape?", "np.reshape??", "?np.reshape", "??np.reshape", "np.*shape*?", "%time?"),
        *("x = 5 % 2", "x = 1 != 2", "x = 1  # why?", "x = '?'", "x = '''\n!ls\n%pwd\n'''"),
        *("x = (5\n%len('ab'))", "x = 5 \\\n%len('ab')", "x = (1\n!= 2)"),
    ],
)
def test_a_line_is_skipped_just_if_ipython_takes_it_for_its_own(ipython, line):
    is_ipythons = "get_ipython()" in InteractiveShell.instance().transform_cell(line)
    trace = run(f"%pwd\n{line}\nnp.ones(2)")
    assert trace.error is None
    assert [each.line for each in trace.skipped] == ([1, 2] if is_ipythons else [1])
