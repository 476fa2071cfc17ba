"""Axes and traps are followed through any operation, by the ATen operations beneath it."""

import pytest
import torch

import tensor_explorer
from tensor_explorer.analysis.lines import lines_of
from tensor_explorer.real.programs import run_file
from tensor_explorer.traces.properties import Normalises
from tests.analysis.probes import traps_of

START = "B, T, C = {sizes}\nx = torch.randn(B, T, C)\n"
SMALL, LARGE = (2, 6, 8), (3, 300, 320)
SCRIPTED = """\
from tests.real_torch.test_links import scripted
y = scripted(x)"""
OPERATIONS = [
    "y = F.softshrink(x)",
    "y = torch.fft.irfft(torch.fft.rfft(x), n=C)",
    "y = torch.fft.fft2(x).real.contiguous()",
    "y = torch.vmap(lambda row: row.softmax(-1) * 2)(x)",
    "y = torch.vmap(torch.vmap(lambda v: v / v.norm()))(x)",
    "y = torch.func.grad(lambda v: v.sin().sum())(x)",
    SCRIPTED,
    "y = torch.stft(x[..., 0], 1, 1, center=False, return_complex=True).abs().mT + x",
    "y = torch.special.i0e(x)",
    "y = torch.linalg.solve(torch.eye(T).expand(B, T, T), x).contiguous()",
    "y = F.local_response_norm(x, 2)",
    "y = F.gumbel_softmax(x)",
    "y = torch.ops.aten.hardswish.default(x)",
    "y = torch.distributions.Normal(x, 1.0).log_prob(x)",
    "y = x.quantile(0.5, -1, keepdim=True) + x",
    "y = F.grid_sample(x[:, None], torch.zeros(B, T, C, 2))[:, 0]",
    "y = torch.utils.checkpoint.checkpoint(torch.tanh, x, use_reentrant=False)",
]


@torch.jit.script
def scripted(x):
    return x * torch.sigmoid(1.702 * x)


@pytest.mark.parametrize("sizes", [SMALL, LARGE])
@pytest.mark.parametrize("code", OPERATIONS)
def test_names_and_traps_go_on_after(code, sizes):
    program = "import torch.utils.checkpoint\n" + START.format(sizes=sizes) + code
    program += "\nz = y.sum(-1)\nw = y.view(T, B, C)"
    trace, last = run_file(program), program.count("\n") + 1
    assert trace.error is None, trace.error
    shapes = {line.number: line.text for line in lines_of(trace).at()}
    assert shapes[last - 1] == f"(B={sizes[0]}, T={sizes[1]})"
    assert (last, "reshape-scramble") in [(line, trap.kind) for line, trap in traps_of(trace)]


def test_a_scripted_norm_has_the_facts_of_a_plain_one():
    layer = torch.jit.script(torch.nn.BatchNorm1d(3))
    x = torch.randn(4, 3)
    [step] = [each for each in steps_of(lambda: layer(x + 1)) if each.operation == "batch_norm"]
    assert step.fact(Normalises) == Normalises((0,), "unit variance")


def steps_of(work):
    with tensor_explorer.trace() as traced:
        work()
    return traced._trace.steps


def test_a_transform_reads_its_whole_lane_and_no_other():
    x = torch.randn(2, 4)
    [step] = steps_of(lambda: torch.fft.rfft(x))
    assert (step.operation, step.kind) == ("fft.rfft", "computed")
    assert [*step.links[0].sources((1, 2))] == [(1, column) for column in range(4)]


def test_an_assignment_says_which_cells_it_wrote():
    x, row = torch.zeros(3, 4), torch.ones(2)

    def assign():
        x[1, torch.tensor([3, 0])] = row

    step = steps_of(assign)[-1]
    assert step.links[0] is None
    assert [[*step.written.sources((n,))] for n in (0, 1)] == [[(1, 3)], [(1, 0)]]
    assert [*step.links[1].sources((1, 0))] == [(1,)]


def test_links_that_depend_on_values_are_not_reused():
    x = torch.arange(3.0)
    index = torch.tensor([0])
    steps = steps_of(lambda: [x[index.fill_(n)] for n in (2, 0, 1)])
    picks = [[*step.links[0].sources((0,))] for step in steps if step.operation == "index"]
    assert picks == [[(2,)], [(0,)], [(1,)]]


def test_the_users_own_code_runs_once():
    calls = []

    @torch.library.custom_op("tests::counted", mutates_args=())
    def counted(x: torch.Tensor) -> torch.Tensor:
        calls.append("operation")
        return x + 1

    def activation(x):
        calls.append("activation")
        return x.relu()

    layer = torch.nn.TransformerEncoderLayer(4, 2, 8, activation=activation)
    hooked = torch.nn.TransformerEncoderLayer(4, 2, 8)
    hooked.linear1.register_forward_hook(lambda *_: calls.append("hook"))
    with tensor_explorer.trace() as traced:
        x = torch.ones(3, 2, 4)
        x[0, 0, :1].apply_(lambda value: calls.append("apply") or value)
        hooked(layer(counted(x)))
    assert traced.traps == []
    assert calls == ["apply", "operation", "activation", "hook"]
