"""Watching changes nothing around it: late imports, compilers, trace functions and warnings."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import coverage
import pytest
import torch
from torch import nn

import tensor_explorer
from tensor_explorer.real.programs import run_file

SCRIPT = """
import sys
assert "torch" not in sys.modules
from outcomes import outcome
from programs import PROGRAMS
for name in ["compiled", "export", "jit_trace", "jit_script", "fx", "workers", "warnings"]:
    print(name, outcome(PROGRAMS[name]))
"""


def test_a_script_that_imports_the_compilers_itself_prints_the_same(tmp_path):
    for name in ("outcomes.py", "programs.py"):
        (tmp_path / name).write_bytes(Path(__file__).with_name(name).read_bytes())
    (script := tmp_path / "main.py").write_text(SCRIPT)
    explain = ["-c", "from tensor_explorer.cli import main; main()", "explain", "--real", "--json"]
    plain, watched = (
        subprocess.run([sys.executable, *command, script], capture_output=True, text=True)
        for command in ([], explain)
    )
    report = json.loads(watched.stdout)
    assert "error" not in report and plain.returncode == 0, plain.stderr
    assert report["stdout"].splitlines() == plain.stdout.splitlines()
    assert "sin" in {step["operation"] for step in report["steps"] + report["later_steps"]}


def test_a_function_is_compiled_again_after_a_trace_in_which_it_ran_as_python():
    runs = []

    def backend(graph, _):
        return lambda *given: runs.append("compiled") or graph(*given)

    before = torch.compile(lambda x: x.sin(), backend=backend, fullgraph=True)
    before(x := torch.ones(2, 3))
    with tensor_explorer.trace() as t:
        inside = torch.compile(nn.Linear(3, 2), backend=backend, fullgraph=True)
        inside(before(x))
    assert [step.operation for step in t._trace.steps] == ["sin", "linear"] and len(runs) == 1
    inside(before(x))
    assert len(runs) == 3


def loop():
    with tensor_explorer.trace() as t:
        model = nn.Linear(3, 3)
        for turn in range(3):
            if turn:
                doubled(model(torch.ones(3)))
    return t


def doubled(x):
    return x * 2


@pytest.mark.parametrize("is_in_python", [False, True])
def test_coverage_gets_every_line_and_the_trace_is_the_same(is_in_python):
    def covered():
        measure = coverage.Coverage(None, timid=is_in_python, branch=True, include=[__file__])
        with measure.collect():
            t = loop()
        return t, sorted(measure.get_data().arcs(__file__))

    plain, (t, arcs) = loop(), covered()
    assert str(t) == str(plain) and t._trace.iterations == plain._trace.iterations
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tensor_explorer, "trace", torch.enable_grad)
        assert arcs == covered()[1]


def test_another_trace_function_gets_every_line():
    def lines():
        seen, earlier = [], sys.gettrace()

        def tracer(frame, event, _):
            seen.append((event, frame.f_lineno) if frame.f_code.co_filename == __file__ else None)
            return tracer if seen[-1] else None

        sys.settrace(tracer)
        try:
            loop()
            assert sys.gettrace() is tracer
        finally:
            sys.settrace(earlier)
        return [*filter(None, seen)]

    watched = lines()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tensor_explorer, "trace", torch.enable_grad)
        assert watched == lines()


def test_a_warning_comes_once_for_each_line_and_is_filtered_by_its_module():
    x = torch.ones(2)
    with warnings.catch_warnings(record=True, action="default") as heard, tensor_explorer.trace():
        for _ in range(2):
            torch.tensor(x)
            torch.tensor(x)
    assert [each.filename for each in heard] == [__file__] * 2
    with warnings.catch_warnings(action="error"):
        with pytest.raises(UserWarning, match="copy construct"), tensor_explorer.trace():
            torch.tensor(x)
        warnings.filterwarnings("ignore", module=__name__)
        with tensor_explorer.trace():
            assert torch.tensor(x).tolist() == [1, 1]


def test_a_default_device_that_is_set_in_a_trace_stays():
    with tensor_explorer.trace() as t:
        torch.set_default_device("meta")
    try:
        assert torch.ones(1).is_meta and not t._trace.steps
    finally:
        torch.set_default_device(None)
    assert not torch.overrides.has_torch_function([torch.ones(1)])


def test_an_older_pytorch_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.4.1"))
    finders, said = [*sys.meta_path], "needs PyTorch 2.5 or later to watch it, and this is 2.4.1"
    with pytest.raises(RuntimeError, match=said), tensor_explorer.trace():
        pass
    assert said in run_file("torch.ones(2)").error.message and sys.meta_path == finders
    monkeypatch.undo()
    assert loop()._trace.steps


def test_a_function_for_numba_keeps_its_bytecode():
    code = """
def njit(function):
    print(function.__code__.co_consts, function.__code__.co_names)

@njit
def double(x):
    return x * 2
"""
    assert run_file(code).stdout == "(None, 2) ()\n"
