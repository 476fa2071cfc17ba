"""Which of the tensors to be joined is the odd one."""

import pytest

from tensor_explorer.errors.joins import failed_join
from tensor_explorer.running.runner import run

SETUP = "a, b, v = torch.ones(2, 3), torch.ones(2, 5), torch.ones(3)\n"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("torch.cat([b, a, a])", "Tensor 0 (counting from 0) is the odd one"),
        ("torch.cat([a, a, b])", "size 5 on axis 1, and the others have 3"),
        ("torch.cat([a, b])", "torch.cat along axis 1 would join them"),
        ("torch.cat([torch.ones(0), a, b, a])", "Tensor 2 (counting from 0) is the odd one"),
        ("torch.cat([a, v])", "unsqueeze(0) would give shape (3,) the axis"),
        ("torch.stack([a, b, b, a, a])", "2 of the 5 do not fit"),
        ("torch.vstack([v, a, b])", "Tensor 2 (counting from 0) is the odd one"),
    ],
)
def test_a_failed_join_names_the_tensor_and_the_axis(source, words):
    (note,) = run(SETUP + source).error.notes
    assert words in note.text


def test_the_table_marks_the_axis():
    (note,) = failed_join({4: (3, 28), 7: (3, 32), 9: (3, 28)}, noun="sample")
    assert note.figure == (
        "    axis  0   1",
        "sample 4  3  28",
        "sample 7  3  32",
        "              ^",
    )


def test_shapes_that_fit_have_no_note():
    assert failed_join({0: (2, 3), 1: (4, 3)}, 0) == []
