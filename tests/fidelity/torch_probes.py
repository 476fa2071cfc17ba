"""What to observe about one call. Each probe takes either library, and gives plain data."""

import operator
from dataclasses import dataclass

import numpy as np

from tensor_explorer.libraries.limits import NotSimulated

from .torch_answers import storage_of
from .torch_portable import find, leaves, unpack


@dataclass
class Case:
    """`probe(torch, *arguments)` gave `expected` in real PyTorch."""

    dtype: str
    probe: object
    arguments: tuple
    expected: dict


class Raised(str):
    """The name of an exception's class. Its message is only for reports."""

    message = ""


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except NotSimulated:
        raise
    except Exception as error:
        raised = Raised(type(error).__name__)
        raised.message = str(error).strip().partition("\n")[0][:200]
        return {"error": raised}


def observe(torch, dtype, probe, *arguments):
    """A case, with what real PyTorch answers."""
    return Case(dtype, probe, arguments, seeded(torch, probe, *arguments))


def seeded(torch, probe, *arguments):
    torch.manual_seed(0)
    return attempt(probe, torch, *arguments)


def contents(tensor):
    if tensor is None:
        return None
    values = np.array([] if tensor.is_meta else tensor.tolist())
    return {"shape": list(tensor.shape), "dtype": str(tensor.dtype), "values": values.ravel()}


def describe(torch, value, inputs):
    if isinstance(value, torch.Tensor):
        # A stride that never moves is left out, since `stride()` declines those that are in doubt.
        axes = zip(value.shape, value.stride(), strict=True)
        shares = [n for n, each in enumerate(inputs) if storage_of(each) == storage_of(value)]
        found = contents(value) | {
            "strides": [stride if size > 1 and value.numel() else None for size, stride in axes],
            "shares": shares,
            "offset": value.storage_offset() if shares and value.numel() else None,
            "requires_grad": value.requires_grad,
        }
        return found | ({"grad_fn": type(value.grad_fn).__name__} if value.requires_grad else {})
    if isinstance(value, tuple | list) and leaves(value, torch.Tensor):
        parts = {str(place): describe(torch, part, inputs) for place, part in enumerate(value)}
        return parts | {"type": type(value).__name__}
    return repr(value)


def _loss(torch, result):
    """A number whose gradient, for each output, is a seeded cotangent."""
    random, terms = np.random.default_rng(0), []
    for output in leaves(result, torch.Tensor):
        if output.requires_grad:
            weights = random.uniform(-1, 1, tuple(output.shape))
            if "complex" in str(output.dtype):
                weights = np.asarray(weights + 1j * random.uniform(-1, 1, weights.shape))
                terms.append((output * torch.tensor(weights, dtype=output.dtype)).real.sum())
            else:
                terms.append((output * torch.tensor(weights, dtype=output.dtype)).sum())
    return sum(terms[1:], terms[0]) if terms else None


def gradients(torch, result, named):
    if (loss := _loss(torch, result)) is None:
        return None
    loss.backward()
    return {str(name): contents(each.grad) for name, each in named if each.requires_grad}


def _call(torch, name, args, kwargs):
    owner, _, member = name.partition(".")
    if owner == "operator":
        return getattr(operator, member)(*args, **kwargs)
    is_write = name.endswith("_") and not name.endswith("__")
    if is_write and getattr(args[0], "requires_grad", False):
        args = (args[0].clone(), *args[1:])  # A leaf may not be written to.
    if owner != "Tensor":
        return find(torch, name)(*args, **kwargs)
    found = getattr(args[0], member)
    return found(*args[1:], **kwargs) if callable(found) else found


def call(torch, name, args, kwargs):
    """The result, the inputs afterwards, and the gradients of those that require them."""
    args, kwargs = unpack(torch, (args, kwargs))
    inputs = leaves((args, kwargs), torch.Tensor)
    result = _call(torch, name, args, kwargs)
    return {
        "result": describe(torch, result, inputs),
        "inputs": {str(place): contents(each) for place, each in enumerate(inputs)},
        "gradients": attempt(gradients, torch, result, enumerate(inputs)),
    }


def backward_after_write(torch, name, args, kwargs):
    """Whether the backward pass survives a write to each input, and to each result."""

    def run():
        given = unpack(torch, (args, kwargs))
        result = _call(torch, name, *given)
        places = {"input": leaves(given, torch.Tensor), "result": leaves(result, torch.Tensor)}
        tensors = {f"{kind} {n}": t for kind in places for n, t in enumerate(places[kind][:6])}
        return _loss(torch, result), tensors

    def survives(place):
        loss, tensors = run()
        written = tensors[place].detach()
        written.copy_(written.clone())
        loss.backward()
        return "survives"

    loss, tensors = run()
    return {} if loss is None else {place: attempt(survives, place) for place in tensors}
