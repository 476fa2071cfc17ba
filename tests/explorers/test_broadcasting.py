import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_explorer.core import TensorError
from tests.explorers.probing import (
    any_shapes,
    assert_sound,
    drawn,
    opened,
    run_program,
    small_shapes,
    styled,
    words,
)


@given(small_shapes, small_shapes)
def test_results_and_clashes_are_numpys(a, b):
    explorer = opened("broadcasting", show=f"{a} + {b}")
    arrays = run_program(explorer)[0]
    if "clash" in words(explorer):
        with pytest.raises(ValueError, match="could not be broadcast"):
            arrays["A"] + arrays["B"]
        return
    wanted = [*np.broadcast_arrays(arrays["A"], arrays["B"]), arrays["C"]]
    for key, array in zip(("a", "b", "result"), wanted, strict=True):
        np.testing.assert_array_equal(drawn(explorer, key), array, strict=True)


def test_each_axis_gets_a_verdict():
    text = words(opened("broadcasting", a=(5, 2, 1, 4), b=(2, 3, 3)))
    assert text.endswith("A 5 2 1 4\nB (1) 2 3 3\nC 5 2 3 none\nB equal A clash")
    assert "\nB stretches equal\n" in words(opened("broadcasting"))


def test_ghosts_point_to_the_stored_cell():
    explorer = opened("broadcasting", show="C[1, 2]")
    assert styled(explorer, "b", "ghost") == [(1, 0), (1, 1), (1, 2)]
    assert explorer.scene().block("b").related == [(0, 2)]
    assert "A[1, 2] + B[2] = 6 + 30" in words(explorer)


def test_the_results_that_an_element_feeds_are_marked_and_counted():
    explorer = opened("broadcasting", a=(2, 3, 4), b=(3, 1), index=(0, 1, 0))
    assert styled(explorer, "result", "flagged") == [(n, 1, w) for n, w in np.ndindex(2, 4)]
    assert "one of B feeds 8" in words(explorer)


def test_picking_in_an_operand_keeps_the_axes_along_which_it_stretches():
    explorer = opened("broadcasting", a=(3, 1), b=(4,), index=(1, 2), panels="result")
    explorer.pick("a", (2, 0))
    assert explorer.index == (2, 2)
    explorer.pick("b", (3,))
    assert explorer.index == (2, 3)


def test_a_result_that_is_too_large_gets_a_sentence():
    with pytest.raises(TensorError, match="too large"):
        opened("broadcasting", a=(10**9, 1), b=(10**9,))


@settings(max_examples=60)
@given(
    small_shapes | any_shapes,
    small_shapes | any_shapes,
    st.sampled_from(["none", "result, uses", "alignment, stretch, result, bytes, uses"]),
)
def test_every_state_is_sound(a, b, panels):
    assert_sound("broadcasting", a=a, b=b, panels=panels)
