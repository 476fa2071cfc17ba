"""What a learner is told about wrong code, and about a known mistake, is true."""

from html import unescape

import pytest

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.model import Exercise


def told(body, solution="return x.amax(1)", forbid=()):
    """The feedback on a function of a 2 by 3 tensor."""
    asked = Exercise("f", "function", 1, "", starter="pass", forbid=[*forbid])
    asked.solution, asked.check = f"def f(x):\n    {solution}", "f(torch.arange(6.).view(2, 3))"
    verdict = verdicts.judge(asked, f"def f(x):\n    {body}")
    assert verdict.correct is False
    return unescape(verdict.html)


def told_of_repair(code, solution):
    asked = Exercise("r", "repair", 1, "", starter="y = 0", solution=solution, check="y")
    return unescape(verdicts.judge(asked, code).html)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("x.max(1)", "a pair (values, indices), and not a tensor of shape (2,). Take its .values"),
        ("x.sum", "the method sum, and not a tensor of shape (2,). It was not called"),
        ("torch.sum", "the function sum"),
        ("x.shape[:1]", "the shape (2,)"),
        ("x.sum().item()", "the number 15.0"),
        ("x, x", "a tuple of 2 tensors of shape (2, 3)"),
        ("x[0].tolist()", "a list of 3 numbers"),
        ("(row for row in x)", "an object of type generator"),
        ("'x'", "the string 'x'"),
    ],
)
def test_a_result_is_called_what_it_is(result, words):
    start, solution = "x = torch.arange(6.).view(2, 3)\ny = ", "x.amax(1)"
    for feedback in (told(f"return {result}"), told_of_repair(start + result, start + solution)):
        assert words in feedback and "<svg" not in feedback


def test_of_two_pairs_the_part_that_differs_is_named():
    assert ".values: That has shape (3,)" in told("return x.max(0)", "return x.max(1)")
    assert "[1] gives None" in told("return x, None", "return x, x")


def test_a_wrong_shape_or_string_is_not_called_another_sort_of_thing():
    shape = "y = torch.ones(2, 3).shape"
    assert "y is (3, 2), which is not the right" in told_of_repair("y = torch.Size([3, 2])", shape)
    assert "and not a shape with 2 axes" in told_of_repair("y = torch.Size([6])", shape)
    assert "not the right value" in told_of_repair("y = 'a'", "y = 'b'")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x.amax(1)", "f has no return statement"),
        ("x.amax(1); return", "f has no return statement"),
        ("if x.ndim == 3: return x", "without reaching a return"),
    ],
)
def test_a_missing_return_is_named(body, words):
    assert words in told(body)
    assert words in told(body, "return 3")
    code = "def f(x):\n    {}\ny = f(torch.ones(2, 3))"
    for use in ("", " + 1"):
        assert words in told_of_repair(code.format(body) + use, code.format("return x"))


def test_none_from_elsewhere_is_not_blamed_on_a_return():
    feedback = told("return x.tolist().sort()")
    assert "gives None" in feedback and "return" not in feedback


def test_only_lines_of_the_editor_are_named():
    assert "raises RuntimeError on line 3:" in told("y = x\n    return y.view(5)")
    assert "raises TypeError: " in told("pass\nf = 3")


def test_an_error_does_not_recommend_what_is_ruled_out():
    assert "flip" in told("return x[:, ::-1]")
    assert "flip" not in (feedback := told("return x[:, ::-1]", forbid=["flip"]))
    assert "no negative strides" in feedback


def test_mistakes_that_give_one_value_are_offered_as_possibilities():
    mistakes = [("3", "Add 1."), ("1 + 2", "Pad twice."), ("6 / 2", "Add 1."), ("2", "Other.")]
    asked = Exercise("any", "predict", 1, "", answer="4", mistakes=mistakes)
    html = verdicts.judge(asked, "3").html
    assert html.startswith("<p>More than one mistake")
    assert html.endswith("<ul><li>Add 1.</li><li>Pad twice.</li></ul>")
    assert verdicts.judge(asked, "2").html == "Other."


def test_a_mistake_of_none_never_applies():
    asked = Exercise("r", "repair", 1, "", starter="y = 0", solution="y = 1", check="y")
    asked.mistakes = [("None", "Never.")]
    assert "Never" not in verdicts.judge(asked, "y = None").html
