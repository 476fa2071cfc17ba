"""Judging of code and outcomes, where a learner's answer is far from the expected one."""

from dataclasses import replace

import pytest

from tensor_explorer.course import judging
from tensor_explorer.course.model import Exercise
from tensor_explorer.course.questions import question

REPAIR = Exercise(
    "flatten",
    "repair",
    1,
    "Flatten it.",
    vary="n = pick(2, range(3, 9))",
    starter="y = torch.ones({{n}}, 2)",
    solution="y = torch.ones({{n}} * 2)",
    check="y",
    explorer="playground",
)


def test_a_repair_opens_its_starter_in_the_playground():
    assert question(REPAIR, 0).settings == {"code": "y = torch.ones(2, 2)"}


@pytest.mark.parametrize(
    "code", ["y = np.ones(4)", "y = [1, 1, 1, 1]", "y = [*torch.ones(4)]", "y = (1.0,) * 4"]
)
def test_any_container_of_the_right_values_passes(code):
    assert judging.judge(question(REPAIR, 0), code).correct


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("", "there is none"),
        ("y = None", "right sort of value"),
        ("y = [[1], [1, 1]]", "right sort of value"),
        ("y = [10**400] * 4", "right sort of value"),
        ("y = torch.ones(4, device='meta')", "right sort of value"),
        ("y = torch.ones(1).expand(10**5, 10**5)", "too large"),
        ("y = np.ones((3000, 3000))", "too large"),
        ("y = torch.ones(4) / 0 * 0", "4 of 4 elements are wrong"),
        ("y = torch.ones(4).view(3)", "Line 1: RuntimeError"),
        ("y = []; y.append(y)", "right sort of value"),
    ],
)
def test_a_wild_repair_gets_a_sentence(code, advice):
    verdict = judging.judge(question(REPAIR, 0), code)
    assert not verdict.correct
    assert advice in verdict.html


def test_a_function_is_called_on_every_input_until_one_fails():
    checks = "double(0)\ndouble(2)\ndouble(3)\ndouble(4)"
    solution = "def double(n): return 2 * n"
    asked = Exercise("double", "function", 1, "", starter="pass", solution=solution, check=checks)
    verdict = judging.judge(asked, "def double(n): return n * n")
    assert verdict == (False, "<p>double(3) gives 9, and it should give 6.</p>")


def test_an_outcome_with_a_misspelt_name_is_the_authors_mistake():
    asked = Exercise("typo", "outcome", 1, "", setup="t = torch.ones(2)", answer="x.view(2)")
    with pytest.raises(judging.BrokenExercise, match="NameError"):
        judging.expected(asked)


def test_floats_that_are_nearly_the_wanted_integers_are_told_so():
    asked = replace(REPAIR, vary="", starter="y = 0", solution="y = np.arange(1, 3)")
    assert "very close" in judging.judge(asked, "y = np.arange(1, 3) + 1e-9").html


@pytest.mark.parametrize("answer", ["0.00001", "np.float64(2e6)", "((2, 3), (4,))", "(0.5, 2)"])
def test_the_solution_that_is_shown_passes(answer):
    asked = Exercise("any", "predict", 1, "What is it?", answer=answer)
    assert judging.judge(asked, judging.presented(asked)["solution"]).correct
    assert not judging.judge(asked, "7").correct
