"""Watching changes nothing: each program gives the same bits with and without it."""

import sys
import warnings

import pytest
import torch

import tensor_explorer
from tests.real_torch.outcomes import outcome
from tests.real_torch.programs import PROGRAMS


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
