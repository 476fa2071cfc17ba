"""Multiple choice, `forbid`, and a wrong tensor as two grids."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tensor_explorer.course.findings import collect_findings
from tensor_explorer.course.judging import verdicts
from tensor_explorer.course.judging.diff_picture import draw_difference
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_lesson

VERSION_2 = Path(__file__).parents[1] / "fixtures/lesson-v2.md"
CHOICE, OUTER = read_lesson(VERSION_2).exercises


def test_format_2_passes_the_check():
    assert [*collect_findings(VERSION_2)] == [(VERSION_2, [])]


def test_each_option_has_its_own_verdict_and_follows_the_question():
    asked = make_question(CHOICE, 0)
    assert verdicts.judge(asked, "A") == (False, "<p>That forgets the factor of 2.</p>\n")
    assert verdicts.judge(asked, "B") == (True, "<p>Each element counts 2 times.</p>\n")
    assert verdicts.judge(asked, "Z").correct is None
    shown = verdicts.question_for_page(make_question(CHOICE, 1))
    assert shown["solution"] == "B" and "<code>3</code>" in shown["options"]["B"]
    assert "&amp; &lt;b&gt;" in shown["options"]["C"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("right: All `{{n}}`\n", "", "needs `right:`"),
        ("wrong: All `1` =>", "right: All `1` =>", "`right` is given twice"),
        (" => That forgets the factor of {{n}}.", "", "write a wrong option as"),
        ("=> That forgets the factor of {{n}}.", "=>", "a wrong one has advice"),
        ("wrong: All `1`", "wrong: [All](show)", "with no link"),
        ("wrong: All `1`", "wrong: All `2`", "two options read the same"),
        ("outer, matmul", "outer, matmull", "`matmull` is neither"),
        ("a[:, None] * b", "torch.ger(a, b)", "the solution uses what is forbidden"),
        ("x.grad\n```", "y.grad\n```", "This run has no y.grad"),
    ],
)
def test_a_mistake_in_the_new_fields_is_reported(tmp_path, old, new, cause):
    (lesson := tmp_path / "lesson.md").write_text(VERSION_2.read_text().replace(old, new))
    [(_, [found])] = collect_findings(lesson)
    assert cause in str(found)


def verdict(body, before=""):
    return verdicts.judge(OUTER, f"{before}def f(a, b):\n    {body}")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return torch.outer(a, b)", "Line 2 uses outer,"),
        ("return a.outer(b)", "uses outer,"),
        ("return torch.ger(a, b)", "uses outer (torch.ger)"),
        ("g = getattr(torch, 'out' + 'er'); return g(a, b)", "uses outer (g)"),
        ("from torch import outer as o; return o(a, b)", "uses outer (o)"),
        ("return np.multiply.outer(a.numpy(), b.numpy())", "uses outer"),
        ("return a[:, None] @ b[None]", "uses matmul (@)"),
        ("return a[:, None].mm(b[None])", "uses matmul (mm)"),
        ("return torch.stack([x * b for x in a])", "runs a loop"),
        ("r = []\n    while len(r) < 3: r += [a[len(r)] * b]\n    return torch.stack(r)", "a loop"),
        ("return torch.stack([*map(b.mul, a)])", "loops over a tensor"),
        ("return torch.stack([*map(lambda x: x * b, a.tolist())])", "as a loop would"),
        (
            "return torch.cat([a[0] * b[None], f(a[1:], b)]) if len(a) else a.view(0, 3)",
            "as a loop",
        ),
        ("return np.vectorize(np.multiply)(a.numpy()[:, None], b.numpy())", "inside vectorize"),
    ],
)
def test_no_other_spelling_gets_round_a_rule(body, said):
    assert verdicts.judge(replace(OUTER, forbid=[]), f"def f(a, b):\n    {body}").correct
    correct, html = verdict(body)
    assert correct is False and said in html


def test_a_library_function_under_the_wanted_name_is_seen():
    assert "Your code uses outer" in verdicts.judge(OUTER, "f = torch.outer").html


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("outer = a[:, None] * b  # no torch.outer, for sure\n    return outer", ""),
        ("if False:\n        for x in a: torch.outer(a, b)\n    return a[:, None] * b", ""),
        ("x, y, z = a\n    return torch.stack([x * b, y * b, z * b])", ""),
        ("return up(a) * up(up(b)).view(-1)", "def up(v):\n    return v[..., None]\n"),
        ("return up(a) * up(b).T", "up = lambda v: v[:, None]\n"),
    ],
)
def test_only_what_ran_counts_and_the_check_may_do_as_it_likes(body, before):
    assert verdict(body, before).correct


def test_a_repair_keeps_to_its_rules_too():
    asked = replace(
        OUTER, kind="repair", starter="y = 0", solution="y = torch.ones(2, 2)", check="y"
    )
    assert verdicts.judge(asked, "y = torch.ones(2, 2)").correct
    assert "rules out" in verdicts.judge(asked, "v = torch.ones(2)\ny = v.outer(v)").html


def test_a_wrong_tensor_is_two_grids_with_the_differences_marked():
    html = verdict("return (a[:, None] * b).clamp(max=3)").html
    assert ">expected<" in html and ">yours<" in html and "[[" not in html
    assert re.findall(r"At (\[.*?\]), 6 is expected, not 3", html) == ["[2, 0]", "[2, 1]", "[2, 2]"]
    assert html.count("var(--flag)") == 6


def test_grids_of_different_shapes_have_no_marks_and_huge_ones_are_not_drawn():
    html = draw_difference(np.ones(3), np.ones((3, 3)))
    assert "Expected shape (3, 3), and yours has (3,)" in html and "--flag" not in html
    assert (
        draw_difference(np.ones(10**5), np.zeros(10**5)) == draw_difference(None, np.ones(2)) == ""
    )
