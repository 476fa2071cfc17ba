"""What an operation leaves behind of its parts, and the memory that a copy along a link takes."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest

from tensor_explorer.libraries import torch
from tensor_explorer.libraries.torch.machinery import modes
from tensor_explorer.running.runner import run
from tensor_explorer.traces.model import Kind

F = torch.nn.functional


@pytest.fixture(autouse=True)
def fresh_run():
    modes.reset()


@pytest.mark.parametrize(
    "operation",
    [lambda x: x.repeat_interleave(2, 0), lambda x: F.linear(x, torch.ones(3, 3), torch.ones(3))],
)
def test_a_result_that_views_an_intermediate_does_not_keep_the_input_alive(operation):
    input = torch.ones(2, 3, 3)
    result, reference = operation(input), weakref.ref(input)
    del input
    gc.collect()
    assert reference() is None
    assert result.shape[1:] == (3, 3)


def test_a_tensor_kept_from_inside_a_layer_is_handed_back_as_itself():
    trace = run("""
kept = []
def activation(x):
    kept.append(x * 2)
    return x
torch.nn.TransformerEncoderLayer(4, 1, 6, activation=activation)(torch.ones(2, 4))
kept[0].float()
""")
    assert trace.error is None
    assert trace.steps[-1].kind is Kind.VIEW


def test_a_layout_changed_in_place_inside_a_layer_keeps_its_lineage():
    trace = run("""
activation = lambda x: x.unsqueeze_(0).squeeze_(0)
layer = torch.nn.TransformerEncoderLayer(4, 1, 6, activation=activation)
layer(torch.ones(2, 4))
""")
    assert trace.error is None
    assert (6, 4) in [each.tensor.shape for each in trace.steps[-1].inputs]


@pytest.mark.parametrize(
    ("operation", "most_inputs"),
    [
        (lambda x: x.mT.gather(1, torch.zeros(1, 2, 2, dtype=torch.int64)), 0.1),
        (lambda x: F.pad(x, (1, 1), mode="reflect"), 2.5),
    ],
)
def test_a_copy_takes_memory_in_proportion_to_its_result(operation, most_inputs):
    x = torch.arange(1e6).view(100, 100, 100)
    x.sum()
    tracemalloc.start()
    try:
        result = operation(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.isfinite(result.numpy()).all()
    assert peak < most_inputs * x.nbytes


@pytest.mark.parametrize(("diagonal", "kept"), [(2**63 - 1, 6), (-(2**63), 0), (2**40, 6)])
def test_a_diagonal_far_outside_the_matrix_keeps_all_or_nothing(diagonal, kept):
    assert torch.ones(2, 3).tril(diagonal).sum().item() == kept
    assert torch.ones(2, 3).triu(diagonal).sum().item() == 6 - kept


@pytest.mark.parametrize("mode", ["zeros", "reflect"])
def test_a_call_does_not_keep_a_convolution_alive(mode):
    layer = torch.nn.Conv1d(1, 1, 3, padding=1, padding_mode=mode)
    assert layer(torch.ones(1, 1, 4)).shape == (1, 1, 4)
    reference = weakref.ref(layer)
    del layer
    gc.collect()
    assert reference() is None
