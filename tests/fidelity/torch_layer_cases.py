"""Turns the samples that PyTorch tests its own layers with into cases."""

from contextlib import suppress

import torch
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.common_utils import set_rng_seed

from .torch_choosing import reordered_in_memory, some
from .torch_layer_probes import State, construct, forward, misuse, ready
from .torch_portable import NotPortable, pack
from .torch_probes import observe

FEW = 3
_LAYERS = {info.name: info for info in module_db}


def index():
    return list(_LAYERS)


def _packed(call):
    """`call` is PyTorch's record of a call's arguments."""
    return pack(torch, (tuple(call.args), dict(call.kwargs)))


def _made(maker, info, dtype, mode):
    set_rng_seed(0)
    return maker(info, "cpu", getattr(torch, dtype), mode != "no_grad", mode == "train")


def _forward(name, sample, dtype, mode):
    constructor, given = _packed(sample.constructor_input), _packed(sample.forward_input)
    layer = ready(torch, name, constructor, given, dtype).train(mode == "train")
    state = layer.state_dict()
    for tensor in state.values():
        # Ones and zeros, as a norm starts with, would hide a weight that is left out.
        if tensor.is_floating_point():
            tensor += torch.rand_like(tensor) / 4
    arguments = name, constructor, given, dtype, mode, State(pack(torch, dict(state)))
    return observe(torch, dtype, forward, *arguments)


def _plan(info):
    """Groups of samples, each with its type and its mode."""

    def samples(dtype, mode):
        made = _made(info.module_inputs_func, info, dtype, mode)
        return [each for each in made if each.forward_input]

    yield samples("float64", "train"), "float64", "train"
    yield samples("float64", "eval"), "float64", "eval"
    for mode in ("train", "no_grad"):
        yield some(samples("float32", mode), 2 * FEW), "float32", mode
    reordered = some(samples("float64", "train"), FEW)
    for sample in reordered:
        sample.forward_input.args = tuple(map(reordered_in_memory, sample.forward_input.args))
    yield reordered, "float64", "train"


def cases(name):
    info, found, constructed = _LAYERS[name], [], set()
    for samples, dtype, mode in _plan(info):
        for sample in samples:
            with suppress(NotPortable):
                constructor = _packed(sample.constructor_input)
                if repr(constructor) not in constructed:
                    constructed.add(repr(constructor))
                    found.append(observe(torch, dtype, construct, name, constructor))
                found.append(_forward(name, sample, dtype, mode))
    if info.module_error_inputs_func:
        for error in _made(info.module_error_inputs_func, info, "float32", "train"):
            sample = error.module_error_input
            with suppress(NotPortable):
                constructor = _packed(sample.constructor_input)
                given = _packed(sample.forward_input) if sample.forward_input else ((), {})
                found.append(observe(torch, "float32", misuse, name, constructor, given))
    return found
