"""Each silent bug is questioned on its line, its fixed twin is not, and a fix really fixes."""

import json
from pathlib import Path

import pytest

from tensor_explorer.running.runner import run
from tests.analysis.more_traps import pairs
from tests.analysis.probes import fixed, trap_kinds, trap_lines, traps_of

SAMPLES = json.loads(Path(__file__).with_name("traps.json").read_text(encoding="utf-8"))
# It merges whole axes, as right code does all the time, and only the sizes are unexpected.
MISSED = {"colour-pictures-in-an-mnist-net"}
each_pair = pytest.mark.parametrize("pair", pairs(), ids=lambda pair: pair.id)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["id"])
def test_a_classic_bug_is_flagged_on_its_line_and_its_twin_is_not(engine, sample):
    assert sample["line"] in engine(trap_lines, sample["wrong"])
    assert engine(trap_lines, sample["right"]) == []


@each_pair
def test_bugs_in_other_styles(pair):
    is_caught = bool({pair.line, pair.fixed_line} & {*trap_lines(pair.wrong)})
    assert is_caught == (pair.id not in MISSED)
    assert trap_lines(pair.right) == []


def test_a_fix_gives_what_the_right_code_gives():
    fixes = 0
    for pair in pairs():
        for code in fixed(pair.wrong)[:1]:
            trace = run(f"{code}\nprint(bool({pair.holds}))")
            assert (trace.error, trace.stdout.splitlines()[-1:]) == (None, ["True"]), code
            assert trap_lines(code) == [], code
            fixes += 1
    assert fixes >= 15


def test_every_trap_is_a_question_with_a_title():
    for code in [each["wrong"] for each in SAMPLES] + [pair.wrong for pair in pairs()]:
        for _, trap in traps_of(run(code)):
            assert trap.title and "?" in trap.text, trap


def test_tensors_without_values_have_the_same_traps():
    code = """B, T, C, nh = 8, 1024, 768, 12
x = torch.randn(B, T, C, device="meta")
q = x.view(B, nh, T, C // nh)"""
    assert trap_lines(code) == [3]
    assert fixed(code)[0].endswith("q = x.view(B, T, nh, C // nh).transpose(1, 2)")


@pytest.mark.parametrize(
    "code",
    [
        "A = torch.randn(3, 3)\nA + A.T",
        "a = torch.randn(4)\na[:, None] - a",
        "x = np.linspace(0, 1, 4)\nx + 1j * x[:, np.newaxis]",
        "torch.arange(12).reshape(3, 4).reshape(2, 6)",
        "B, T, V = 2, 3, 5\ntorch.randn(B, T, V).view(-1, V)",
        "T = 3\nq = torch.randn(T, 4)\nq @ q.T + torch.zeros(T)",
        "n_head = 2\ntorch.randn(n_head, 4)  # (nh, d)",
        "x = np.arange(2)  # [0, 1]",
    ],
)
def test_what_only_looks_like_a_trap(code):
    assert trap_lines(code) == []


def test_a_name_in_a_comment_belongs_to_one_call_of_its_function():
    code = (
        "def double(x):\n"
        "    y = x * 2  # (rows, width)\n"
        "    return y{}  # (rows, width)\n"
        "double(torch.ones(2, 3)); double(torch.ones(2, 5))"
    )
    assert trap_kinds(code.format(" + 1")) == []
    assert trap_kinds(code.format(".T")) == [(3, "shape-comment")]


def test_a_comment_after_a_call_has_the_names_of_the_caller():
    code = (
        "def widen(x):\n"
        "    return x @ torch.ones(3, 5)\n"
        "def main(x):\n"
        "    B, C = x.shape\n"
        "    y = widen(x)  # (B, C)\n"
        "main(torch.ones(2, 3))"
    )
    assert [kind for _, kind in trap_kinds(code)] == ["shape-comment"]


@pytest.mark.parametrize("comment", ["(B, T)", "(B, C, T)", "(2, 3, 5)"])
def test_a_comment_that_disagrees(comment):
    code = f"B, T, C = 2, 3, 4\nx = torch.randn(B, T, C)\ny = x * 2  # {comment}"
    assert trap_lines(code) == [3]


def test_a_warning_about_values_is_a_trap_and_one_about_the_future_is_not():
    assert trap_lines("np.ones(2) / 0") == [1]
    trace = run("np.matrix([[1]])")
    assert "PendingDeprecationWarning" in trace.notes[0].text and not traps_of(trace)


def test_a_prediction_from_a_column_still_meets_every_target():
    code = "x, y = np.linspace(0, 1, 4), np.ones(4)\npred = 2 * x[:, None] + 1\npred - y"
    assert trap_lines(code) == [3]
