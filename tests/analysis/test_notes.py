"""The notes on steps that ran without an error."""

import pytest

from tensor_explorer.running.runner import run


def notes(source, topic):
    return [note for step in run(source).steps for note in step.notes if note.topic == topic]


@pytest.mark.parametrize(
    ("source", "topic", "words"),
    [
        ("np.ones((2, 3)).T.reshape(6)", "why", "but 1 ≠ 3 × 2 = 6"),
        ("torch.ones(2, 3).t().reshape(6)", "why", "Axes 0 and 1 cannot merge"),
        ("np.ones(6)[::2].ravel()", "why", "reshape(-1) would give a view"),
        ("np.ones((3, 1)) - np.ones(3)", "trap", "broadcasts to (3, 3)"),
        ("torch.ones(3) == torch.ones(3, 1)", "trap", "broadcasts to (3, 3)"),
        ("torch.ones(4, 5, 3).view(3, 4, 5)", "trap", ".permute(2, 0, 1)"),
        ("np.squeeze(np.ones((1, 6, 1)))", "trap", "batch of one"),
        ("torch.ones(1, 6, 1).squeeze()", "trap", "batch of one"),
        ("x = np.ones(4)\nx[x > 0][0] = 5", "trap", "temporary copy, made by x[x > 0], so x"),
        ("x = torch.ones(4)\nx[[0, 1]].zero_()", "trap", "temporary copy"),
        ("x = np.ones((2, 2))\ny = x.flatten()\ny[0] = 1", "trap", "so x does not change"),
        ("np.ones((2, 3)).transpose(0, 1)", "libraries", "swaps two axes"),
        ("torch.ones(2).repeat(2)", "libraries", "NumPy's tile"),
        ("np.ones((2, 4, 3, 2))[:, [1, 3], :, 1]", "libraries", "puts the list's axis first"),
    ],
)
def test_says(source, topic, words):
    assert any(words in note.text + getattr(note, "meant", "") for note in notes(source, topic))


@pytest.mark.parametrize(
    "source",
    [
        "np.ones((3, 1)) - np.ones((3, 1))",
        "np.ones((1, 3)).reshape(3, 1)",
        "np.ones((1, 6)).squeeze(0)",
        "torch.ones(1, 6).squeeze(dim=0)",
        "np.squeeze(np.ones((1, 6)), axis=0)",
        "x = np.ones(4)\nx[[0, 1]] += 1",
        "x = np.ones(4)\ny = x.copy()\ny[0] = 5",
        "x = torch.ones(4)\ny = x[[0, 1]].add_(1)",
    ],
)
def test_sees_no_trap_in(source):
    assert notes(source, "trap") == []
