"""The examples in the pages for authors make a lesson that passes `check`."""

import re
from pathlib import Path

from tensor_explorer.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    found = re.findall(
        r"^(`{3,})markdown\n(.*?)^\1$", (DOCS / page).read_text("utf-8"), re.S | re.M
    )
    return [text for _, text in found]


def test_the_examples_make_a_lesson_without_mistakes(tmp_path, capsys):
    lesson, exercise, grids, front_matter, boxes = examples("authoring.md")
    [formulas] = examples("formulas.md")
    path = tmp_path / "rows.md"
    path.write_text("\n".join([front_matter, lesson, formulas, exercise, boxes, grids]), "utf-8")
    assert main(["check", str(tmp_path)]) == 0
    assert capsys.readouterr().out == f"{path}: ok\n"
