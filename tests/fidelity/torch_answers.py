"""What a line of source gives, as plain data that two libraries can be compared on.

This needs neither PyTorch nor pytest, so `replay` also runs inside Pyodide.
"""

import json
import math
import re
from decimal import Decimal
from pathlib import Path

import einops
import numpy as np

from tensor_explorer.libraries import torch as simulated
from tensor_explorer.libraries.limits import NotSimulated

SAMPLE = Path(__file__).with_name("torch_sample.json")
TOLERANCES = {"torch.float16": 1e-2, "torch.float32": 2e-5, "torch.float64": 2e-6}
TOLERANCES |= {"torch.bfloat16": 4e-2, "torch.complex64": 2e-5, "torch.complex128": 2e-6}
_NUMBER = re.compile(r"(-?\d+(?:\.\d*)?(?:e[-+]\d+)?)")
# Addresses, and whether a function is written in C or in Python.
_INCIDENTAL = re.compile(r"( of type object)? at 0x[0-9a-f]+|(?<=<)(built-in method|function) ")


def storage_of(tensor):
    """Addresses would not do: every empty storage has the address 0."""
    if isinstance(tensor, simulated.Tensor):
        return id(tensor._traced()[0].storage)
    return tensor.untyped_storage()._cdata


class Session:
    """Runs lines of the form `name = expression`, or statements, with one library."""

    def __init__(self, torch):
        self.torch = torch
        self.variables = {}
        self.modules = {"torch": torch, "F": torch.nn.functional, "einops": einops}

    def run(self, line):
        self.message = ""
        before = self.contents()
        try:
            exec(line, self.modules, self.variables)
        except Exception as error:
            self.message = str(error).partition("\n")[0]
            return {"error": type(error).__name__}
        name = line.partition(" = ")[0]
        try:
            answer = {"result": self.describe(self.variables.get(name))}
        except NotSimulated:  # Reading strides that are not known is declined too.
            return {"error": "NotSimulated"}
        for name, tensor in self.tensors().items():
            if name in before and repr(tensor.tolist()) != before[name]:
                answer[name] = {"dtype": str(tensor.dtype), "values": _values(tensor)}
        return answer

    def tensors(self):
        return {n: v for n, v in self.variables.items() if isinstance(v, self.torch.Tensor)}

    def contents(self):
        return {name: repr(tensor.tolist()) for name, tensor in self.tensors().items()}

    def describe(self, value):
        if isinstance(value, self.torch.Tensor):
            storage = storage_of(value)
            return {
                "shape": list(value.shape),
                "dtype": str(value.dtype),
                "strides": list(value.stride()),
                "offset": value.storage_offset(),
                "shares": [n for n, t in self.tensors().items() if storage_of(t) == storage],
                "values": _values(value),
                "text": repr(value),
            }
        if isinstance(value, tuple | list) and any(map(self.torch.is_tensor, value)):
            parts = {str(place): self.describe(part) for place, part in enumerate(value)}
            return {**parts, "type": type(value).__name__}
        return repr(value)


def _values(tensor):
    values = [tensor.tolist()]
    for _ in range(tensor.ndim):
        values = [value for row in values for value in row]
    return [value if math.isfinite(value) else str(value) for value in values]


def _close(expected, actual, tolerance):
    """Each is an array, or a list in which nan and inf are strings."""
    if np.shape(expected) != np.shape(actual):
        return False
    if tolerance is None:
        return np.array_equal(expected, actual)
    expected, actual = np.asarray(expected, complex), np.asarray(actual, complex)
    # A sum that cancels keeps the rounding errors of its larger terms.
    margin = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=1)
    with np.errstate(all="ignore"):
        return np.allclose(actual, expected, rtol=0, atol=margin, equal_nan=True)


def disagreements(expected, actual, tolerances=TOLERANCES, path=()):
    """Where two answers disagree: the path of keys, and what each has there.

    Floats may differ by rounding.
    """
    if not (isinstance(expected, dict) and isinstance(actual, dict)):
        if expected != actual:
            yield (*path, "value"), expected, actual
        return
    if expected.keys() != actual.keys():
        yield (*path, "outcome"), expected, actual
        return
    for key, wanted in expected.items():
        got = actual[key]
        if isinstance(wanted, dict):
            yield from disagreements(wanted, got, tolerances, (*path, key))
        elif key == "values":
            if not _close(wanted, got, tolerances.get(expected["dtype"])):
                yield (*path, key), wanted, got
        # The text of values that were rounded differently proves nothing.
        elif wanted != got and (
            key != "text" or repr(expected["values"]) == repr(actual["values"])
        ):
            yield (*path, key), wanted, got


def differences(expected, actual):
    """The keys on which two answers disagree."""
    return [path[-1] for path, _, _ in disagreements(expected, actual)]


def _same_number(expected, actual):
    if "." not in expected + actual:
        return expected == actual
    # PyTorch writes a whole float as `3.`, which says no less than `3.0000`.
    places = [Decimal(text).as_tuple().exponent or -4 for text in (expected, actual)]
    # `item()` shows a float32 with twice the digits that it has.
    margin = 1.01 * 10.0 ** max(places) + 2e-6 * abs(float(expected))
    return abs(float(expected) - float(actual)) <= margin


def same_text(expected, actual):
    """Whether two printed texts differ by no more than a rounding of the last digits."""
    texts = [_INCIDENTAL.sub("", text) for text in (expected, actual)]
    wanted, got = map(_NUMBER.split, texts)
    if wanted[1::2] == got[1::2]:
        return wanted == got
    # Other digits are padded and wrapped in other ways.
    wanted_words, got_words = (["".join(each.split()) for each in p[::2]] for p in (wanted, got))
    return wanted_words == got_words and all(map(_same_number, wanted[1::2], got[1::2]))


def replay(sample_text):
    """The disagreements with a recorded sample: a list of chains of [line, answer] pairs."""
    simulated.register_einops_backend()
    failures = []
    for chain in json.loads(sample_text):
        session = Session(simulated)
        for line, expected in chain:
            if found := differences(expected, actual := session.run(line)):
                failures.append(f"{line}: {found}: expected {expected}, got {actual}")
                break
    return failures
