import sys

import numpy as np
import pytest

from tensor_explorer.running.runner import run, unwrap_tensors
from tensor_explorer.traces import snapshots
from tensor_explorer.traces.model import Kind, Span
from tests.fidelity.engines import explain
from tests.traces import probes


def values(operand):
    return operand.tensor.array().tolist()


def test_each_link_of_a_chain_is_a_step_with_its_own_text(engine):
    source = "é = 1; y = (np.arange(6)\n  .reshape(2, 3)  # rows.\n  .T[0].copy())\ny[1] = -é"
    steps = engine(explain, source)["steps"]
    assert [(step["source"], step["kind"]) for step in steps] == [
        ("np.arange(6)", "new"),
        (".reshape(2, 3)", "view"),
        (".T", "view"),
        ("[0]", "view"),
        (".copy()", "copy"),
        ("y[1] = -é", "write"),
    ]
    assert Span(**steps[0]["span"]) == Span(1, 12, 1, 24)
    assert Span(**steps[3]["span"]) == Span(3, 4, 3, 7)
    assert steps[4]["bytes_copied"] == 16


def test_operators_slices_and_functions_have_spans(engine):
    source = "def f(x):\n    return x[1:] * x[:1] + x[1:]\nx = torch.ones(3)\nx[1:] += f(x)"
    sources = [step["source"] for step in engine(explain, source)["steps"]]
    assert sources == [
        *("torch.ones(3)", "x[1:]", "x[1:]", "x[:1]", "x[1:] * x[:1]", "x[1:]"),
        *("x[1:] * x[:1] + x[1:]", "x[1:] += f(x)", "x[1:] += f(x)"),
    ]


def test_operands_carry_the_names_of_their_variables():
    trace = run("a = np.arange(4)\nleft, right = np.split(a, 2)\nm = a.mean()\nb = (left - m).T")
    assert [step.output.name for step in trace.steps] == ["a", "left", "right", "m", "", "b"]
    assert [operand.name for operand in trace.steps[4].inputs] == ["left", "m"]


def test_earlier_steps_keep_their_values_after_a_write():
    made, viewed, written = run("a = np.arange(3)\nb = a[::-1]\na[0] = 7").steps
    assert values(made.output) == values(written.inputs[0]) == [0, 1, 2]
    assert values(viewed.output) == [2, 1, 0]
    assert values(written.output) == [7, 1, 2]
    assert [(alias.name, values(alias)) for alias in written.aliases] == [("b", [2, 1, 7])]


def test_a_write_that_is_not_kept_changes_no_step():
    trace = run("a = np.zeros(300, int)\nfor i in range(300):\n    a[i] = 1")
    assert (len(trace.steps), trace.step_count) == (250, 301)
    assert sum(values(trace.step(200).output)) == 199
    assert sum(values(trace.result)) == 300


def test_old_values_are_dropped_past_the_memory_budget(monkeypatch):
    monkeypatch.setattr(snapshots, "_BUDGET_BYTES", 20_000)
    trace = run("a = np.zeros(1000)\nfor i in range(9):\n    a[i] = 1")
    assert [step.output.tensor.has_values for step in trace.steps] == [False] * 7 + [True] * 3
    assert "save memory" in trace.notes[0].text


def test_numpy_and_torch_share_one_storage(engine):
    source = "a = np.arange(3)\nt = torch.from_numpy(a)\nb = np.asarray(t)\nt[0] = 5\nt.numpy()"
    answer = engine(explain, source)
    assert (answer["values"], answer["shares_storage_with"]) == ([5, 1, 2], ["a", "b", "t"])


@pytest.mark.parametrize(
    "source",
    [
        "import numpy\nnumpy.ones(2)",
        "from numpy import *\nones(2)",
        "import numpy.lib.stride_tricks as st\nst.as_strided(np.ones(2))",
        "import torch.nn.functional as G\nG.pad(torch.ones(1), (0, 1), value=1)",
        "from torch.nn import functional\nfunctional.relu(torch.ones(2))",
        "import einops\neinops.repeat(np.ones(1), 'a -> (a 2)')",
        "rearrange([torch.ones(1), torch.ones(1)], 'a b -> (a b)')",
    ],
)
def test_libraries_work_however_they_are_imported(engine, source):
    assert engine(explain, source).get("values") == [1, 1]


def test_an_int32_tensor_stays_int32_in_numpy(engine):
    answer = engine(explain, "np.array(torch.from_numpy(np.int32([1, 2]))) + 1")
    assert (answer["dtype"], answer["strides"]) == ("int32", [4])


def test_our_torch_is_not_installed_as_torch():
    assert run("import torch").error is None
    assert "torch" not in sys.modules


def test_steps_before_an_error_remain():
    trace = run("def f(x):\n    return x.reshape(5)\nprint('hi')\nf(np.ones(4))")
    assert [step.kind for step in trace.steps] == [Kind.NEW, Kind.FAILED]
    assert (trace.error.type, trace.error.line, trace.stdout) == ("ValueError", 2, "hi\n")


def test_asserts_run(engine):
    assert engine(explain, "assert 1 == 2, 'no'")["error"]["type"] == "AssertionError"


def test_plain_gives_ordinary_values():
    trace = run("t = torch.ones(2, 1)\n{'shape': t.shape, 'both': [t, np.arange(2)]}")
    value = unwrap_tensors(trace.last_value)
    assert type(value["shape"]) is tuple
    assert [(type(x), x.shape) for x in value["both"]] == [(np.ndarray, (2, 1)), (np.ndarray, (2,))]
    assert list(trace.namespace) == ["t"]


@pytest.mark.parametrize(
    ("dtype", "order", "printed"),
    [(">i4", "F", ">i4 (4, 8) int32\n"), ("int32", "C", "int32 (12, 4) int32\n")],
)
def test_a_given_array_is_copied_with_its_layout(engine, dtype, order, printed):
    assert engine(probes.given_array, dtype, order) == [printed, [[0, 1, 2], [3, 4, 5]]]


def test_nothing_survives_into_the_next_run(engine):
    show = (
        "import math, random\n"
        "print(np.random.rand(), np.random.default_rng().random())\n"
        "print(torch.rand(1), random.random())\n"
        "print(np.ones(2) / 3, np.geterr(), math.pi, hasattr(np, 'mark'), hasattr(torch, 'mark'))\n"
    )
    meddle = (
        "np.set_printoptions(precision=2); np.seterr('ignore'); math.pi = np.mark = torch.mark = 3"
    )
    first = engine(explain, show + meddle)
    assert "error" not in first
    assert engine(explain, show)["stdout"] == first["stdout"]


def test_memory_stays_level(engine):
    source = (
        "def f(x): return x.T.reshape(-1)\nx = f(np.ones((99, 99)))\ntorch.from_numpy(x).view(7)"
    )
    assert engine(probes.growth_over_runs, source, 50) < 99 * 99 * 8
