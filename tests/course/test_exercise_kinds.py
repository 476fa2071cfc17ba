"""Judging of code and outcomes, where a learner's answer is far from the expected one."""

from dataclasses import replace

import pytest

from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.model import Exercise
from tensor_explorer.course.questions import make_question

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
    assert make_question(REPAIR, 0).settings == {"code": "y = torch.ones(2, 2)"}


@pytest.mark.parametrize(
    "code", ["y = np.ones(4)", "y = [1, 1, 1, 1]", "y = [*torch.ones(4)]", "y = (1.0,) * 4"]
)
def test_any_container_of_the_right_values_passes(code):
    assert verdicts.judge(make_question(REPAIR, 0), code).correct


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("", "there is none"),
        ("y = None", "y is None, and not a tensor of shape (4,)"),
        ("y = [[1], [1, 1]]", "2 rows of different lengths"),
        ("y = [10**400] * 4", "a list of 4 numbers"),
        ("y = torch.ones(4, device='meta')", "holds no values"),
        ("y = torch.ones(1).expand(10**5, 10**5)", "has shape (100000, 100000)"),
        ("y = np.ones((3000, 3000))", "has shape (3000, 3000)"),
        ("y = torch.ones(4) / 0 * 0", "4 of 4 elements are wrong"),
        ("y = torch.ones(4).view(3)", "Line 1: RuntimeError"),
        ("y = []; y.append(y)", "a list of 1 item"),
    ],
)
def test_a_wild_repair_gets_a_sentence(code, advice):
    verdict = verdicts.judge(make_question(REPAIR, 0), code)
    assert verdict.correct is False
    assert advice in verdict.html


def test_a_function_is_called_on_every_input_until_one_fails():
    checks = "double(0)\ndouble(2)\ndouble(3)\ndouble(4)"
    solution = "def double(n): return 2 * n"
    asked = Exercise("double", "function", 1, "", starter="pass", solution=solution, check=checks)
    verdict = verdicts.judge(asked, "def double(n): return n * n")
    assert verdict == (False, "<p>double(3) gives 9, and it should give 6.</p>")


def test_an_outcome_with_a_misspelt_name_is_the_authors_mistake():
    asked = Exercise("typo", "outcome", 1, "", setup="t = torch.ones(2)", answer="x.view(2)")
    with pytest.raises(verdicts.BrokenExercise, match="NameError"):
        verdicts.expected_answer(asked)


def test_floats_that_are_nearly_the_wanted_integers_are_told_so():
    asked = replace(REPAIR, vary="", starter="y = 0", solution="y = np.arange(1, 3)")
    assert "should hold integers" in verdicts.judge(asked, "y = np.arange(1, 3) + 1e-9").html


@pytest.mark.parametrize("answer", ["0.00001", "np.float64(2e6)", "((2, 3), (4,))", "(0.5, 2)"])
def test_the_solution_that_is_shown_passes(answer):
    asked = Exercise("any", "predict", 1, "What is it?", answer=answer)
    assert verdicts.judge(asked, verdicts.question_for_page(asked)["solution"]).correct
    assert not verdicts.judge(asked, "7").correct


def repaired(solution, answer, starter="0"):
    asked = replace(REPAIR, vary="", starter=f"y = {starter}", solution=f"y = {solution}")
    return verdicts.judge(asked, f"y = {answer}")


BATCH = "torch.arange(8 * 224 * 224 * 3).reshape(8, 224, 224, 3)"
MASKED = "torch.tensor([{}, -1e9, -1e9])"


@pytest.mark.parametrize(
    ("solution", "answer", "advice"),
    [
        (f"{BATCH}.permute(0, 3, 1, 2)", f"{BATCH}.reshape(8, 3, 224, 224)", "in the wrong place"),
        ("np.ones(3, 'float32')", "np.ones(3, 'uint8')", "should hold floats"),
        ("np.ones(3, bool)", "np.ones(3, int)", "should hold booleans"),
        ("np.ones((0, 3))", "np.ones((0, 5))", "should have shape (0, 3)"),
        ("[np.ones((0, 3)), None]", "[np.ones((0, 5)), None]", "should have shape (0, 3)"),
        ("torch.tensor(1.)", "torch.ones(1)", "should have shape ()"),
        (MASKED.format(0.5), MASKED.format(0.6), "1 of 3 elements is wrong"),
        ("torch.arange(1e6, 1e6 + 3)", "torch.arange(1e6, 1e6 + 3) + 1", "3 of 3"),
        ("np.array([np.inf, 1])", "np.array([1e300, 1])", "1 of 2"),
        ("{'a': np.arange(2)}", "{'a': np.arange(2)[::-1]}", "in the wrong place"),
        ("torch.ones(2, 3, device='meta')", "torch.ones(3, 2, device='meta')", "shape (2, 3)"),
        ("torch.ones(1).expand(10**4, 10**4)", "torch.zeros(1).expand(10**4, 10**4)", "wrong"),
    ],
)
def test_a_repair_that_differs_fails(solution, answer, advice):
    verdict = repaired(solution, answer)
    assert verdict.correct is False
    assert advice in verdict.html
    assert repaired(solution, solution).correct


