import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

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

fitting = mutually_broadcastable_shapes(
    signature=np.matmul.signature, max_dims=2, min_side=0, max_side=3
).map(lambda shapes: shapes.input_shapes)


@given(fitting | st.tuples(small_shapes, small_shapes))
def test_results_and_errors_are_numpys(shapes):
    explorer = opened("matmul", show="{} @ {}".format(*shapes))
    arrays = run_program(explorer)[0]
    if "is an error" in words(explorer):
        with pytest.raises(ValueError, match=r"matmul|broadcast"):
            arrays["A"] @ arrays["B"]
    else:
        np.testing.assert_array_equal(drawn(explorer, "result"), arrays["C"], strict=True)


@given(fitting.filter(lambda shapes: all(map(all, shapes))), st.sampled_from("ab"), st.data())
def test_the_picked_factor_is_selected_and_its_line_makes_the_result(shapes, key, data):
    explorer = opened("matmul", a=shapes[0], b=shapes[1])
    index = data.draw(st.sampled_from([*np.ndindex(getattr(explorer, key))]))
    explorer.pick(key, index)
    assert explorer.scene().block(key).selected == index
    row, column = ([drawn(explorer, k)[at] for at in styled(explorer, k, "solid")] for k in "ab")
    assert np.dot(row, column) == drawn(explorer, "result")[explorer.index]


def test_the_sum_is_written_out():
    assert words(opened("matmul", show="C[1, 2]")).startswith("C[1, 2] = 113\n= 4×3 + 5×7 + 6×11")


def test_a_long_sum_takes_no_time():
    n = 10**9
    text = words(opened("matmul", a=(n,), b=(n,)))
    assert text.startswith(f"C[()] = {n * (n + 1) * (2 * n + 1) // 6}")


@settings(max_examples=60)
@given(fitting | st.tuples(any_shapes, any_shapes), st.sampled_from(["none", "result"]))
def test_every_state_is_sound(shapes, panels):
    assert_sound("matmul", a=shapes[0], b=shapes[1], panels=panels, term=2)
