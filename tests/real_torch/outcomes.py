"""All that a program leaves, as plain data to compare: its results, warnings and random state."""

import random
import warnings

import numpy as np
import torch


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