@pytest.mark.parametrize(
    "values",
    ["np.arange(10000., 10006)", "torch.arange(6) + 100000.5", "torch.arange(6) * 1e-9"],
)
def test_a_reshape_is_no_transpose_however_close_the_values(values):
    verdict = repaired(f"({values}).reshape(2, 3).T", f"({values}).reshape(3, 2)")
    assert "4 of 6 elements are in the wrong place" in verdict.html


@pytest.mark.parametrize(
    ("solution", "answer"),
    [
        ("torch.arange(9) / 7", "np.arange(9) * (1 / 7)"),
        ("torch.arange(9)", "np.arange(9, dtype='int32')"),
        ("(torch.arange(9) / 7).mean().item()", "4 / 7"),
        ("torch.zeros(2)", "torch.tensor([0.1, 0.3]) * 3 - torch.tensor([0.3, 0.9])"),
        ("np.array([0.3, 0.1 + 0.2])", "np.array([0.1 + 0.2, 0.3])"),
        ("np.array([np.nan, np.inf, 0.3])", "np.array([np.nan, np.inf, 0.1 + 0.2])"),
    ],
)
def test_another_library_and_rounding_pass(solution, answer):
    assert repaired(solution, answer).correct


def test_the_exact_dtype_counts_where_it_is_the_point():
    verdict = repaired("np.ones(2, 'float32')", "np.ones(2)", starter="np.ones(2)")
    assert "should have dtype float32" in verdict.html
    assert repaired("np.ones(2, 'float32')", "np.ones(2)", starter="np.ones(3)").correct


@pytest.mark.parametrize("answer", ["(", "torch.ones(4).to_sparse()"])
def test_code_that_cannot_be_run_here_is_not_judged(answer):
    assert repaired("torch.ones(4)", answer).correct is None


def test_tensors_too_large_to_compare_are_not_judged():
    row = "torch.arange(10**4).expand(10**4, 10**4)"
    assert repaired(row, f"{row}.T").correct is None


@pytest.mark.parametrize(
    "paste",
    [
        "    def double(n):\n        return 2 * n",
        "Here it is:\n```python\ndef double(n):\n    return 2 * n\n```",
        ">>> def double(n):\n...     return 2 * n\n...\n>>> double(1)\n2",
    ],
)
def test_a_function_may_be_pasted_in_any_form(paste):
    solution = "def double(n): return n + n"
    asked = Exercise("f", "function", 1, "", starter="pass", solution=solution, check="double(3)")
    assert verdicts.judge(asked, paste).correct
    assert "gives 9" in verdicts.judge(asked, paste.replace("2 * n", "3 * n")).html


@pytest.mark.parametrize("library", ["np", "torch"])
@pytest.mark.parametrize(
    ("setup", "answer", "outcome"),
    [
        ("Y = X[[0, 1]]", "Y", "copy"),
        ("Y = X[[0, 1]]; Z = Y[0]", "Y", "copy"),
        ("Y = X[[0, 1]]", "Y[0]", "view"),
        ("Y = X[:1]", "Y", "view"),
        ("X = X[:1]", "X", "view"),
        ("Y, Z = X + 1, X", "Y", "copy"),
        ("", "Y = X[[0, 1]]", "copy"),
        ("", "X.T.tolist()", "copy"),
        ("", "X.reshape(5)", "error"),
    ],
)
def test_an_outcome_is_about_what_came_before(library, setup, answer, outcome):
    setup = f"X = {library}.arange(6).reshape(2, 3)\n{setup}"
    assert (
        verdicts.expected_answer(Exercise("o", "outcome", 1, "", setup=setup, answer=answer))
        == outcome
    )
