"""Runs one statement of an example, with either library."""

import io
import math
from contextlib import redirect_stdout
from dataclasses import dataclass

from .torch_portable import leaves
from .torch_probes import attempt

MOST_VALUES = 20_000
"""Of a larger tensor, only the shape and the type are kept."""


@dataclass
class Statement:
    """What real PyTorch printed or raised, and the tensors that it made or changed."""

    source: str
    outcome: str | dict
    tensors: dict


def first_variables(torch, numpy):
    """What the examples use without importing it."""
    modules = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "math": math}
    return modules | {"np": numpy, "numpy": numpy, "__name__": "__main__"}


def run_statement(source, variables):
    def run():
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(source + "\n", "<example>", "single"), variables)
        return printed.getvalue()

    return attempt(run)


def tensors_in(torch, variables):
    """Those in variables, in lists and in layers, each under a name."""
    found = {}
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        is_layer = hasattr(type(value), "named_parameters")
        members = value.state_dict(keep_vars=True) if is_layer else value
        for place, tensor in enumerate(leaves(members, torch.Tensor)):
            if not type(tensor).__name__.startswith("Uninitialized"):
                found[name if tensor is value else f"{name}[{place}]"] = tensor
    return found
