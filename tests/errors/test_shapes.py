"""The notes on a view, a broadcast or a product that fails."""

import pytest

from tensor_explorer.running.runner import run


def notes(source, topic):
    return [note for note in run(source).error.notes if note.topic == topic]


@pytest.mark.parametrize(
    ("source", "topic", "words"),
    [
        ("np.ones((2, 3)).T.reshape(6, copy=False)", "why", "Axes 0 and 1 cannot merge"),
        ("torch.ones(2, 3).t().view(6)", "why", "Use .reshape"),
        ("np.ones(6).reshape(4, -1)", "why", "6 is not a multiple of 4"),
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
        ("np.ones((2, 3, 4)).transpose(0, 1)", "libraries", "swaps two axes"),
        ("np.ones(6).view(2, 3)", "libraries", "only the dtype"),
    ],
)
def test_says(source, topic, words):
    assert any(words in note.text for note in notes(source, topic))


def test_a_failed_broadcast_shows_the_shapes_aligned_from_the_right():
    [note] = notes("np.ones((2, 3, 4)) * np.ones((5, 4))", "why")
    assert note.figure == ("(2, 3, 4)  2  3  4", "   (5, 4)     5  4", "              ^")


def test_only_a_product_that_would_fit_is_suggested():
    for source in ("np.ones((2, 4)) + np.ones((4, 1))", "np.ones((2, 4)) * np.ones((3, 1))"):
        [note] = notes(source, "why")
        assert "@" not in note.text
