"""Gives tensors to every function of NumPy, and compares the outcome with real PyTorch's.

.venv-torch/bin/python -m tests.fidelity.numpy_on_tensors
"""

import sys
import warnings
from collections import Counter

import numpy as np
import torch

from tensor_explorer.libraries import torch as simulated
from tensor_explorer.libraries.limits import NotSimulated
from tensor_explorer.libraries.numpy import ndarray, numpy_module
from tests.sampling import sampled

SET_UP = compile(
    """
m = torch.tensor([[4.0, 1.0], [2.0, 3.5]])
v = torch.tensor([1, 0, 1])
c = torch.arange(6).reshape(1, 2, 3)
g = torch.ones(2, 2, requires_grad=True)
s, one, flag = torch.tensor(2.0), torch.tensor([1]), torch.tensor([True, False])
a = np.array([[1.0, 2.0], [5.0, 3.5]])
""",
    "set-up",
    "exec",
)
ARGUMENTS = [
    *("m", "v", "c", "g", "s", "flag", "m, m", "v, v", "m, a", "a, m", "a, one", "m, 1", "v, 2"),
    *("c, 0", "g, 1", "m, axis=0", "c, 0, 2", "m, 1, 3", "m, (1, 0)", "m, -1", "m, m, m", "[m, m]"),
    "a, out=m",
]
SIGNS = ["+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "<<", "==", "!=", "<", ">="]
PAIRS = [("m", "a"), ("g", "a"), ("s", "a"), ("one", "np.arange(2)"), ("m", "np.array(2.0)")]
PAIRS += [("flag", "np.array([True, True])"), ("v", "a"), ("m", "np.float32(2)")]
KEYS = ["one", "one[0]", "v", "flag", "flag[:1]", "one, one", ":, one", "s", "v, v"]
# These read files, change settings, give leftover memory, or take text.
LEFT_OUT = ("load", "save", "from", "gen", "set", "show", "info", "test", "empty", "memmap")
LEFT_OUT += ("printoptions", "errstate", "ndarray", "recarray", "einsum_path", "mintypecode")


def lines():
    for prefix, module in (("np", np), ("np.linalg", np.linalg), ("np.fft", np.fft)):
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value) and not isinstance(value, type) and not name.startswith(LEFT_OUT):
                yield from (f"r = {prefix}.{name}({each})" for each in ARGUMENTS)
    for name in ("add.reduce", "add.accumulate", "multiply.outer"):
        yield from (f"r = np.{name}({each})" for each in ARGUMENTS)
    for sign in SIGNS:
        for left, right in (*PAIRS, *(pair[::-1] for pair in PAIRS)):
            yield f"r = {left} {sign} {right}"
            if sign not in ("==", "!=", "<", ">="):
                yield f"r = {left}; r {sign}= {right}"
    for key in KEYS:
        yield from (f"r = a[{key}]", f"r = a; r[{key}] = 7")
    yield from (f"r = a; r[0] = {each}" for each in ("m[0]", "s", "one", "g[0]", "v"))


def described(value):
    if isinstance(value, torch.Tensor | simulated.Tensor):
        rounded = described(np.asarray(value.detach()))[2:]
        return "tensor", str(value.dtype), value.requires_grad, *rounded
    if isinstance(value, np.ndarray | ndarray | np.generic):
        array = np.asarray(value)
        text = np.array2string(array, precision=4) if array.dtype != object else "objects"
        return type(value).__name__, str(array.dtype), array.shape, text
    if isinstance(value, list | tuple):
        return type(value).__name__, *map(described, value)
    return repr(value) if isinstance(value, int | float | str) else callable(value)


def outcome(line, libraries):
    names = dict(libraries)
    exec(SET_UP, names)
    try:
        exec(line, names)
        return described(names["r"]), described(names["a"])
    except NotSimulated:
        return None
    except Exception as error:
        return next(kind for kind in type(error).__mro__ if kind.__name__[0] != "_").__name__


def main():
    warnings.simplefilter("ignore")
    ours, counts = {"torch": simulated, "np": numpy_module({})}, Counter()
    for line in sampled(lines()):
        simulated.modes.reset()
        given, wanted = outcome(line, ours), outcome(line, {"torch": torch, "np": np})
        verdict = "declined" if given is None else "right" if given == wanted else "wrong"
        counts[verdict] += 1
        if verdict == "declined" and "--verbose" in sys.argv:
            print(f"{line} is declined")
        if verdict == "wrong":
            print(f"{line}\n    here: {given}\n    real: {wanted}")
    print(dict(counts))
    return counts["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main())
