"""Finds the examples in PyTorch's docstrings, and runs them in real PyTorch."""

import ast
import inspect
import re
from contextlib import suppress
from functools import wraps

import numpy as np
import torch

from .torch_docstring_probes import (
    MOST_VALUES,
    Statement,
    first_variables,
    run_statement,
    tensors_in,
)
from .torch_isolation import in_a_fork
from .torch_probes import contents

LAYERS = re.compile(
    r"""Module|Sequential|(Module|Parameter)(List|Dict)|Identity|Embedding|Dropout([12]d)?
    |(Lazy)?(Linear|Conv(Transpose)?[12]d|BatchNorm[12]d)|(Adaptive)?(Max|Avg)Pool[12]d
    |(Layer|Group|RMS)Norm|Flatten|Unflatten|.*Pad[12]d|Upsample|Unfold|Fold|RNN|GRU|LSTM
    |MultiheadAttention|TransformerEncoderLayer
    |(L1|SmoothL1|Huber|MSE|NLL|CrossEntropy|BCE|BCEWithLogits|KLDiv)Loss""",
    re.VERBOSE,
)
# Examples that need CUDA fail here anyway.
OUT_OF_SCOPE = re.compile(
    r"sparse|quantize|qu?int\d|distributed|compile|jit\b|\b(save|load|open|from_file)\("
)


def _documented():
    """Pairs of a name and a thing with a docstring."""
    for owner in ("torch", "torch.Tensor", "torch.nn.functional", "torch.nn.init", "torch.nn"):
        members = eval(owner)
        for name in dir(members):
            member = None if name.startswith("_") else inspect.getattr_static(members, name, None)
            home = getattr(member, "__module__", None) or "torch"
            if not home.startswith("torch"):
                continue
            if owner == "torch.nn":
                is_wanted = LAYERS.fullmatch(name) or home.endswith(".activation")
            else:
                is_wanted = inspect.isroutine(member) or inspect.isdatadescriptor(member)
                is_wanted = is_wanted or home.endswith(".grad_mode")
            if is_wanted:
                yield f"{owner}.{name}", member


def _is_open(lines):
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        return "never closed" in error.msg
    return False


def _source(docstring):
    """Unlike in a doctest, a statement may go on after `>>>`, or with no prompt at all."""
    lines, after_prompt = [], False
    for line in docstring.splitlines():
        prompted = re.fullmatch(r"\s*(>>>|\.\.\.)(?: (.*))?", line)
        after_prompt = prompted and (prompted[1] == ">>>" or after_prompt)
        if after_prompt:
            lines.append(prompted[2] or "")
        elif after_prompt := _is_open(lines):
            lines.append(line)
    return "\n".join(lines)


def _fill_new_memory_with_zeros():
    """As the simulation does. Otherwise it holds anything, and no two runs are alike."""

    def zeroed(function):
        @wraps(function)
        def allocate(*args, **kwargs):
            tensor = function(*args, **kwargs)
            tensor.untyped_storage().fill_(0)
            return tensor

        return allocate

    for owner in (torch, torch.Tensor):
        for name in filter(re.compile(r"(new_)?empty(_\w+)?").fullmatch, dir(owner)):
            setattr(owner, name, zeroed(getattr(owner, name)))


def _contents(tensor):
    found = {"shape": list(tensor.shape), "dtype": str(tensor.dtype)}
    with suppress(Exception):  # Some kinds of tensor cannot list their values.
        return contents(tensor) if tensor.numel() <= MOST_VALUES else found
    return found


def _run(source, docstring):
    """The statements, or None if one fails in a way that the docstring does not show."""
    _fill_new_memory_with_zeros()
    variables, statements, seen = first_variables(torch, np), [], {}
    for node in ast.parse(source).body:
        text = ast.unparse(node)
        outcome = run_statement(text, variables)
        if isinstance(outcome, dict) and f"{outcome['error']}:" not in docstring:
            return None
        tensors = tensors_in(torch, variables)
        now = {name: _contents(each) for name, each in tensors.items()}
        changed = {name: each for name, each in now.items() if not _is_same(seen.get(name), each)}
        seen = now
        statements.append(Statement(text, outcome, changed))
    return statements


def _is_same(earlier, later):
    return earlier and all(np.array_equal(earlier.get(key), later[key]) for key in later)


def examples():
    """Each name's statements, or the reason why its example is left out."""
    found, docstrings = {}, set()
    for name, member in _documented():
        docstring = member.__doc__ or ""
        if ">>>" not in docstring or docstring in docstrings:
            continue
        docstrings.add(docstring)
        source = _source(docstring)
        try:
            code = ast.unparse(ast.parse(source))
        except SyntaxError:
            found[name] = "fail in PyTorch"
            continue
        if OUT_OF_SCOPE.search(f"{name} {code}"):
            found[name] = "out of scope"
        else:
            found[name] = in_a_fork(_run, source, docstring) or "fail in PyTorch"
    return found
