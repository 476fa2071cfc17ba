"""What to observe about a layer. Each probe takes either library, and gives plain data."""

from .torch_portable import find, leaves, unpack
from .torch_probes import attempt, contents, describe, gradients


def build(torch, name, constructor):
    args, kwargs = unpack(torch, constructor)
    return find(torch, name)(*args, **kwargs)


def _outline(layer):
    parameters = dict(layer.named_parameters())
    # A lazy layer's tensors have no shape until its first call.
    state = {
        key: (str(tensor.dtype), None if _is_lazy(tensor) else list(tensor.shape))
        for key, tensor in layer.state_dict(keep_vars=True).items()
    }
    learnt = [key for key, parameter in parameters.items() if parameter.requires_grad]
    return {"repr": repr(layer), "state_dict": list(state.items()), "parameters": learnt}


def _is_lazy(tensor):
    return type(tensor).__name__.startswith("Uninitialized")


def construct(torch, name, constructor):
    layer = build(torch, name, constructor)
    first = {key: contents(each) for key, each in layer.named_parameters() if not _is_lazy(each)}
    return _outline(layer) | {"state": first}


class State(dict):
    """A real layer's weights and buffers, packed. Reports have no room for them."""

    def __repr__(self):
        return ""


def ready(torch, name, constructor, given, dtype):
    """A layer of that type, with all of its shapes known."""
    layer = build(torch, name, constructor).to(getattr(torch, dtype))
    if any(map(_is_lazy, layer.parameters())):
        args, kwargs = unpack(torch, given)
        layer(*args, **kwargs)
    return layer


def forward(torch, name, constructor, given, dtype, mode, state):
    """`mode` is "train", "eval", or "no_grad", which is "eval" with gradients off."""
    layer = ready(torch, name, constructor, given, dtype)
    layer.load_state_dict(unpack(torch, dict(state)))
    layer.train(mode == "train")
    args, kwargs = unpack(torch, given)
    inputs = leaves((args, kwargs), torch.Tensor)
    result = (torch.no_grad()(layer.__call__) if mode == "no_grad" else layer)(*args, **kwargs)
    named = [*enumerate(inputs), *layer.named_parameters()]
    return _outline(layer) | {
        "result": describe(torch, result, inputs),
        "inputs": {str(place): contents(each) for place, each in enumerate(inputs)},
        "state": {key: contents(each) for key, each in layer.state_dict().items()},
        "gradients": attempt(gradients, torch, result, named),
    }


def misuse(torch, name, constructor, given):
    args, kwargs = unpack(torch, given)
    build(torch, name, constructor)(*args, **kwargs)
    return {"result": "accepted"}
