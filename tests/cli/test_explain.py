"""`explain`: its text and JSON, the files that it reads, and its exit status."""

import io
import json

import pytest

from tensor_explorer.cli.commands import main
from tensor_explorer.cli.explain import Options, explain_files
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.reports.as_text import to_text
from tensor_explorer.running.runner import run


def answer(source):
    return json.loads(json.dumps(to_json(run(source)), allow_nan=False))


def test_nan_and_infinities_are_strings():
    assert answer("np.array([np.nan, np.inf, -np.inf, 1])")["values"] == ["nan", "inf", "-inf", 1]


@pytest.mark.parametrize(
    ("source", "has_values"),
    [
        ("np.ones(10_000)", True),
        ("np.ones(10_001)", False),
        ("np.ones((10**8, 0))", False),
        ("torch.ones(2, device='meta')", False),
        ("np.ones(2, complex)", True),
    ],
)
def test_values_are_left_out_of_large_answers(source, has_values):
    found = answer(source)
    assert ("shape" in found, "values" in found) == (True, has_values)


def test_without_a_final_tensor_the_answer_is_the_last_one_made_or_written():
    assert answer("a = np.ones(2)\nb = np.ones(3)\na[0] = 5\nprint(b.shape)")["values"] == [5, 1]
    assert "shape" not in answer("1 + 1")


def test_text_gives_steps_reasons_and_the_result():
    text = to_text(run("x = np.arange(6).reshape(2, 3)\nprint('hi')\nx.T.reshape(6)"))
    assert "4. line 3: .reshape(6)\n   reshape, copy of 48 bytes: (6,) int64" in text
    assert "Why: This had to copy." in text
    assert "Printed:\n   hi" in text
    assert text.endswith("[0 3 1 4 2 5]")


def test_text_says_when_steps_are_left_out():
    assert "Steps 2 to 249: 248 more turns" in to_text(run("for _ in range(250): np.ones(1)"))


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_reads_files_as_editors_save_them(tmp_path, capsys, encoding):
    path = tmp_path / "snippet.py"
    path.write_bytes("x = np.ones(1)\r\nprint(“café”)\r\n".encode(encoding))
    assert explain_files([str(path)], Options(json=True)) == 0
    assert json.loads(capsys.readouterr().out)["stdout"] == "café\n"


@pytest.mark.parametrize(
    ("first_line", "word", "encoding"),
    [
        ("# -*- coding: cp1251 -*-", "Тензор", "cp1251"),
        ("# vim: set fileencoding=shift_jis :", "テンソル", "shift_jis"),
        ("# coding: latin-1", "Ã©", "latin-1"),
        ("# coding: utf-8", "é", "cp1252"),
        ("mode = dict(encoding='latin-1')", "€", "utf-8"),
        ("", "\x1b[1mbold", "ascii"),
    ],
)
def test_reads_short_files_and_coding_lines(tmp_path, capsys, first_line, word, encoding):
    path = tmp_path / "snippet.py"
    path.write_bytes(f"{first_line}\nprint('{word}')\n".encode(encoding))
    assert explain_files([str(path)], Options(json=True)) == 0
    assert json.loads(capsys.readouterr().out)["stdout"] == f"{word}\n"


def test_later_files_run_after_an_error(tmp_path, capsys, monkeypatch):
    (tmp_path / "bad.py").write_text("np.ones(2)[5]")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"np.ones(2)")))
    assert explain_files([str(tmp_path / "bad.py"), "-"], Options(json=True)) == 1
    bad, good = map(json.loads, capsys.readouterr().out.splitlines())
    assert (bad["error"]["type"], good["shape"]) == ("IndexError", [2])


@pytest.mark.parametrize("name", ["missing.py", ".", "picture.png", "hex.py"])
def test_an_unreadable_file_is_a_wrong_call(tmp_path, capsys, name):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (tmp_path / "hex.py").write_text("# coding: hex")
    assert explain_files([str(tmp_path / name)], Options()) == 2
    assert capsys.readouterr().err.startswith("Cannot read")


def test_skipped_lines_are_listed():
    source = "!ls\nx = np.ones((2, 1))\nprint(x)\n[[1.]\n [1.]]"
    assert "Skipped:\n   line 1: shell command\n   lines 4 to 5: output\n" in to_text(run(source))
    assert answer(source)["skipped"][0] == {"line": 1, "reason": "shell command"}
    assert answer("np.ones(2)")["skipped"] == []


def test_a_notebook_may_have_megabytes_of_output(tmp_path, capsys):
    cell = {"cell_type": "code", "outputs": [{"text": "é" * 10**6}], "source": "np.arange(2)"}
    (tmp_path / "big.ipynb").write_text(json.dumps({"cells": [cell, cell]}))
    assert explain_files([str(tmp_path / "big.ipynb")], Options(json=True)) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["stdout"], found["values"]) == ("array([0, 1])\n", [0, 1])


def test_a_damaged_notebook_cannot_be_read(tmp_path, capsys):
    (tmp_path / "cut.ipynb").write_text('{"cells": [')
    assert explain_files([str(tmp_path / "cut.ipynb")], Options()) == 2
    assert capsys.readouterr().err.endswith("its JSON is cut short or broken on line 1.\n")


def test_flags_give_more_time_and_unfold_repeats(tmp_path, capsys):
    path = tmp_path / "slow.py"
    path.write_text("import time\nfor _ in range(30): np.ones(1)\ntime.sleep(99)")
    assert main(["explain", "--seconds", "60", "--unfold", str(path)]) == 1
    printed = capsys.readouterr().out
    assert "the 60 seconds" in printed and "17. line 2" in printed
    with pytest.raises(SystemExit):
        main(["explain", "--seconds", "0", str(path)])


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("category", ["ResourceWarning", "ImportWarning", "FutureWarning"])
def test_a_warning_that_is_not_about_results_passes_the_gate(tmp_path, category, real):
    (path := tmp_path / "a.py").write_text(
        f"import warnings\nwarnings.warn('x', {category})\nnp.ones(2)"
    )
    assert explain_files([str(path)], Options(traps=True, real=real)) == 0


def test_a_real_script_may_hand_its_output_to_a_child_and_close_it(tmp_path, capfd):
    (path := tmp_path / "a.py").write_text(
        "import subprocess, sys\nprint('one')\n"
        "subprocess.run([sys.executable, '-c', 'print(2)'], stdout=sys.stdout)\n"
        "print('three')\nsys.stdout.close()"
    )
    assert explain_files([str(path)], Options(json=True, real=True)) == 0
    assert json.loads(capfd.readouterr().out)["stdout"].split() == ["one", "2", "three"]


def test_a_real_script_may_wrap_its_output_anew_and_keep_it(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(io, "kept", [], raising=False)
    (path := tmp_path / "a.py").write_text(
        "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.detach(), 'utf-8')\n"
        "io.kept.append(sys.stdout)\nfor each in io.kept: print('hi', file=each, flush=True)"
    )
    assert explain_files([str(path)] * 2, Options(json=True, real=True)) == 0
    answers = map(json.loads, capfd.readouterr().out.splitlines())
    assert [each["stdout"] for each in answers] == ["hi\n"] * 2


def test_a_librarys_warnings_are_among_the_runs_notes():
    notes = answer("a = np.ones(2, int) // 0\nb = np.nan_to_num(np.log(np.zeros(2)))")["notes"]
    assert [(note["topic"], note["text"].split()[-1]) for note in notes] == [
        ("trap", "floor_divide"),
        ("simulation", "log"),
    ]
