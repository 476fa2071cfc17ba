"""The steps that operations record, and their links, held against the values."""

from itertools import product

import numpy as np
import pytest

from tensor_explorer.running.runner import run
from tensor_explorer.traces.model import Kind

# No two elements are equal, so a value says which element it is.
SETUP = """
x = torch.arange(1., 25.).reshape(2, 4, 3).mT
y = torch.arange(31., 35.)
m = torch.arange(41., 49.).reshape(4, 2)
picks = torch.tensor([2, 0, 2])
mask = x % 3 == 1
"""
SETUP_STEPS = run(SETUP).step_count

COPIES = """
x.clone() | x.contiguous() | x.double() | x.reshape(6, 4) | x.flatten(1) | x.ravel()
x[:, picks] | x[1, picks, None, 1:] | x[[0, 1], :, [3, 0]] | x[mask] | x[:, mask[0]] | x[True]
x.repeat(2, 1, 2, 1) | x.tile(2) | x.repeat_interleave(2) | x.repeat_interleave(picks, 1)
x[0, :, 0].repeat_interleave(picks) | x.flip(0, 2) | x.roll(5) | x.roll((1, -1), (1, 2))
torch.cat([x, x + 50], 1) | torch.stack([y, m[:, 0]]) | torch.stack([y, m[:, 0]], 1)
torch.vstack([y, m.T]) | torch.hstack([y, m[0, 0]]) | x.gather(1, picks.expand(2, 2, 3))
x.index_select(2, picks) | y.masked_select(mask) | x.tril(1) | x.triu() | F.pad(x, (2, -1, 0, 1))
F.pad(x.contiguous(), (2, 1), mode='reflect') | F.pixel_shuffle(x.mT.reshape(4, 3, 2), 2)
F.pixel_unshuffle(m[None], 2) | torch.tensor(np.arange(1, 7).reshape(2, 3).T)
"""
# Their second input is an index, which chooses the values.
STEERED = ("gather", "index_select")
COMPUTATIONS = """
x + y | 2 ** y | 1 / x | x.sqrt() | x.sum(1) | x.mean((0, 2), keepdim=True) | x.std(2) | x.cumsum(1)
(x / 9).softmax(1) | x @ m | x @ y | torch.outer(y, m[0]) | torch.einsum('abc,cd->da', x, m)
F.linear(x, m.T, m[0] * 2) | F.mse_loss(x, y) | torch.where(mask, x, y) | x.masked_fill(mask, 0)
"""
WRITES = """
x[0, 1:] = y | x[:, picks, 1] = m[:2, :1] | x[mask] = 0 | x[..., ::2] = m[0] | x.copy_(y)
x.masked_fill_(mask, 0)
"""


def cases(table):
    return [case for line in table.strip().splitlines() for case in line.split(" | ")]


def last_step(source):
    trace = run(SETUP + source)
    assert trace.error is None
    return trace.steps[-1]


def indices(operand):
    return list(product(*map(range, operand.tensor.shape)))


def pairs(link, source, output):
    """Every (input index, output index), which must be the same from either end."""
    backwards = {(i, o) for o in indices(output) for i in link.sources(o)}
    assert backwards == {(i, o) for i in indices(source) for o in link.targets(i)}
    return backwards


@pytest.mark.parametrize("source", cases(COPIES))
def test_a_copy_links_exactly_the_elements_with_equal_values(source):
    step = last_step(source)
    assert step.kind is Kind.COPY
    assert step.links[0] is not None
    for operand, link in zip(step.inputs, step.links, strict=True):
        if link is not None and (operand is step.inputs[0] or step.operation not in STEERED):
            every_pair = product(indices(operand), indices(step.output))
            value, result = operand.tensor.value, step.output.tensor.value
            equal = {(i, o) for i, o in every_pair if value(i) == result(o)}
            assert pairs(link, operand, step.output) == equal


@pytest.mark.parametrize("source", cases(COMPUTATIONS))
def test_a_computation_links_exactly_the_results_that_an_element_changes(source):
    step = last_step(source)
    assert step.kind is Kind.COMPUTED
    checked = 0
    for operand, link in zip(step.inputs, step.links, strict=True):
        linked = pairs(link, operand, step.output)
        if operand.name in ("x", "y", "m") or (step.operation == "softmax"):
            index = indices(operand)[-2]
            nudged = last_step(f"{operand.name or 'x'}[{index}] += 0.5\n{source}").output.tensor
            changed = np.argwhere(nudged.array() != step.output.tensor.array())
            assert {o for i, o in linked if i == index} == set(map(tuple, changed.tolist()))
            checked += 1
    assert checked


@pytest.mark.parametrize("source", cases(WRITES))
def test_a_write_keeps_the_values_before_and_marks_the_cells_that_changed(source):
    step = last_step(source)
    before, after = step.inputs[0].tensor, step.output.tensor
    cells = indices(step.output)
    written = {
        c for c in cells if step.written is None or any(True for _ in step.written.targets(c))
    }
    assert step.kind is Kind.WRITE
    assert written == {cell for cell in cells if before.value(cell) != after.value(cell)}
    if step.operation != "masked_fill_" and step.inputs[1:]:
        linked = pairs(step.links[1], step.inputs[1], step.output)
        assert {o for i, o in linked if step.inputs[1].tensor.value(i) == after.value(o)} == written


@pytest.mark.parametrize(
    ("source", "steps"),
    [
        ("x.contiguous().view(-1)", ["contiguous copy", "view view"]),
        ("y.contiguous().reshape_as(y)", ["contiguous view", "reshape_as view"]),
        ("y.to(torch.long).cuda()", ["to copy", "cuda copy"]),
        ("y.chunk(2)", ["chunk view", "chunk view"]),
        ("x.max(0)", ["max computed", "max computed"]),
        ("y += 1", ["add_ write"]),
        ("y.unsqueeze_(0)", ["unsqueeze_ view"]),
        ("torch.zeros_like(x)", ["zeros_like new"]),
        ("torch.einsum('ab->ba', m)", ["einsum view"]),
        ("torch.from_numpy(y.numpy())", ["numpy view", "from_numpy view"]),
        ("rearrange(m, 'a b -> (b a)')", ["permute view", "reshape copy"]),
        ("reduce(m, 'a b -> b', 'mean')", ["permute view", "mean computed"]),
        ("x.size(), x.stride(), repr(x), torch.equal(x, x)", []),
    ],
)
def test_each_call_is_one_step(source, steps):
    trace = run(SETUP + source)
    assert [f"{step.operation} {step.kind}" for step in trace.steps[SETUP_STEPS:]] == steps


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x.view(-1)", "cannot merge"),
        ("x + m", "aligned from the right"),
        ("y.add_(x)", "cannot grow"),
        ("m @ m", "must be equal"),
        ("x.transpose(0, 2, 1)", "NumPy's transpose"),
    ],
)
def test_a_failure_says_why(source, words):
    assert any(words in note.text for note in run(SETUP + source).error.notes)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x.cuda()", "Devices"),
        ("torch.empty(2)", "zeros"),
    ],
)
def test_what_is_only_accepted_is_remarked_on(source, words):
    assert any(words in note.text for note in run(SETUP + source).notes)
