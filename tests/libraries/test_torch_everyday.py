"""The scatter family, and the everyday shapes, statistics and products."""

import numpy as np
import pytest

from tensor_explorer.explorers.playground.explorer import Playground
from tensor_explorer.running.runner import run
from tensor_explorer.traces.model import Kind
from tests.libraries.test_torch_steps import cases, indices, pairs
from tests.traces.probes import values_of_result

# No two floats are equal, so a value says which element it is.
SETUP = """
x = torch.tensor([[7., 2, 9], [4, 12, 1], [10, 5, 3], [6, 8, 11]]).T
s = torch.arange(21., 33.).reshape(3, 4)
at = torch.tensor([[2, 0, 2, 1], [2, 1, 0, 1]])
rows = torch.tensor([2, 0])
"""
COPIES = """
x.scatter(0, at, s) | x.scatter(1, at, -1) | x.index_copy(0, rows, s[:2]) | x.put(rows, s[0, :2])
x.index_fill(1, rows - 1, 0) | x.take(at - 2) | x.select_scatter(s[0], 0, 1) | x.rot90(3)
x.diag(1) | x[0].diag(-1) | x.diag_embed(1, 0, 2) | torch.block_diag(x, s[0]) | x.fliplr()
torch.dstack([x, s]) | torch.column_stack([x, s[:, 0]]) | torch.cartesian_prod(x[0], s[1])
x.unique() | x.unique(dim=1) | x.narrow_copy(1, 1, 2) | x.take_along_dim(at, 0)
"""
COMPUTATIONS = """
x.scatter_add(0, at, s) | x.scatter_reduce(0, at, s, 'mean', include_self=False) | x.trace()
x.index_add(0, rows, s[:2], alpha=2) | x.masked_scatter(x.detach().round() % 2 == 0, s)
x.index_put((at[0], at[1]), s[0], accumulate=True) | x.logsumexp(1) | x.cumprod(1) | x.diff()
x.nansum(0) | x.norm(3, 0) | torch.cdist(x, s) | torch.kron(s, s) | torch.inner(x, s) | x.cov()
torch.addmm(s[:, :3], x, s.T) | torch.cross(x, s, 0) | x[:, :3].inverse() | x.sum_to_size(4)
"""
WRITES = """
x.scatter_(0, at, s) | x.scatter_(1, at, 0) | x.scatter_add_(0, at, s) | x.fill_diagonal_(0)
x.index_add_(0, rows, s[:2]) | x.index_fill_(1, rows, 0) | x.put_(rows, s[0, :2])
x.index_put_((x > 8,), s[0, 0]) | x.masked_scatter_(x > 8, s) | x.scatter_(1, src=s, index=at)
"""


def last_step(source):
    trace = run(SETUP + source)
    assert trace.error is None
    return trace.steps[-1]


def float_inputs(step):
    every = zip(step.inputs, step.links, strict=True)
    return [(operand, link) for operand, link in every if operand.tensor.dtype.kind == "f"]


@pytest.mark.parametrize("source", cases(COPIES))
def test_a_copy_links_the_elements_with_equal_values(source):
    step = last_step(source)
    assert float_inputs(step)
    for operand, link in float_inputs(step):
        value, result = operand.tensor.value, step.output.tensor.value
        equal = {
            (i, o) for i in indices(operand) for o in indices(step.output) if value(i) == result(o)
        }
        assert pairs(link, operand, step.output) == equal


@pytest.mark.parametrize("source", cases(COMPUTATIONS))
def test_a_computation_links_the_results_that_an_element_changes(source):
    step = last_step(source)
    named = [(operand, link) for operand, link in float_inputs(step) if operand.name]
    for operand, link in named or float_inputs(step)[:1]:
        linked = pairs(link, operand, step.output)
        for index in [(0, 0), (1, 2)]:
            nudged = last_step(f"{operand.name or 'x'}[{index}] += 0.25\n{source}").output.tensor
            changed = np.argwhere(nudged.array() != step.output.tensor.array())
            assert {o for i, o in linked if i == index} == set(map(tuple, changed.tolist()))


@pytest.mark.parametrize("source", cases(WRITES))
def test_a_write_marks_the_cells_that_changed(source):
    step = last_step(source)
    before, after, cells = step.inputs[0].tensor, step.output.tensor, indices(step.output)
    assert step.kind is Kind.WRITE
    written = {cell for cell in cells if any(True for _ in step.written.targets(cell))}
    assert written == {cell for cell in cells if before.value(cell) != after.value(cell)}


def test_an_index_leads_to_the_elements_that_it_chose():
    step = last_step("x.index_select(1, rows)")
    assert set(step.links[1].targets((1,))) == {(0, 1), (1, 1), (2, 1)}
    step = last_step("x.scatter_add(0, at, s)")
    assert set(step.links[1].sources((2, 0))) == {(0, 0), (1, 0)}


def test_a_count_leads_back_to_what_was_counted():
    assert set(last_step("at[0].bincount()").links[0].sources((2,))) == {(0,), (2,)}
    assert set(last_step("x[0].histc(2, 5, 9)").links[0].sources((0,))) == {(3,)}
    assert list(last_step("x[0].histc(2, 5, 9)").links[0].targets((1,))) == []


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x.scatter(0, at, s)", "sends s[i, j] to result[at[i, j], j]"),
        ("x.scatter_add_(0, at, s)", "so s[0, 0] = 21 is added to x[2, 0]"),
        ("x.scatter_(1, at, 1)", "the index says which column to write to"),
    ],
)
def test_a_scatter_says_what_it_did(source, words):
    assert any(words in note.text for note in last_step(source).notes)


