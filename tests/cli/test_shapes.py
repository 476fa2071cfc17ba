"""The report of `explain --shapes`."""

import json

import pytest

from tensor_explorer.cli.commands import main
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.reports.as_text import to_text
from tensor_explorer.reports.shapes import to_shapes
from tensor_explorer.running.runner import run

NAMED = "B, T = 2, 3\nx = torch.ones(B, T, 4)\ny = x.transpose(0, 1)"


def report(source, **options):
    return to_shapes(run(source), source, **options)


def test_each_line_has_its_shape_and_marks_in_one_column():
    assert report("x = np.ones((2, 3))\n\n# flat\ny = x.T.reshape(6)\n\n") == (
        "1  x = np.ones((2, 3))  (2, 3)\n2\n3  # flat\n4  y = x.T.reshape(6)   (6,)  [copy]"
    )


def test_every_report_names_the_axes():
    assert report(NAMED).endswith("(T=3, B=2, 4)")
    trace = run(NAMED)
    assert "transpose, view: y is (T=3, B=2, 4) float32" in to_text(trace)
    answer = to_json(trace)
    assert (answer["axes"], answer["steps"][0]["axes"]) == (["T", "B", None], ["B", "T", None])


def test_the_text_labels_steps_as_written_and_the_json_keeps_its_keys():
    trace = run("x = np.ones(2)\nx[:, None] @ x[None]")
    assert "   [:, None], view:" in to_text(trace)
    assert "   @, computed:" in to_text(trace)
    assert [step["operation"] for step in to_json(trace)["steps"][2:]] == ["index", "matmul"]


def test_a_long_line_is_cut_and_its_shape_stays():
    [line] = report("total = np.ones(2)" + " + np.ones(2)" * 20, width=60).split("\n")
    assert len(line) <= 60
    assert line.startswith("1  total = np.ones(2) + ")
    assert line.split()[-2:] == ["...", "(2,)"]


def test_tabs_and_wide_letters_keep_the_column_straight():
    lines = report("if 1:\n\t形状 = np.ones(2)\n\tabcd = np.ones(2)").split("\n")
    assert lines[1:] == ["2      形状 = np.ones(2)  (2,)", "3      abcd = np.ones(2)  (2,)"]


def test_pasted_output_is_left_out():
    text = report(">>> x = np.ones(2)\n>>> x\narray([1., 1.])\n>>> x[None]")
    assert text.split("\n")[:3] == [
        "1  >>> x = np.ones(2)  (2,)",
        "2  >>> x",
        "4  >>> x[None]         (1, 2)",
    ]
    assert "Skipped:\n   line 3" in text


def test_a_line_whose_shape_changes_says_which_turn_it_shows():
    lines = report("for n in 1, 2:\n  np.ones(n)\n  np.ones(3)").split("\n")
    assert lines[1:] == ["2    np.ones(n)  (n=1,)  [turn 1]", "3    np.ones(3)  (3,)"]


def test_layers_then_traps_then_the_error_follow_the_code():
    source = "fc = torch.nn.Linear(3, 1)\nfor _ in range(3):\n"
    source += "  error = fc(torch.ones(4, 3)) - torch.ones(4)\nerror.view(5)"
    text = report(source)
    parts = [
        "(4, 4)  [TRAP]",
        "[ERROR]",
        "fc: Linear",
        "Trap on line 3 (turn 1)",
        "Error on line 4",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert text.count("Trap on line") == 1


def test_unfold_lists_each_layer():
    source = "torch.nn.Sequential(*[torch.nn.Linear(2, 2) for _ in range(3)])(torch.ones(2))"
    assert "0 to 2: 3 × Linear" in report(source)
    assert report(source, unfold=True).count(": Linear") == 3


@pytest.mark.parametrize(
    ("source", "start"), [("", "This made no"), ("x = 1", "This made no"), ("x +", "SyntaxError")]
)
def test_without_steps_there_is_only_the_reason(source, start):
    assert report(source).startswith(start)


def test_several_files_and_a_notebook_keep_their_exit_status(tmp_path, capsys):
    cell = {"cell_type": "code", "source": ["x = np.ones(2)\n", "x.T"], "execution_count": 1}
    good, bad = tmp_path / "good.ipynb", tmp_path / "bad.py"
    good.write_text(json.dumps({"cells": [cell], "nbformat": 4}))
    bad.write_text("np.ones(2).reshape(3)")
    assert main(["explain", "--shapes", str(good)]) == 0
    assert "2  x = np.ones(2)  (2,)" in capsys.readouterr().out
    assert main(["explain", "--shapes", str(bad), str(good)]) == 1
    assert capsys.readouterr().out.count("== ") == 2
    assert main(["explain", "--shapes", str(tmp_path / "absent.py")]) == 2


def test_shapes_and_json_do_not_combine(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["explain", "--shapes", "--json", "-"])
    assert "not allowed with" in capsys.readouterr().err
