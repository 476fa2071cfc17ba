"""Grids say who sees whom, leaks are traps on their lines, and what is not known is said to be."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_explorer.analysis.dependence import follow_cell, seen_by
from tensor_explorer.running.checks import Checks
from tensor_explorer.running.runner import run
from tests.analysis.probes import checks_of, dependence_lines, fixed, trap_kinds
from tests.reported.score import cases_in

CASES = {case.id: case for case in cases_in(Path(__file__).with_name("leaks.toml"))}
MODELS = Path(__file__).parents[1] / "bench" / "models"
NN = "from torch import nn\n"
DECODER = f"""{NN}B, T, C = 3, 6, 8
layer = nn.TransformerEncoderLayer(C, 2, 16, batch_first=True)
model = nn.TransformerEncoder(layer, 2)
y = model(torch.randn(B, T, C), nn.Transformer.generate_square_subsequent_mask(T))
"""
CONVOLUTIONS = f"""{NN}B, C, H, W = 2, 3, SIZE, SIZE + 2
net = nn.Sequential(*[m for n in (C, 4, 4) for m in (nn.Conv2d(n, 4, 3, padding=1), nn.ReLU())])
y = net(torch.randn(B, C, H, W))
"""


def only_dependence(code):
    trace, checks = checks_of(code)
    assert trace.error is None, trace.error
    [dependence] = checks.dependences
    return dependence


def leak_lines(code):
    trace, checks = checks_of(code)
    assert trace.error is None, trace.error
    traps = (grid.trap for each in checks.dependences for grid in each.grids)
    return {step.span_of(trap).line for step, trap in filter(None, traps)}


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case.id, marks=pytest.mark.sweep if number % 3 else ())
        for number, case in enumerate(CASES.values())
    ],
)
def test_a_leak_is_flagged_on_its_line_and_right_code_is_not(case):
    assert leak_lines(case.right) == set()
    if case.wrong:
        assert set() < leak_lines(case.wrong) <= {*case.lines}


@pytest.mark.parametrize(
    "name",
    [
        "samples-lstm-without-batch-first",
        "samples-encoder-without-batch-first",
        "samples-unit-norm-over-the-batch",
        "future-mask-upside-down",
        "future-mask-in-numpy",
        "future-true-means-keep",
    ],
)
def test_a_leaks_fix_gives_the_right_code(name):
    assert {*fixed(CASES[name].wrong)} == {CASES[name].right}


def test_the_line_of_a_decoder(engine):
    assert engine(dependence_lines, DECODER) == ["model: B independent · T causal · C mixed"]


def test_a_decoders_grids_are_a_diagonal_a_triangle_and_full():
    batch, time, features = only_dependence(DECODER).grids
    assert (batch.sees == np.eye(3)).all() and (time.sees == np.tri(6)).all()
    assert features.sees.all() and not any(x.leaks.any() for x in (batch, time, features))


@pytest.mark.parametrize("size", [12, 2000], ids=["replayed", "by links"])
def test_a_receptive_field(size):
    dependence = only_dependence(CONVOLUTIONS.replace("SIZE", str(size)))
    assert re.fullmatch(
        r"B independent · C (mixed|not checked) · H local \(7\) · W local \(7\)", dependence.text
    )
    seen = seen_by(dependence, (1, 0, 1, 6))
    assert [[*each] for each in seen] == [[1], [0, 1, 2], [*range(5)], [*range(3, 10)]]


@pytest.mark.parametrize("size", [21, 301])
def test_a_strided_windows_width(size):
    code = f"B, C, L = 2, 3, {size}\ny = F.avg_pool1d(torch.randn(B, C, L), 5, 3)"
    assert only_dependence(code).text == "B independent · C independent · L local (5)"


def test_a_relu_or_a_pooling_hides_no_part_of_a_receptive_field():
    dependence = only_dependence(f"""{NN}conv = lambda: nn.Conv2d(1, 1, 3, padding=1)
net = nn.Sequential(conv(), nn.ReLU(), nn.MaxPool2d(2), conv(), nn.ReLU())
y = net(torch.randn(1, 1, 16, 16))""")
    assert seen_by(dependence, (0, 0, 4, 4))[2:] == [range(5, 13)] * 2
    assert dependence.text == "height local (8) · width local (8)"


def test_one_sample_of_one_channel_has_its_grid():
    code = f"{NN}net = nn.Sequential(nn.Conv1d(1, 1, 3, padding=1), nn.Tanh())\n"
    code += "B, C, T = 1, 1, 9\ny = net(torch.randn(B, C, T))"
    assert only_dependence(code).text == "T local (3)"


def test_a_fading_recurrence_is_not_local():
    rnn = "nn.LSTM(4, 8, batch_first=True, bidirectional=True)"
    assert "time mixed" in only_dependence(f"{NN}y = {rnn}(torch.randn(2, 100, 4))[0]").text


def test_an_element_sees_only_its_own_samples_real_positions():
    dependence = only_dependence(f"""{NN}pad = torch.arange(5) >= torch.tensor([[5], [2]])
