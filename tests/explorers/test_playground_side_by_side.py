"""An author's choice of tensors, in place of one step."""

import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.explorers import open_explorer
from tests.explorers.probing import opened, words

CODE = """x = torch.arange(4.).requires_grad_()
y = x.flip(0)
G = torch.tensor([10., 20, 30, 40])
y.backward(G)
"""


def shown(tensors, code=CODE, **more):
    return opened("playground", code=code, tensors=tensors, **more)


def titles(explorer):
    return [[block.title for block in row] for row in explorer.scene().blocks]


def test_rows_signs_and_names_are_as_written_and_a_gradient_has_its_tensors_axes():
    explorer = shown("x(token) -> y | x.grad,G(_)")
    assert titles(explorer) == [["x", "y"], ["x.grad", "G"]]
    assert explorer.settings()["tensors"] == "x(token) → y | x.grad, G(_)"
    x, y, gradient, given = (explorer.scene().block(f"tensor{n}") for n in (1, 2, 3, 4))
    assert (y.sign.text, gradient.sign) == ("→", None)
    assert x.axes == gradient.axes and (x.axes[0].name, given.axes[0].name) == ("token", "axis 0")


@pytest.mark.parametrize("name", ["x", "x.grad"])
def test_an_element_is_followed_forward_and_back(name):
    explorer = shown("x, y, x.grad, G", show=f"{name}[1]")
    assert [block.selected for block in explorer.scene().blocks[0]] == [(1,), (2,), (1,), (2,)]
    assert "x.grad[1] = 30." in words(explorer)
    assert open_explorer("playground", explorer.settings()).scene().focus == explorer.scene().focus


def test_a_tensor_is_shown_as_it_was_last():
    code = "a = torch.zeros(2)\nb = a + 1\nv = a[:1]\nv += 5\nb = b * 7"
    explorer = shown("a, b", code, show="a[0]")
    assert [each.look((0,))[::2][:2] for each in explorer.scene().blocks[0]] == [
        ("5.", "solid"),
        ("7.", "solid"),
    ]


def test_the_steps_are_a_press_or_a_click_on_a_line_away():
    explorer = shown("x, x.grad")
    explorer.show_code_at(2, 6)
    assert titles(explorer)[0] == ["x", "y"]
    assert titles(explorer.apply_settings({"view": "tensors"})) == [["x", "x.grad"]]
    without_cards = shown("x, x.grad", panels="none")
    without_cards.show_code_at(2, 6)
    assert titles(without_cards) == [["x", "x.grad"]]


def test_edited_code_may_lack_a_tensor_or_fail():
    assert "This run has no y." in words(shown("x, y", "x = torch.ones(2)"))
    assert "x has 1 axis, so it is not (a, b)." in words(shown("x(a, b)"))
    assert titles(shown("z", "x = torch.ones(2)")) == [["x"]]
    assert "RuntimeError" in words(shown("x", "x = torch.ones(2)\nx.view(3)"))
    assert "No elements" in words(shown("x", "x = torch.ones(0)"))


@pytest.mark.parametrize("text", ["x y", ", x", "x[0]", "x(", "<b>", ", ".join("abcdefghi")])
def test_a_bad_list_is_refused(text):
    with pytest.raises(TensorError, match=r"List tensors|Up to 8"):
        shown(text)
