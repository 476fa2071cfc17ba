import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from tensor_explorer.core import TensorError
from tests.explorers.probing import assert_sound, drawn, opened, run_program, styled, words

small_axes = st.lists(st.tuples(st.integers(1, 3), st.integers(-3, 4)), max_size=3)
any_axes = st.lists(
    st.tuples(
        st.sampled_from([0, 1, 2, 3, 100, 10**9]), st.sampled_from([-7, -1, 0, 1, 2, 5, 10**9 + 7])
    ),
    max_size=6,
)


def layout_settings(axes):
    return {"shape": tuple(a[0] for a in axes), "strides": tuple(a[1] for a in axes)}


@pytest.mark.parametrize(
    ("preset", "wanted"),
    {
        "contiguous": np.arange(24).reshape(2, 3, 4),
        "permuted": np.arange(24).reshape(2, 3, 4).transpose(2, 0, 1),
        "sliced": np.arange(12).reshape(3, 4)[1:, 1::2],
        "flipped": np.arange(12).reshape(3, 4)[:, ::-1],
        "broadcast": np.broadcast_to(np.arange(4), (3, 4)),
        "diagonal": np.arange(16).reshape(4, 4).diagonal(),
        "sliding window": sliding_window_view(np.arange(6), 3),
        "channels_last": np.arange(36).reshape(2, 2, 3, 3).transpose(0, 3, 1, 2),
    }.items(),
)
def test_a_preset_is_what_its_name_says(preset, wanted):
    explorer = opened("strides", show=preset)
    assert drawn(explorer, "tensor").tolist() == wanted.tolist()
    assert explorer.scene().controls[0][0].current == preset


@given(small_axes)
def test_values_marks_and_verdict_are_numpys(axes):
    explorer = opened("strides", **layout_settings(axes), offset=18, storage=43)
    array = run_program(explorer)[0]["T"]
    readers = np.bincount(array.ravel(), minlength=43)
    assert drawn(explorer, "tensor").tolist() == array.tolist()
    assert styled(explorer, "storage", "faded") == [*zip(np.flatnonzero(readers == 0))]
    assert styled(explorer, "storage", "flagged") == [*zip(np.flatnonzero(readers > 1))]
    assert ("Not contiguous" not in words(explorer)) == array.flags.c_contiguous


def test_stepping_leaves_a_trail_of_jumps():
    explorer = opened("strides", show="permuted")
    explorer.step(3)
    assert explorer.scene().block("storage").jumps == [(0, 4), (4, 8), (8, 12)]
    assert "jump +4" in words(explorer)


def test_a_cell_that_nothing_reads_can_be_selected():
    explorer = opened("strides", show="diagonal")
    explorer.pick("storage", (1,))
    assert words(explorer).startswith("storage position 1\nno element reads it")
    explorer.pick("storage", (10,))
    assert words(explorer).startswith("T[2] = 10")


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"offset": 1}, "T[1, 2, 3] would read position 24, past the end"),
        ({"strides": (12, 4, -1)}, "T[0, 0, 3] would read position -3, before the start"),
    ],
)
def test_leaving_the_storage_is_explained(given, sentence):
    assert sentence in words(opened("strides", **given))


def test_a_new_shape_gets_fresh_strides_unless_they_were_set_by_hand():
    explorer = opened("strides", shape=(32, 224, 224, 3))
    assert (explorer.strides, explorer.storage) == ((150528, 672, 3, 1), 4816896)
    explorer.show("sliding window")
    explorer.update({"shape": "(3, 4)"})
    assert explorer.strides == (1, 1)


def test_readers_of_a_huge_broadcast_are_counted_without_visiting_them():
    explorer = opened("strides", shape=(10**9, 10**5, 3), strides=(0, 0, 1))
    assert f"{10**14:,} elements read this position" in words(explorer)


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"strides": (1, 2)}, "needs 3 strides"),
        ({"shape": (999, 999, 999), "strides": (3, 5, 7)}, "overlap in too many ways"),
        ({"unread": 3}, "not an unread cell"),
    ],
)
def test_a_mistake_gets_a_sentence(given, sentence):
    with pytest.raises(TensorError, match=sentence):
        opened("strides", **given)


@settings(max_examples=80)
@given(small_axes | any_axes, st.sampled_from([0, 9]), st.sampled_from([0, 1, 30, 10**15]))
def test_every_state_is_sound(axes, offset, storage):
    assert_sound("strides", **layout_settings(axes), offset=offset, storage=storage)
