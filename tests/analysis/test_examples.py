import pytest

from tensor_explorer.live.session import Session
from tensor_explorer.running.runner import run
from tensor_explorer.traces.model import Description
from tests.explorers.probing import words

ARRAY = "x = np.array([[4, 1, 2], [10, 30, 20]])\n"
TENSOR = "x = torch.tensor([[4, 1, 2], [10, 30, 20]])\n"


def descriptions(source):
    trace = run(source)
    assert trace.error is None
    notes = (note for step in trace.steps for note in step.notes)
    return [note.text for note in notes if isinstance(note, Description)]


@pytest.mark.parametrize(
    ("source", "phrases"),
    [
        (
            ARRAY + "np.sum(x, axis=0)",
            [
                "axis 0",
                "(2, 3) becomes (3,)",
                "each column",
                "[2] = 22 comes from x[:, 2] = [2, 20]",
            ],
        ),
        (
            TENSOR + "y = x.float().mean(-1, keepdim=True)",
            ["axis 1", "size 1", "one mean for each row", "[1, 0] = 20 comes from x.float()[1, :]"],
        ),
        (ARRAY + "x.argmax(1)", ["one position for each row", "[1] = 1 comes from x[1, :]"]),
        (
            "torch.ones(2, 3, 5, device='meta').sum((0, 2))",
            ["axes (0, 2)", "result[2] comes from input[:, 2, :], which has 10 elements"],
        ),
        (
            TENSOR + "x.gather(1, torch.tensor([[0], [2]]))",
            [
                "x[i, index[i, j]]",
                "which column",
                "has 2 at [1, 0]",
                "result[1, 0] is x[1, 2] = 20",
            ],
        ),
        (
            ARRAY + "np.take_along_axis(x, np.array([[0, 1, 1]]), 0)",
            ["x[index[i, j], j]", "which row", "result[0, 1] is x[1, 1] = 30"],
        ),
        (
            TENSOR + "torch.zeros_like(x).scatter(0, torch.tensor([[0, 1]]), x)",
            ["result[index[i, j], j]", "which row", "so x[0, 1] = 1 is written to result[1, 1]"],
        ),
        (
            "hot = torch.zeros(2, 3)\nhot.scatter_(1, torch.tensor([[2], [0]]), 1)",
            ["hot[i, index[i, j]]", "has 2 at [0, 0], so the value is written to hot[0, 2]"],
        ),
        (
            TENSOR + "x[0].scatter_add(0, torch.tensor([2, 2]), x[1])",
            ["x[1][i] to result[index[i]]", "x[1][0] = 10 is added to result[2]"],
        ),
        (ARRAY + "for n in range(3):\n    (x + n).max(0)", ["[2] = 20"]),
    ],
)
def test_one_note_says_what_was_done(source, phrases):
    [text] = descriptions(source)
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize(
    "source",
    ["x.sum()", "x[0].sum(0)", "x[:0].sum(0)", "x[:1].sum(0)", "torch.max(x, x)", "x.cumsum(0)"],
)
def test_nothing_is_said_where_no_axis_is_in_doubt(source):
    assert descriptions(TENSOR + source) == []


def test_an_open_exercise_is_not_given_away():
    session = Session("playground", {"code": TENSOR + "x.sum(0)"})
    assert "each column" in words(session.explorer)
    session.apply({"do": "hide_spoilers", "wanted": True})
    assert "each column" not in str(session.still_frame())