x = torch.randn(2, 5, 4)
y = nn.MultiheadAttention(4, 2, batch_first=True)(x, x, x, pad)[0]""")
    assert [seen_by(dependence, (sample, 0, 0))[1] for sample in (0, 1)] == [[*range(5)], [0, 1]]


STEPS = [
    "np.cumsum(x, 0)",
    "np.roll(x, 1, 1)",
    "x[::-1] + 1",
    "x + np.pad(x, ((0, 0), (1, 0)))[:, :-1]",
    "np.tanh(x)",
    "x - x.mean(1, keepdims=True)",
    "np.tri(len(x)) @ x",
]


@settings(max_examples=25)
@given(st.integers(3, 6), st.integers(3, 6), st.lists(st.sampled_from(STEPS), max_size=3))
def test_a_grid_is_what_running_the_code_on_a_changed_input_gives(rows, columns, steps):
    steps = ["x * 2", *steps, "x + 1"]
    code = f"x = np.random.randn({rows}, {columns})\n" + "".join(f"x = {x}\n" for x in steps)

    def result(x):
        for step in steps:
            x = eval(step, {"np": np, "x": x})
        return x

    x = np.random.default_rng(1).normal(size=(rows, columns))
    dependence = only_dependence(code)
    assert dependence.grids
    for grid in dependence.grids:
        for place, column in enumerate(grid.columns):
            changed = x.copy()
            lane = np.moveaxis(changed, grid.input_axis, 0)[column]
            lane += np.random.default_rng(2).uniform(1, 2, lane.shape)
            moved = np.abs(result(changed) - result(x)) > 1e-9
            assert (grid.rows.with_any(moved) == grid.sees[:, place]).all()


@pytest.mark.parametrize(
    "softmax",
    [
        "s.softmax(-1)",
        "F.softmax(s.double(), dim=2).float()",
        "s.exp() / s.exp().sum(-1, keepdim=True)",
    ],
)
@pytest.mark.parametrize("sizes", [(2, 5, 7), (4, 4, 4), (1, 9, 3)])
def test_the_verdict_stays_when_code_is_respelled_or_resized(softmax, sizes):
    code = f"""B, T, C = {sizes}
x = torch.randn(B, T, C)
keep = torch.ones(T, T).tril(OFFSET)
s = torch.einsum("bic,bjc->bij", x, x / 9).masked_fill(keep == 0, -1e9)
y = ({softmax}) @ x"""
    assert leak_lines(code.replace("OFFSET", "1")) == {3}
    assert leak_lines(code.replace("OFFSET", "0")) == set()


def test_a_marked_cell_leads_to_its_cause():
    dependence = only_dependence(CASES["future-group-norm-over-time"].wrong)
    grid = dependence.grids[-1]
    assert (grid.leaks == np.triu(np.ones((9, 9)), 1)).all()
    trail = follow_cell(dependence, grid, 2, 5)
    assert trail.cause.operation == "group_norm" and trail.cause is grid.trap[0]
    assert [(step.operation, index[2]) for step, index in trail.hops] == [
        ("pad", 7),
        ("conv1d", 5),
        ("group_norm", 2),
    ]


def test_batch_norm_mixes_samples_only_in_training():
    code = f"{NN}B = 5\nnet = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout())\n"
    assert "B mixed" in only_dependence(code + "net(torch.randn(B, 3))").text
    assert "B independent" in only_dependence(code + "net.eval()(torch.randn(B, 3))").text


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("y = x / x.abs().max().item()", "takes values out"),
        ("y = x * len(x[x > 0]) + x[x > 0].sum()", "depends on values"),
        ("y = x.numpy() / (x.numpy().std() + 1e-5)", "takes values out"),
        ("y = x * 0", "no change"),
    ],
)
def test_what_a_replay_cannot_follow_is_not_called_independent(line, reason):
    code = f"""{NN}class Net(nn.Module):
    def forward(self, x):
        x = x + 1
        {line}
        return y
