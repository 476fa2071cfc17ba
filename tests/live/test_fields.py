"""Fields, their messages and the picture are one state, in whatever order they are filled."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_explorer.explorers import EXPLORERS, open_explorer
from tensor_explorer.live.session import Session
from tensor_explorer.scene.model import Field

TOGETHER = {
    "slicing": {"expression": "X[2]", "shape": "(5, 8, 10, 3)"},
    "reshape-vs-transpose": {"permutation": "(0, 2, 1)", "shape": "(2, 3, 4)", "target": "(3, -1)"},
    "shapes": {"names": "a, b, c, d, e", "shape": "(2, 1, 2, 1, 2)"},
    "strides": {"strides": "(6, 2, 1)", "shape": "(2, 2, 2)", "storage": "11"},
    "einsum": {"pattern": "bij,jk->bik", "a": "(2, 5, 7)", "b": "(7, 3)"},
    "image-batch": {"show": "4, 0, 6, 0", "n": "5", "w": "7"},
    "views": {"shape": "(2, 3, 4)", "a": "t[1, 2, 3:]"},
}
TEXTS = ["2", "5", "0", "x", "(3, 2)", "(2, 3, 4)", "2, 0, 1", "1, 0", "X[2]", "X[1, 2, 3]", "a, b"]


def fill(session, name, text):
    return session.apply({"do": "fill", "name": name, "text": text}).get("error")


def refused(session):
    return session.live_frame()[2]["refused"]


@pytest.mark.parametrize("name", TOGETHER)
def test_every_order_gives_the_state_that_was_typed(name):
    expected = open_explorer(name, TOGETHER[name]).settings()
    for order in permutations(TOGETHER[name].items()):
        session = Session(name)
        for field, text in order:
            fill(session, field, text)
        assert (session.explorer.settings(), refused(session)) == (expected, {}), order


def test_a_refusal_speaks_of_the_shape_on_screen():
    session = Session("slicing")
    assert "size 2" in fill(session, "expression", "X[7]")
    assert fill(session, "shape", "(5, 3)") is None
    assert "size 5" in refused(session)["expression"]["message"]
    assert "two" in fill(session, "shape", "two")
    assert [(name, each["text"]) for name, each in refused(session).items()] == [
        ("shape", "two"),
        ("expression", "X[7]"),
    ]


def test_a_click_a_button_and_another_example_end_a_refusal():
    for action in (
        {"do": "step", "by": 1},
        {"do": "set", "settings": {"n": "3"}},
        {"do": "open", "explorer": "image-batch", "settings": {}},
    ):
        session = Session()
        assert fill(session, "show", "2, 0, 0, 0") and refused(session)
        session.apply(action)
        fill(session, "n", "4")
        assert not refused(session) and session.explorer.index[0] == 0


def test_a_refused_write_keeps_its_own_reason():
    session = Session("views")
    reason = fill(session, "write", "many")
    fill(session, "shape", "(3, 4)")
    assert [each["message"] for each in refused(session).values()] in ([reason], [])
    assert session.explorer.shape == (3, 4)


@given(st.sampled_from(sorted(EXPLORERS.keys() - {"playground"})), st.data())
def test_a_text_that_stays_refused_does_not_fit_the_state_on_screen(name, data):
    session = Session(name)
    for _ in range(4):
        controls = [each for row in session.scene().controls for each in row]
        field = data.draw(st.sampled_from([x.setting for x in controls if isinstance(x, Field)]))
        fill(session, field, data.draw(st.sampled_from(TEXTS)))
    for field, refusal in refused(session).items():
        fresh = Session(name, session.explorer.settings())
        if not fill(fresh, field, refusal["text"]):
            # Then it fits only by undoing something that was typed after it.
            changed = fresh.explorer.settings().items() - session.explorer.settings().items()
            assert dict(changed).keys() - {field, "index"}
