import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tensor_explorer.core import TensorError
from tensor_explorer.explorers.shapes import DTYPES, matrix_rank
from tests.explorers.probing import (
    any_shapes,
    assert_sound,
    drawn,
    opened,
    run_program,
    small_shapes,
    words,
)


@given(small_shapes, st.sampled_from(DTYPES))
def test_order_size_and_bytes_are_numpys(shape, dtype):
    array, text = np.zeros(shape, dtype), words(opened("shapes", shape=shape, dtype=dtype))
    assert f"Shape {shape}, order {array.ndim}, size " in text
    assert f" {array.size}.\n" in text
    assert f"each: {array.nbytes} byte" in text


@given(small_shapes.filter(len), st.integers(-1, 0), st.booleans())
def test_sums_are_numpys(shape, axis, keep):
    explorer = opened("shapes", shape=shape, show=f"X.sum(axis={axis}{', keepdims=True' * keep})")
    wanted = run_program(explorer)[0]["X"].sum(axis, keepdims=keep)
    np.testing.assert_array_equal(drawn(explorer, "total"), wanted, strict=True)


@given(arrays(int, st.tuples(st.integers(1, 5), st.integers(1, 5)), elements=st.integers(-3, 3)))
def test_matrix_rank_is_numpys(matrix):
    assert matrix_rank(matrix.tolist()) == np.linalg.matrix_rank(matrix)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (20, 30)])
def test_the_rank_of_a_counting_matrix_comes_from_its_corner(shape):
    explorer = opened("shapes", shape=shape)
    assert f"matrix rank {np.linalg.matrix_rank(drawn(explorer, 'tensor'))}:" in words(explorer)


def test_a_typed_matrix_sets_the_shape_and_goes_when_that_changes():
    explorer = opened("shapes", matrix="1 2; 3 -4; 5 6", summed=0)
    assert drawn(explorer, "total").tolist() == [9, 4]
    explorer.update({"shape": "(2,)"})
    assert drawn(explorer, "tensor").tolist() == [0, 1]


def test_names_stay_with_their_axes():
    explorer = opened("shapes", names="robot, joint", show="X.unsqueeze(1)")
    assert (explorer.shape, explorer.names) == ((2, 1, 3), ("robot", "_", "joint"))
    explorer.show("X.squeeze()")
    explorer.update(explorer.scene().controls[2][0].presets["− robot"])
    assert (explorer.shape, explorer.names) == ((3,), ("joint",))


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"names": "one"}, "takes 2 names, not 1"),
        ({"names": "<b>, x"}, "cannot be a name"),
        ({"matrix": "[[1, 2], [3]]"}, "rows of one length"),
        ({"matrix": "[[0.5]]"}, "not a whole number"),
        ({"matrix": "[[1]]", "shape": "(2, 2)"}, "has shape"),
        ({"summed": "2"}, "no axis 2"),
        ({"show": "X.sum(5)"}, "number of one axis"),
        ({"shape": "(1000000000, 1000000000)"}, "too large"),
    ],
)
def test_a_mistake_gets_a_sentence(given, sentence):
    with pytest.raises(TensorError, match=sentence):
        opened("shapes", **given)


@settings(max_examples=60)
@given(
    small_shapes | any_shapes, st.sampled_from(["none", 0, 1, 3]), st.sampled_from(["no", "yes"])
)
def test_every_state_is_sound(shape, summed, keepdims):
    assert_sound("shapes", shape=shape, summed=summed, keepdims=keepdims)
