"""What `explain` says of a run's traps, their fixes, and who sees whom."""

import json

import pytest

from tensor_explorer.cli.explain import Options, explain_files
from tests.explorers.dependence_programs import DECODER, LEAKY

HEADS = """B, T, nh, hs = 2, 4, 3, 5
x = np.ones((B, T, nh * hs))
q = x.reshape(B, nh, T, hs)  # split
"""


@pytest.fixture
def explain(tmp_path, capsys):
    def run(code, as_json=False, **options):
        (path := tmp_path / "model.py").write_text(code)
        assert explain_files([str(path)], Options(json=as_json, **options)) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else printed

    return run


@pytest.mark.parametrize("shapes", [False, True])
def test_the_text_has_the_line_and_a_grid_only_for_a_leak(explain, shapes):
    assert explain(DECODER, shapes=shapes).endswith("model: B independent · T causal · C mixed\n")
    text = explain(LEAKY, shapes=shapes)
    assert "Kind: future-leak" in text and "result at T = 1 # # X . . .\n" in text


def test_the_json_has_the_dependence_and_the_traps(explain):
    answer = explain(LEAKY, Options(json=True))
    [dependence], [trap] = answer["dependence"], answer["traps"]
    assert (dependence["name"], dependence["input"]) == ("model", "x")
    axes = [(axis["name"], axis["leaks"]) for axis in dependence["axes"]]
    assert axes == [("B", False), ("T", True), ("C", False)]
    assert [*trap] == ["file", "line", "kind", "text", "fix"]
    assert (trap["file"], trap["line"], trap["kind"]) == (answer["file"], 13, "future-leak")
    assert trap["text"] in [note["text"] for step in answer["steps"] for note in step["notes"]]


def test_a_fix_is_given_only_where_it_was_tried(explain):
    fix = "q = x.reshape(B, T, nh, hs).transpose(0, 2, 1, 3)  # split"
    assert explain(HEADS, Options(json=True))["traps"][0]["fix"] == fix
    assert f"Probably meant: {fix}" in explain(HEADS)
    real = explain("import numpy as np\n" + HEADS, as_json=True, real=True)
    assert real["traps"][0]["fix"] is None and real["dependence"] == []
    assert "not tried" in explain("import numpy as np\n" + HEADS, real=True)
