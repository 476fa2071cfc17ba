"""Axis names from jaxtyping's annotations."""

import pytest

from tensor_explorer.reports.as_json import to_json
from tensor_explorer.running.runner import run

START = """from typing import Optional
from beartype import beartype
from jaxtyping import Float, Int, jaxtyped
from torch import Tensor
import jaxtyping as jt
Image = Float[Tensor, "h w"]
"""


def answer(code):
    found = to_json(run(START + code))
    assert "error" not in found
    return found


def axes(code):
    return " ".join(name or "-" for name in answer(code)["axes"])


@pytest.mark.parametrize(
    ("annotation", "names"),
    [
        ('Float[Tensor, "b t d"]', "b t d"),
        ('jt.Float32[torch.Tensor, " b  t d "]', "b t d"),
        ("""'Float[Tensor, "b t d"]'""", "b t d"),
        ('Float[Tensor, "*batch t d"]', "batch t d"),
        ('Float[Tensor, "*batch d"]', "- - d"),
        ('Float[Tensor, "b *rest t d"]', "b t d"),
        ('Float[Tensor, "... d"]', "- - d"),
        ('Float[Tensor, "#b #t _"]', "b - -"),
        ('Float[Tensor, "_b 1 d-1"]', "- - -"),
        ('Float[Tensor, "rows=2 1 2*half"]', "rows - 2·half"),
        ('Float[Tensor, "b t"]', "- - -"),
        ('Optional[Int[Tensor, "b t d"]]', "b t d"),
        ('Float[Tensor, "b t d"] | None', "b t d"),
        ('Float[Tensor, "b t d"] | Float[Tensor, "t b d"]', "- - -"),
        ('Float[Image, "n"]', "n h w"),
        ('dict[str, "Tensor"]', "- - -"),
    ],
)
@pytest.mark.parametrize(
    "code",
    [
        "def f(x: {}):\n    return x + 1\nf(torch.ones(2, 1, 6))",
        "def f(x) -> {}:\n    y = x + 1\n    return y\nf(torch.ones(2, 1, 6))",
        "y: {} = torch.ones(2, 1, 6)",
    ],
    ids=["argument", "return", "assignment"],
)
def test_each_form_names_its_axes(code, annotation, names):
    assert axes(code.format(annotation)) == names


def test_a_product_takes_its_sizes_from_the_other_arguments():
    code = 'def f(x: Float[Tensor, "b*t"], y: Float[Tensor, "b"]):\n    return x + 1\n'
    assert axes(code + "f(torch.ones(6), torch.ones(2))") == "b·t"


def test_an_argument_is_named_though_only_a_helper_uses_it():
    code = 'def g(z):\n    return z.T\ndef f(x: Float[Tensor, "n m"]):\n    return g(x)\n'
    assert axes(code + "f(torch.ones(3, 3))") == "m n"


@pytest.mark.parametrize("body", ["x = y", "for _ in range(2):\n        x = x.T + y"])
def test_a_parameter_that_is_assigned_anew_names_only_the_argument(body):
    code = f'def f(x: Float[Tensor, "n m"], y):\n    {body}\n    return x + 1\n'
    names = axes(code + "f(torch.ones(3, 3), torch.ones(3, 3))")
    assert names == ("- -" if body == "x = y" else "n m")


def test_each_tensor_of_a_returned_tuple():
    code = 'def f() -> tuple[Tensor, int, Float[Tensor, "k"]]:\n    a = torch.ones(3)\n'
    code += "    return torch.ones(3), 1, a\n"
    assert (axes(code + "f()[0]"), axes(code + "f()[2]")) == ("-", "k")


def test_annotations_alone_reveal_a_scramble():
    code = """@jaxtyped(typechecker=beartype)
def heads(x: Float[Tensor, "b t c"]) -> Float[Tensor, "b h t d"]:
    return x.{}
heads(torch.randn(2, 5, 12))"""
    assert [x["kind"] for x in answer(code.format("view(2, 3, 5, 4)"))["traps"]] == [
        "reshape-scramble"
    ]
    assert answer(code.format("view(2, 5, 3, 4).transpose(1, 2)"))["traps"] == []


def test_a_check_of_types_is_declined():
    assert run(START + "isinstance(torch.ones(2), Image)").error.type == "NotSimulated"
