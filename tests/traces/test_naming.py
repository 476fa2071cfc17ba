"""What the code calls its axes, as the claims on its steps."""

import pytest

from tensor_explorer.running.runner import run

SIZES = """
import torch, numpy as np
from torch import nn
from collections import namedtuple
from types import SimpleNamespace
B, T, C, nh, hs = 2, 3, 20, 4, 5
x, a = torch.zeros(2, 3, 20), np.zeros((2, 3, 20))
"""


def traced(code):
    trace = run(SIZES + code)
    assert trace.error is None
    return trace


def said(step, input=None, source=None):
    """Such as "B T nh·hs", with a dash for an axis that has no claim."""
    operand = step.output if input is None else step.inputs[input]
    names = ["-"] * len(operand.tensor.shape)
    for claim in step.claims:
        if claim.input == input and source in (None, claim.source):
            names[claim.axis] = "·".join(part.name or str(part.size) for part in claim.parts)
    return " ".join(names)


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("torch.randn(B, T, C)", "B T C"),
        ("np.zeros((T, 7), float)", "T -"),
        ("np.random.default_rng(0).normal(0, 1, size=(B, C))", "B C"),
        ("torch.randint(T, (T, B))", "T B"),
        ("np.random.randint(T, size=3)", "-"),
        ("torch.arange(T)", "T"),
        ("torch.arange(0, T, dtype=torch.long)", "T"),
        ("torch.arange(T, 6)", "-"),
        ("np.eye(T)", "T T"),
        ("np.linspace(0, 1, C)", "C"),
        ("np.linspace(0, C, 20)", "-"),
        ("np.full(3, T)", "-"),
        ("x.new_zeros(B, hs)", "B hs"),
        ("x.view(B, T, nh, -1)", "B T nh -"),
        ("x.view(B, T, nh, C // nh)", "B T nh -"),
        ("x.view(B * T, nh * hs)", "B·T nh·hs"),
        ("torch.ones(3 * C, T + 1)", "3·C -"),
        ("x.view(*x.shape[:-1], nh, hs)", "- - nh hs"),
        ("x.view(x.size(0), x.shape[1], C)", "- - C"),
        ("a.reshape(len(a) * T, C)", "2·T C"),
        ("a.reshape(a.size)", "-"),
        ("np.reshape(a, a.shape[:2] + (nh, hs))", "- - nh hs"),
        ("shape = x.size()[:-1] + (nh, hs)\nx.view(*shape)", "- - nh hs"),
        ("shape = (B, T)\nshape = shape[::-1]\ntorch.ones(shape)", "- -"),
        ("x.unflatten(-1, (nh, hs))", "- - nh hs"),
        ("torch.unflatten(x, 1, sizes=(1, T))", "- - T -"),
        ("x[:1].expand(hs, -1, -1)", "hs - -"),
        ("x[:1].repeat(hs, B, 1)", "hs - -"),
        ("cfg = {'d': 7}\ntorch.ones(cfg['d'])", "d"),
        ("cfg = {'<b>': 7}\ntorch.ones(cfg['<b>'])", "-"),
        ("cfg = SimpleNamespace(d=7)\ntorch.ones(cfg.d)", "d"),
        ("cfg = namedtuple('Config', 'd')(7)\ntorch.ones(cfg.d)", "d"),
        ("class Config: d = 7\ntorch.ones(Config.d, Config().d)", "d d"),
        ("torch.ones(3).pow(T)", "-"),
        ("torch.ones(3).view(torch.int32)", "-"),
        ("one = 1\nnp.array([one])", "-"),
    ],
)
def test_sizes(code, names):
    assert said(traced(code).steps[-1], source="size") == names


def test_looking_for_a_size_runs_none_of_the_code():
    trace = traced("""
asked = []
class Config:
    @property
    def heads(self):
        asked.append("heads")
        return 4
    def __getattr__(self, name):
        asked.append(name)
        return 5
    def __getitem__(self, key):
        asked.append(key)
        return 3
cfg = Config()
x.view(B, cfg["time"], cfg.heads, cfg.width)
""")
    assert trace.namespace["asked"] == ["time", "heads", "width"]
    assert said(trace.steps[-1]) == "B time heads width"


@pytest.mark.parametrize("is_confined", [False, True])
@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("b, t, c = x.shape", "b t c"),
        ("b, _, c = x.size()", "b - c"),
        ("n = x.size(0)", "n - -"),
        ("n = x.size(dim=-1)", "- - n"),
        ("n: int = len(x)", "n - -"),
        ("h, w = x.shape[-2:]", "- h w"),
        ("b, *_ = x.shape", "b - -"),
        ("*rest, d = x.shape", "- - d"),
        ("b, t, c, *rest = x.shape", "b t c"),
        ("b, d = x.shape[0], x.size()[2]", "b - d"),
        ("shape = x.shape", "- - -"),
        ("n = len(x.shape)", "- - -"),
        ("n = x.shape[0] // 2", "- - -"),
    ],
)
def test_unpacking(code, names, is_confined):
    trace = run(f"x = torch.zeros(2, 3, 4)\n{code}\n-x", is_confined=is_confined)
    made, used = trace.steps
    assert (said(made), said(used, 0)) == (names, names)


def test_the_last_steps_of_a_long_loop_have_names():
    last = traced("for _ in range(300):\n  y = -x\n  b, t, c = y.shape\n  y.view(b * t, c)").steps[
        -1
    ]
    assert last.lacks_variables
    assert (said(last, 0), said(last)) == ("b t c", "b·t c")
