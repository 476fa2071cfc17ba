import pytest

from tensor_explorer.running.runner import run


def notes(source, topic):
    trace = run(source)
    found = [note for step in trace.steps for note in step.notes]
    return [
        note
        for note in (*found, *(trace.error.notes if trace.error else ()))
        if note.topic == topic
    ]


@pytest.mark.parametrize(
    ("source", "topic", "words"),
    [
        ("np.ones((2, 3)).T.reshape(6)", "why", "but 1 ≠ 3 × 2 = 6"),
        ("np.ones((2, 3)).T.reshape(6, copy=False)", "why", "Axes 0 and 1 cannot merge"),
        ("torch.ones(2, 3).t().reshape(6)", "why", "Axes 0 and 1 cannot merge"),
        ("torch.ones(2, 3).t().view(6)", "why", "Use .reshape"),
        ("np.ones(6).reshape(4, -1)", "why", "6 is not a multiple of 4"),
        ("np.ones(6)[::2].ravel()", "why", "reshape(-1) would give a view"),
        ("np.ones((3, 4)) + np.ones(3)", "why", "Shape (3, 1) would fit"),
        ("x = np.ones(3)\nx += np.ones((2, 3))", "why", "cannot grow"),
        ("np.ones((3, 4))[:, 1] = np.ones((3, 1))", "why", "(3, 1) has to stretch to (3,)"),
        ("np.ones((5, 2, 3)) @ np.ones((5, 3))", "why", "[..., None]"),
        ("np.ones((2, 4)) * np.ones((4, 1))", "why", "write @: (2, 4) @ (4, 1) gives (2, 1)."),
        (
            "np.dot(np.ones((1, 4)), np.ones((1, 4)))",
            "why",
            "rows. For their dot product, transpose the second",
        ),
        (
            "torch.ones(4, 1) @ torch.ones(4, 1)",
            "why",
            "columns. For their dot product, transpose the first",
        ),
        ("torch.ones(3, 2, 4) * torch.ones(4, 5)", "why", "@ (4, 5) gives (3, 2, 5)."),
        ("np.ones((5, 2)) @ np.ones(5)", "why", "axis on the left would fit"),
        ("np.ones((3, 1)) - np.ones(3)", "trap", "broadcasts to (3, 3)"),
        ("torch.ones(3) == torch.ones(3, 1)", "trap", "broadcasts to (3, 3)"),
        ("torch.ones(4, 5, 3).view(3, 4, 5)", "trap", ".permute(2, 0, 1)"),
        ("np.squeeze(np.ones((1, 6, 1)))", "trap", "batch of one"),
        ("torch.ones(1, 6, 1).squeeze()", "trap", "batch of one"),
        ("x = np.ones(4)\nx[x > 0][0] = 5", "trap", "temporary copy, made by x[x > 0], so x"),
        ("x = torch.ones(4)\nx[[0, 1]].zero_()", "trap", "temporary copy"),
        ("x = np.ones((2, 2))\ny = x.flatten()\ny[0] = 1", "trap", "so x does not change"),
        ("np.ones((2, 3)).transpose(0, 1)", "libraries", "swaps two axes"),
        ("np.ones((2, 3, 4)).transpose(0, 1)", "libraries", "swaps two axes"),
        ("np.ones(6).view(2, 3)", "libraries", "only the dtype"),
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


def test_a_failed_broadcast_shows_the_shapes_aligned_from_the_right():
    [note] = notes("np.ones((2, 3, 4)) * np.ones((5, 4))", "why")
    assert note.figure == ("(2, 3, 4)  2  3  4", "   (5, 4)     5  4", "              ^")


def test_only_a_product_that_would_fit_is_suggested():
    for source in ("np.ones((2, 4)) + np.ones((4, 1))", "np.ones((2, 4)) * np.ones((3, 1))"):
        [note] = notes(source, "why")
        assert "@" not in note.text