Net()(torch.randn(6, 9))"""
    grid = only_dependence(code).grids[0]
    assert grid.pattern == "not checked" and reason in grid.reason


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("x = torch.randn(6, 512); y = (x @ x.mT).softmax(-1) @ x", "mixed"),
        ("x = np.random.rand(30, 20); y = x / x.max()", "mixed"),
        ("x = torch.randn(40, 4); y = x - x.max()", "mixed"),
        ("x = np.random.rand(50, 4); y = (x - x.min(0)) / np.ptp(x, axis=0)", "mixed"),
        ("x = torch.randn(40, 3); y = x.clone(); y[7] += x[33]; z = y * 2", "mixed"),
        ("x = torch.randn(256, 16).half() + 5; y = x + 1e-3 * x.mean(0)", "not checked"),
        ("x = np.random.rand(5); y = x / sum(x)", "not checked"),
        ("x = torch.randn(4, 3); y = x + torch.tensor(x.numpy().mean(0))", "not checked"),
        (
            "x = torch.randn(4, 3, requires_grad=True)\n"
            "y = x + torch.autograd.grad(x.sum(0).square().sum(), x)[0]",
            "not checked",
        ),
    ],
)
def test_dependence_that_a_small_change_does_not_show(code, pattern):
    assert checks_of(code)[1].dependences[0].grids[0].pattern == pattern


def test_a_leak_in_a_block_that_was_not_kept():
    code = f"""{NN}class Block(nn.Module):
    def __init__(self, axis):
        super().__init__()
        self.axis, self.fc = axis, nn.Linear(4, 4)
    def forward(self, x):
        return x + self.fc(x).softmax(self.axis).mul(2).sub(1).tanh()
for _ in range(600):
    torch.ones(1)
net = nn.Sequential(*[Block(0 if n == 9 else 1) for n in range(30)])
y = net(torch.randn(5, 4))"""
    assert leak_lines(code) == {7}


def test_the_checks_leave_no_mark():
    code = f"""{NN}net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(inplace=True))
net[0].register_forward_hook(lambda *_: print("called"))
x = torch.from_numpy(np.random.rand(5, 3)).float()
y = net(x)"""
    trace = run(code)

    def state():
        operands = [each for step in trace.tape for each in (*step.operands, step.output)]
        values = [each.tensor.array().tobytes() for each in operands]
        mean = trace.namespace["net"][1].running_mean.tolist()
        return values, mean, trace.stdout, random.getstate(), np.random.get_state()[1].tobytes()

    before, checks = state(), Checks(trace, code)
    checks.finish()
    assert state() == before and checks.dependences


def test_a_layer_that_calls_the_users_code_is_not_run_again():
    code = f"""{NN}calls = []
def act(x, log=calls.append):
    log(1)
    return x.relu()
x = torch.randn(2, 3, 4)
y = nn.TransformerEncoderLayer(4, 2, 8, activation=act, batch_first=True)(x)"""
    trace, checks = checks_of(code)
    assert trace.namespace["calls"] == [1]
    assert "your own code" in checks.dependences[0].grids[1].reason


@pytest.mark.parametrize(
    ("model", "pattern", "rest"),
    [("gpt2", "independent", "causal"), ("resnet50", "mixed", "not checked")],
)
def test_links_and_masks_settle_axes_at_real_sizes(model, pattern, rest):
    trace, checks = checks_of((MODELS / f"{model}.py").read_text(encoding="utf-8"))
    batch, *others = checks.dependences[0].grids
    assert trace.error is None and not batch.columns
    assert batch.pattern == pattern and all(x.pattern == rest for x in others)


@pytest.mark.parametrize(
    ("summary", "is_flagged"),
    [
        ("out[:, -1]", True),
        ("F.dropout(out).transpose(0, 1)[-1]", True),
        ("torch.cat([out[:, -1, :5], out[:, 0, 5:]], 1)", False),
        ("h[-1]", False),
        ("out.mean(1)", False),
    ],
)
def test_a_two_way_recurrence_at_its_last_position(summary, is_flagged):
    code = f"""{NN}rnn = nn.GRU(3, 5, batch_first=True, bidirectional=True)
out, h = rnn(torch.randn(2, 2, 3))
y = {summary}"""
    assert trap_kinds(code) == [(4, "backward-unread")] * is_flagged


def test_each_input_of_an_attention_has_its_line():
    code = """B, T, H, D = 2, 5, 3, 4
q, k, v = (torch.randn(B, H, T, D) for _ in range(3))
y = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)"""
    lines = [re.search(r"T \w+", each)[0] for each in dependence_lines(code)]
    assert lines == ["T independent", "T causal", "T causal"]