REAL_SIZES = {
    "x.scatter(1, at, 1.)": "(N, N)",
    "x.scatter_add_(1, at, x[:, :1].clone())": "(N, N)",
    "x.scatter_reduce(1, at.expand(N, N), x, 'amax')": "(N, N)",
    "x.index_add(0, at[:, 0], x)": "(N, N)",
    "x.index_fill(0, at[:2, 0], 1)": "(N, N)",
    "x.index_put((at[:, 0],), x, accumulate=True)": "(N, N)",
    "x.masked_scatter(x > 0, x)": "(N, N)",
    "x.select_scatter(x[0], 0, 1)": "(N, N)",
    "x.fill_diagonal_(0)": "(N, N)",
    "x.take(at)": "(N, 1)",
    "x.take_along_dim(at, 1)": "(N, 1)",
    "x.diag_embed()": "(N, N, N)",
    "x.trace()": "()",
    "torch.block_diag(x, x)": "(2 * N, 2 * N)",
    "torch.cartesian_prod(x[0], x[1])": "(N * N, 2)",
    "x.median(1).values + x.mode().values + x.kthvalue(2).values": "(N,)",
    "x.quantile(0.5, 1) + x.logsumexp(0) + x.nanmean(0) + x.count_nonzero(0)": "(N,)",
    "x.cummax(0).values + x.cumprod(0) + x.cov() + torch.corrcoef(x)": "(N, N)",
    "x.histc(5)": "(5,)",
    "torch.searchsorted(x, x) + torch.isin(x, x[0])": "(N, N)",
    "torch.cdist(x, x) + torch.addmm(x, x, x) + torch.tensordot(x, x, 1)": "(N, N)",
    "torch.linalg.solve(x, x) + x.inverse() + x.det() + x.matrix_power(3)": "(N, N)",
    "torch.linalg.norm(x, 2) + torch.linalg.vector_norm(x, 3, 0)": "(N,)",
    "torch.kron(x, x[:2, :2])": "(2 * N, 2 * N)",
}


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(("source", "shape"), REAL_SIZES.items())
def test_shapes_go_on_where_values_are_not_held(device, source, shape):
    trace = run(
        f"N = 100_000\nx = torch.ones(N, N, device={device!r}, requires_grad=True) * 2\n"
        f"at = torch.zeros(N, 1, dtype=torch.long, device={device!r})\n"
        f"result = {source}\nassert result.shape == {shape}"
    )
    assert trace.error is None
    assert not trace.steps[-1].output.tensor.storage.has_values
    assert Playground(trace=trace).scene().blocks


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("torch.zeros(3).scatter_add(0, at[0], s[0])", [22, 24, 44]),
        ("torch.zeros(3).scatter(0, at[0], s[0])", [22, 24, 23]),
        ("torch.stack(at.unique(return_counts=True))", [[0, 1, 2], [2, 3, 3]]),
        ("x.median(1).indices", [3, 2, 2]),
        ("x[0].quantile(torch.tensor([0.5, 1]))", [6.5, 10]),
        ("torch.bucketize(x[0], torch.tensor([4., 7]), right=True)", [2, 1, 2, 1]),
        ("torch.linalg.solve(torch.tensor([[2., 0], [1, 4]]), s[0, 1:3])", [11, 3]),
        ("at[0].bincount(s[0])", [22, 24, 44]),
        ("torch.stack(x.cummax(1))[1, 0]", [0, 0, 2, 2]),
        ("torch.stack(at.mode())", [[2, 1], [2, 3]]),
        ("x.histc(3)", [4, 4, 4]),
        ("s.index_put((rows, rows), s[0, 0], True).diag()", [42, 26, 52]),
        ("torch.tensor([[2., 1], [4, 4]]).det()", 4),
        ("torch.linalg.norm(x[:2, :2], 1)", 16),
    ],
)
def test_values(engine, source, expected):
    assert engine(values_of_result, SETUP + source) == expected


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        ("x.scatter(1, rows, 1)", "RuntimeError", "unsqueeze(1) would add one"),
        ("x.scatter(0, at, at)", "RuntimeError", "convert one"),
        ("x.scatter(0, at + 1, s)", "RuntimeError", "Index 3 is out of range"),
        ("x.median(1).shape", "AttributeError", ".values or its .indices"),
        ("torch.ones(2, 2).inverse()", "RuntimeError", "singular"),
        ("torch.kron(x, s)", "RuntimeError", "contiguous() on both"),
        ("s[:, :3].inverse()", "NotSimulated", "depends on rounding"),
    ],
)
def test_a_failure_names_its_cause(source, kind, words):
    error = run(SETUP + source).error
    assert (error.type, words in error.message) == (kind, True)


def test_a_write_to_an_operand_that_matmul_copied_leaves_its_gradient_alone():
    trace = run(
        "v = torch.ones(2, requires_grad=True)\nb = torch.ones(3, 2, 4)\n"
        "y = (v @ b).sum()\nb.zero_()\ny.backward()\nassert v.grad.tolist() == [12, 12]"
    )
    assert trace.error is None
