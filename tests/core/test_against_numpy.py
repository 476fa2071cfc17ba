"""The core, held against NumPy: every small case, then seeded random larger ones."""

import itertools
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tensor_explorer.core import Layout, Tensor, TensorError
from tensor_explorer.core.broadcasting import broadcast_layout, broadcast_shapes, operand_index
from tensor_explorer.core.reshaping import view_layout

SMALL_SHAPES = [shape for order in range(4) for shape in itertools.product(range(4), repeat=order)]
shapes = arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=5)


def pair(shape):
    array = np.arange(prod(shape), dtype=np.int64).reshape(shape)
    return Tensor.of(array), array


def assert_same(tensor, array):
    assert tensor.shape == array.shape
    assert tensor.array().tolist() == array.tolist()
    assert tensor.layout.is_contiguous == array.flags.c_contiguous
    for size, ours, theirs in zip(array.shape, tensor.layout.strides, array.strides, strict=True):
        assert size == 1 or array.size == 0 or ours * 8 == theirs


@st.composite
def strided_pairs(draw):
    tensor, array = pair(draw(shapes))
    key = draw(arrays.basic_indices(array.shape, allow_newaxis=True))
    key = key if isinstance(key, tuple) else (key,)
    # A trailing ... keeps NumPy from turning an order-0 result into a scalar.
    tensor, array = tensor[key], array[key if ... in key else (*key, ...)]
    axes = draw(st.permutations(range(array.ndim)))
    return tensor.permute(axes), array.transpose(axes)


@pytest.mark.parametrize("order", range(4))
def test_every_small_index_maps_to_its_offset_and_position_and_back(order):
    for shape in (shape for shape in SMALL_SHAPES if len(shape) == order):
        for axes in itertools.permutations(range(order)):
            tensor, array = pair(shape)
            layout, array = tensor.layout.permute(axes), array.transpose(axes)
            for offset, index in enumerate(np.ndindex(array.shape)):
                assert (layout.logical_offset(index), layout.index_at(offset)) == (offset, index)
                assert layout.position(index) == array[index]
                assert list(layout.indices_at(int(array[index]))) == [index]


def test_every_small_slice():
    bounds = [None, *range(-5, 6)]
    for size, start, stop, step in itertools.product(range(5), bounds, bounds, [1, 2, 3, -1, -2]):
        tensor, array = pair((size,))
        assert_same(tensor[start:stop:step], array[start:stop:step])


def assert_reshapes_alike(tensor, array, shape):
    result = tensor.reshape(shape)
    assert_same(result, array.reshape(shape))
    if array.size:
        assert (result.storage is tensor.storage) == np.shares_memory(array, array.reshape(shape))


def test_every_small_reshape_is_a_view_exactly_when_numpy_makes_one():
    for shape, wanted in itertools.product(SMALL_SHAPES, repeat=2):
        if prod(shape) == prod(wanted):
            for axes in itertools.permutations(range(len(shape))):
                tensor, array = pair(shape)
                assert_reshapes_alike(tensor.permute(axes), array.transpose(axes), wanted)


@given(strided_pairs(), st.data())
def test_index_permute_reshape(both, data):
    tensor, array = both
    assert_same(tensor, array)
    sizes = data.draw(st.permutations([*array.shape, 1]))
    cut = data.draw(st.integers(0, len(sizes)))
    assert_reshapes_alike(tensor, array, (*sizes[:cut], prod(sizes[cut:])))


@given(shapes, st.data())
def test_any_strides_are_inverted(shape, data):
    layout = Layout(shape[:4], tuple(data.draw(st.integers(-7, 7)) for _ in shape[:4]), 40)
    position = data.draw(st.integers(25, 55))
    expected = [index for index in np.ndindex(layout.shape) if layout.position(index) == position]
    assert sorted(layout.indices_at(position)) == expected


def test_every_small_broadcast():
    for left, right in itertools.product(SMALL_SHAPES, repeat=2):
        try:
            shape = np.broadcast_shapes(left, right)
        except ValueError:
            with pytest.raises(TensorError, match="do not broadcast"):
                broadcast_shapes(left, right)
            continue
        assert broadcast_shapes(left, right) == shape
        tensor, array = pair(left)
        stretched = np.broadcast_to(array, shape)
        assert_same(tensor.with_layout(broadcast_layout(tensor.layout, shape)), stretched)
        assert all(array[operand_index(left, i)] == stretched[i] for i in np.ndindex(shape))


def test_names_travel_with_their_axes():
    tensor = Tensor.of(np.zeros((2, 3, 5)), ["image", "row", "column"])
    assert tensor.permute((2, 0, 1))[:, 0, None].layout.names == ("column", "", "row")


def test_a_failed_view_gives_the_stride_equation():
    reason = view_layout(Layout((3, 1, 2), (1, 9, 3)), (6,))
    assert (reason.outer, reason.inner) == (0, 2)
    assert "1 ≠ 3 × 2 = 6" in str(reason)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda t: t[2], "axis 0 has size 2, so use 0 to 1"),
        (lambda t: t[0, 0, 0], "indexes 3 axes"),
        (lambda t: t[::0], "step of 0"),
        (lambda t: t[..., ...], "only one"),
        (lambda t: t.permute((0, 0)), "Axis 0 is repeated and axis 1 is missing"),
        (lambda t: t.permute((0, 2)), "no axis 2"),
        (lambda t: t.reshape((4, 2)), "holds 8 elements"),
        (lambda t: t.reshape((4, -1)), "6 is not a multiple of 4"),
        (lambda t: t.reshape((-1, -1)), "Only one size"),
    ],
)
def test_mistakes_are_named(attempt, words):
    with pytest.raises(TensorError, match=words):
        attempt(pair((2, 3))[0])
