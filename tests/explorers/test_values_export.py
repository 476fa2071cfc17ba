"""The tensors of a picture as a program that holds their values, and none of their code."""

import numpy as np
import pytest

from tensor_explorer.explorers import open_explorer
from tensor_explorer.explorers.playground.runs import run_code
from tensor_explorer.explorers.playground.values_export import values_program
from tensor_explorer.running.runner import unwrap_tensors
from tests.course.figures import course

PUZZLES = {step.id: step.setup.settings for step in course()["puzzles"].steps}


def made(code, name):
    trace = run_code(f"{code}\n{name}")
    assert trace.error is None
    return np.asarray(unwrap_tensors(trace.last_value))


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("puzzle", PUZZLES)
def test_a_puzzle_gives_its_inputs_and_its_target_without_the_way_there(puzzle, library):
    explorer = open_explorer("playground", PUZZLES[puzzle])
    program = values_program(explorer, library)
    assert explorer.code.strip().splitlines()[-1] not in program
    for spec in explorer.tensors:
        expected = made(explorer.code, spec.name)
        np.testing.assert_array_equal(made(program, spec.name), expected, strict=True)


@pytest.mark.parametrize(
    "value",
    [
        "torch.tensor([0.1, float('nan'), -float('inf')])",
        "torch.tensor(1 / 3)",
        "torch.tensor([[True], [False]])",
        "torch.zeros(0, 3)",
        "torch.zeros(50, 50, dtype=torch.uint8)",
        "np.array([1 + 2j])",
    ],
)
def test_values_shapes_and_dtypes_come_out_whole(value):
    code = f"x = {value}"
    program = values_program(open_explorer("playground", {"code": code, "tensors": "x"}), "numpy")
    names = {}
    exec(program, names)
    np.testing.assert_array_equal(names["x"], made(code, "x"), strict=True)


def test_only_what_is_drawn_is_given():
    code = "x = torch.ones(2).requires_grad_()\nsecret = x * 7\nsecret.sum().backward()"
    program = values_program(open_explorer("playground", {"code": code, "tensors": "x"}), "torch")
    assert program == "import torch\n\nx = torch.tensor([1., 1.], dtype=torch.float32)\n"
    step = {"code": "a = torch.arange(2)\n(a + 5) * 3", "operation": "2"}
    program = values_program(open_explorer("playground", step), "numpy")
    assert "[5, 6]" in program and "15" not in program
