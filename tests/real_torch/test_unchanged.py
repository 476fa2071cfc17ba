"""Watching changes nothing: each program gives the same bits with and without it."""

import random
import sys
import warnings

import numpy as np
import pytest
import torch

import tensor_explorer
from tests.real_torch.programs import PROGRAMS


def exactly(value):
    """A value as plain data that is equal only if all its bits, strides and gradients are."""
    if isinstance(value, torch.nn.Module):
        return exactly([dict(value.named_parameters()), dict(value.named_buffers())])
    if isinstance(value, dict):
        return {key: exactly(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(exactly, value)]
    if isinstance(value, np.ndarray):
        return value.shape, value.strides, value.dtype, value.tobytes()
    if not isinstance(value, torch.Tensor):
        return value
    flat = value.detach().flatten().clone(memory_format=torch.contiguous_format)
    return {
        "type": (type(value), value.dtype, value.requires_grad, type(value.grad_fn).__name__),
        "layout": (value.shape, value.stride(), value.storage_offset(), value.device),
        "bits": None if value.is_meta else flat.view(torch.uint8).tolist(),
        "gradient": exactly(value.grad) if value.is_leaf else None,
    }


def outcome(run):
    torch.manual_seed(0)
    np.random.seed(0)
    random.seed(0)
    with warnings.catch_warnings(record=True, action="always") as heard:
        results = run()
    return {
        "results": exactly(results),
        "warnings": [(x.category, str(x.message), x.filename, x.lineno) for x in heard],
        "random state": exactly([torch.get_rng_state(), np.random.get_state(), random.getstate()]),
    }


def global_state():
    """What the watcher touches, or might."""
    owners = [torch.nn.modules.module, sys.modules["torch.optim.optimizer"], torch.overrides]
    owners += [torch.Tensor, torch.nn.Module, torch.utils, torch.jit, torch.jit._trace]
    owners += [torch.fx.Tracer, torch._dynamo.eval_frame, torch.optim.Optimizer]
    return {
        **{
            (owner, name): dict(value) if name.startswith("_global") and value else id(value)
            for owner in owners
            for name, value in vars(owner).items()
            if name != "__warningregistry__" and not isinstance(value, bool | None)
        },
        "modes": (torch._C._len_torch_function_stack(), torch._C._len_torch_dispatch_stack()),
        "python": (sys.gettrace(), sys.getprofile(), [*sys.meta_path], [*warnings.filters]),
    }


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_does_the_same_while_it_is_watched(name):
    def watched():
        with tracing:
            results = PROGRAMS[name]()
        assert isinstance(tracing.traps, list)  # This runs the checks of dependence.
        return results

    tracing = tensor_explorer.trace()
    outcome(PROGRAMS[name])  # PyTorch gives some warnings only once.
    plain, before = outcome(PROGRAMS[name]), global_state()
    found = outcome(watched)
    assert global_state() == before
    for part in plain:
        assert found[part] == plain[part], part
    assert "could not be recorded" not in str(tracing)
    assert tracing._trace.step_count
