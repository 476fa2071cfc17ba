import pytest

from tensor_explorer.analysis.labels import (
    Term,
    full_label,
    operand_texts,
    sign_of,
    terms_of,
    written_as,
)
from tensor_explorer.analysis.operand_names import short_name
from tensor_explorer.running.runner import run
from tests.analysis.probes import last_label

START = """\
import math, torch, numpy as np
import torch.nn.functional as F
from torch import nn
from einops import rearrange
q, k, n, scale = torch.ones(2, 3), torch.ones(2, 3), np.ones((2, 3)), 0.5
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.bias, self.scale = nn.Linear(3, 3), nn.Parameter(torch.ones(3)), 2
        self.mlp = nn.Sequential(nn.Linear(3, 3), nn.GELU())
self, parts = Net(), [q + 1, k + 1]
"""


def last_step(line):
    return run(START + line).steps[-1]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("q @ k.transpose(-2, -1)", ["@", "q", "k.transpose(-2, -1)"]),
        ("q.T @ q.T.T", ["@", "q.T", "q.T.T"]),
        ("q.T + q.T", ["+", "q.T", "q.T"]),
        ("q * 2", ["*", "q", "2"]),
        ("1e-5 + q", ["+", "1e-5", "q"]),
        ("2 - n", ["-", "2", "n"]),
        ("scale * q.T", ["*", "scale", "q.T"]),
        ("self.scale * q.T", ["*", "self.scale", "q.T"]),
        ("q.T / math.sqrt(k.size(-1))", ["/", "q.T", "math.sqrt(k.size(-1))"]),
        ("q + self.bias", ["+", "q", "self.bias"]),
        ("q < self.bias", ["<", "q", "self.bias"]),
        ("0 < q", ["<", "0", "q"]),
        ("q += k", ["+=", "q", "k"]),
        ("n **= 2", ["**=", "n", "2"]),
        ("~(q > 0)", ["~", "q > 0"]),
        ("q.T", [".T", "q"]),
        ("n[:, None]", ["[:, None]", "n"]),
        ("q[q > 0]", ["[q > 0]", "q"]),
        ("q[:, 0] = k[:, 1]", ["[:, 0] =", "q", "k[:, 1]"]),
        ("q.view(3, 2)", ["view", "q"]),
        ("self.bias.view(3, 1)", ["view", "self.bias"]),
        ("parts[0].sum(0)", ["sum", "parts[0]"]),
        ("(q\n  .T  # swapped\n  .reshape(6))", ["reshape", "q.T"]),
        ("rearrange(q, 'a b -> b a')", ["rearrange", "q"]),
        ("self.linear(q + k)", ["self.linear", "q + k", "weight", "bias"]),
        ("self.mlp(q + k)", ["self.mlp", ""]),
        ("nn.ReLU()(q)", ["nn.ReLU", "q"]),
        ("F.softmax(q * 2, dim=-1)", ["F.softmax", "q * 2"]),
        ("torch.cat([q.T, k.T], 0)", ["torch.cat", "q.T", "k.T"]),
        ("np.add(n, n[0])", ["np.add", "n", "n[0]"]),
        ("for row in n.T: pass", ["for", "n.T"]),
        ("a, b = q", ["unpack", "q"]),
        ("größe = q; é = 'é'; größe.T * größe.T", ["*", "größe.T", "größe.T"]),
        ("q.T @ k.T", ["@", "q.T", "k.T"]),
    ],
)
def test_a_step_and_its_operands_are_in_the_words_of_the_code(engine, line, expected):
    assert engine(last_label, START + line) == expected


def test_terms_tell_tensors_from_numbers_and_keep_the_order_of_the_code():
    step = last_step("2 / q")
    assert (sign_of(step), terms_of(step)) == ("/", [Term("2", None), Term("q", 0)])
    assert operand_texts(step) == ["q"]


@pytest.mark.parametrize("line", ["-q", "q.add(k)", "q[0] += 1"])
def test_only_an_operator_with_two_sides_has_a_sign(line):
    assert sign_of(last_step(line)) == ""


def test_a_number_is_never_taken_for_the_tensor():
    step = last_step("numbers = [2]; mine = [q.clone()]; numbers[0] * mine[0]")
    assert operand_texts(step) in ([""], ["mine[0]"])


def test_the_full_label_adds_what_a_layer_did():
    assert full_label(last_step("self.mlp(q)")) == "self.mlp (gelu)"
    assert full_label(last_step("F.gelu(q)")) == "F.gelu"


def test_the_last_steps_of_a_long_loop_are_labelled_too():
    step = last_step("for _ in range(300):\n    q = q.view(2, 3) * scale")
    assert step.lacks_variables
    assert (written_as(step), terms_of(step)) == (
        "*",
        [Term("q.view(2, 3)", 0), Term("scale", None)],
    )


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("blocks.0.attn.c_proj.weight.grad", "…attn.c_proj.weight.grad"),
        ("gradient of transformer.h.0.attn's output", "gradient of …h.0.attn's output"),
        ("a_very_long_name_of_a_variable", "a_very_long_name_of_a_v…"),
    ],
)
def test_a_long_name_keeps_its_innermost_layers(name, title):
    assert short_name(name) == title
