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


def values(explorer):
    """The digits of each vector on show, by its title."""
    blocks = (block for row in explorer.scene().blocks for block in row)
    return {x.title: " ".join(x.look((n,)).text for n in range(x.shape[0])) for x in blocks}


LOOP = """w = torch.zeros(2, requires_grad=True)
optimizer = torch.optim.SGD([w], lr=1)
for turn in range({turns}):
    {start}
    (w * torch.tensor([1., 2.]) * (turn + 1 == {turns})).sum().backward()
    optimizer.step()
    {end}
"""


@pytest.mark.parametrize("turns", [3, 150])
@pytest.mark.parametrize(
    ("start", "end", "gradient"),
    [
        ("w.grad = None", "pass", "1. 2."),
        ("optimizer.zero_grad()", "pass", "1. 2."),
        ("pass", "w.grad = None", None),
        ("pass", "kept = w.grad; w.grad = None", None),
        ("pass", "optimizer.zero_grad()", None),
        ("pass", "optimizer.zero_grad(set_to_none=False)", "0. 0."),
        ("pass", "w.grad.zero_()", "0. 0."),
        ("pass", "w.grad.data.zero_()", "0. 0."),
        ("pass", "w.grad = torch.zeros(2)", "0. 0."),
    ],
)
def test_a_gradient_is_shown_as_the_loop_left_it(turns, start, end, gradient):
    explorer = shown("w, w.grad", LOOP.format(turns=turns, start=start, end=end))
    assert values(explorer) == {"w": "-1. -2."} | ({"w.grad": gradient} if gradient else {})
    assert ("w.grad is None." in words(explorer)) == (gradient is None)
    assert values(open_explorer("playground", explorer.settings())) == values(explorer)


@pytest.mark.parametrize("tensors", ["x", "x.grad", "x, x.grad, G"])
@pytest.mark.parametrize(
    ("ending", "sentence"),
    [
        ("del x", "x has been deleted."),
        ("x = None", "x is None."),
        ("x = 3", "x is of type int, not a tensor."),
        ("x = x.tolist()", "x is of type list, not a tensor."),
    ],
)
def test_a_name_that_holds_no_tensor_is_not_drawn(tensors, ending, sentence):
    explorer = shown(tensors, CODE + ending)
    assert [*values(explorer)] == ["G"] * ("G" in tensors)
    assert words(explorer).count(sentence) == 1
    assert titles(explorer.apply_settings({"view": "steps"}))


@pytest.mark.parametrize("library", ["np", "torch"])
@pytest.mark.parametrize(
    ("ending", "a", "b"),
    [
        ("a = b", "5 6", "5 6"),
        ("a, b = b, a", "5 6", "0 1"),
        ("old = a\na = a + 1\na = old", "0 1", "5 6"),
        ("def f(a):\n    a = a * 9\n    return a + 1\nf(b)", "0 1", "5 6"),
        ("held = [a]\nfor n in range(300):\n    held[0][0] += 1", "300 1", "5 6"),
    ],
)
def test_a_name_is_shown_with_the_tensor_that_it_ends_with(library, ending, a, b):
    explorer = shown("a, b", f"a = {library}.arange(2)\nb = a + 5\n{ending}", show="a[0]")
    assert values(explorer) == {"a": a, "b": b}
    assert words(explorer).startswith(f"a[0] = {a.split()[0]}")


def test_a_layers_parameter_and_a_functions_variable_can_be_shown():
    code = "layer = torch.nn.Linear(2, 2)\nlayer(torch.ones(2)).sum().backward()\n"
    assert values(shown("bias, bias.grad", code))["bias.grad"] == "1. 1."
    cleared = shown("bias, bias.grad", code + "layer.zero_grad()")
    assert [*values(cleared)] == ["bias"] and "bias.grad is None." in words(cleared)
    code = "def f():\n    inner = torch.ones(2)\n    return inner + 1\nf()"
    assert values(shown("inner", code)) == {"inner": "1. 1."}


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
