"""`%%tensors` and `explain --real` on real NumPy, in a real IPython."""

import pickle

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from tensor_explorer.notebook.tracing import Tracing
from tensor_explorer.real.programs import run_file
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.running.checks import Checks
from tensor_explorer.running.runner import run


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    shell.display_formatter.active_types = ["text/plain", "text/html"]
    shell.run_cell("%load_ext tensor_explorer\nimport numpy as np", store_history=False)
    yield shell
    shell.restore_sys_module_state()
    shell.cleanup()
    InteractiveShell.clear_instance()


def traced(shell, cell):
    with capture_output() as captured:
        result = shell.run_cell(f"%%tensors\n{cell}")
    return result, captured.outputs[0].data


def test_a_cell_uses_and_sets_the_notebooks_variables_and_leaves_nothing_else(shell):
    shell.run_cell("given = np.arange(6); rows = 2")
    names, given = {*shell.user_ns}, shell.user_ns["given"]
    cell = "x = given.reshape(rows, -1)\nx[0] += 10\nkept = {'x': [x.T]}\nx.T.reshape(6)"
    result, shown = traced(shell, cell)
    assert result.result.tolist() == [10, 3, 11, 4, 12, 5] and given[0] == 10
    assert type(shell.user_ns["kept"]["x"][0]) is np.ndarray and shell.user_ns["x"].base is given
    assert {x for x in shell.user_ns.keys() - names if x[0] != "_"} == {"x", "kept"}
    assert "2  x = given.reshape(rows, -1)  (rows=2, 3)" in shown["text/plain"]
    assert "[copy]" in shown["text/plain"] and "<img" in shown["text/html"]


def test_functions_from_the_cell_are_plain_afterwards(shell):
    cell = "class A(dict):\n  def f(self, v): return super().get(0, v) * 2\nA().f(np.ones(2))"
    assert traced(shell, cell)[0].result.tolist() == [2, 2]
    code = shell.user_ns["A"].f.__code__
    assert "operate" not in code.co_names and pickle.dumps(code.co_consts)


def test_an_error_is_explained_and_then_raised(shell):
    result, shown = traced(shell, "a = np.ones((2, 3))\na + np.ones(2)")
    assert type(result.error_in_exec) is ValueError and vars(result.error_in_exec) == {}
    assert "ValueError on line 3" in shown["text/plain"] and "Why:" in shown["text/plain"]
    assert "a" in shell.user_ns


def test_a_trap_opens_with_its_fix(shell):
    cell = "B, T, h = 1, 4, 3\nx = np.zeros((B, T, h * 2))\nq = x.reshape(B, h, T, 2)"
    shown = []
    shell.display_formatter.ipython_display_formatter.for_type(Tracing, shown.append)
    shell.run_cell(f"%%tensors\n{cell}")
    [cautions] = shown[0]._explorer.apply_settings({"trap": "1"}).scene().controls[0]
    assert cautions.entries[0].place == "Line 4" and "(B, T, h, 2)" in cautions.fixes[0].new[0]


def test_code_and_names_stay_text(shell):
    html = traced(shell, "x = np.ones(2)  # <img src=x onerror=alert(1)>")[1]["text/html"]
    assert "<img src=x" not in html and "&lt;img src=x" in html


PYTHON = """
np.random.seed(3)
out = [np.random.rand(2).tolist(), np.random.default_rng(1).integers(9, size=2).tolist()]
a = np.arange(6.0)
a.resize(8)
np.add(a, 1, a)
a[[0, 0]] += 1
a[1:] **= 2
b = np.ma.masked_less(a, 3) + 1
c = np.array([None, "x"], object)[::-1]
d = np.zeros(2, [("p", int), ("q", "u1")])["p"]
s = [1, 2]; s += [3]; s[0] += 1; s[1:] = [7]
def annotated(v: list[int] = -1) -> int | None: return sorted(locals())
match a.shape:
    case (-1 | 8,): out.append("eight")
out += [a.tolist(), b.sum(), c.tolist(), d.strides, s, annotated(), annotated.__annotations__]
print(out, f"{a[0] * 2:.1f}", 1 < a[1] < 9, eval("s"), np.float32(2) * a[:1], -a.sum(), len(a))
"""


def test_watched_code_does_what_plain_python_does(capsys):
    exec(PYTHON, {"np": np})
    trace = run_file(PYTHON)
    assert (trace.error, trace.stdout) == (None, capsys.readouterr().out)
    assert "could not be recorded" not in str(trace.notes)


@pytest.mark.parametrize(
    "code",
    [
        "B, T = 2, 3\nx = np.arange(B * T).reshape(B, T)\ny = x / x.sum(1, keepdims=True)\ny.T @ y",
        "x = np.arange(24).reshape(2, 3, 4)\nrearrange(x, 'b t c -> b (c t)')",
        "x = np.ones((2, 3))\nn, d = x.shape\nx[:, 0] = 5\nx *= [1, 2, 3]\nnp.concatenate([x, x])",
        "x = np.arange(3)\nfor i in range(300):\n    x = x + 1\nx",
    ],
)
def test_the_json_is_that_of_the_sites_own_numpy(code):
    assert to_json(run_file(code))["steps"] == to_json(run(code))["steps"]


def test_real_steps_have_the_properties_of_simulated_ones():
    code = """import numpy as np
e = np.exp(np.random.randn(3, 4))
e /= e.sum(axis=0, keepdims=True)
y = np.where(e > 0.1, e, 0.0).astype("float32")[None].squeeze() @ e.T / e.max()"""
    real, simulated = (
        [[type(fact) for fact in step.properties] for step in trace.tape]
        for trace in (run_file(code), run(code))
    )
    assert real == simulated and all(real)


ATTENTION = """import numpy as np
B, T, C = 2, 5, 3
x = np.random.default_rng(0).normal(size=(B, T, C))
weights = np.exp(np.where(np.tri(T, k=AHEAD), x @ x.mT, -np.inf))
y = weights / weights.sum(-1, keepdims=True) @ x
"""


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (ATTENTION.replace("AHEAD", "0"), "B independent · T causal · C mixed"),
        (ATTENTION.replace("AHEAD", "1"), "B independent · T mixed · C mixed"),
        ("x = np.random.rand(4, 1); y = x * max(x.ravel().tolist())", "axis 0 not checked"),
        (
            "import pickle; x = np.random.rand(4, 1); y = x + pickle.loads(pickle.dumps(x[::-1]))",
            "axis 0 not checked",
        ),
    ],
)
def test_who_sees_whom(code, text):
    checks = Checks(run_file(code), code)
    checks.finish()
    assert checks.dependences[0].text == text
