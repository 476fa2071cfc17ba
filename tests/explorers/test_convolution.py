from random import Random

import numpy as np
import pytest

from tensor_explorer.core import TensorError
from tensor_explorer.explorers.convolution.explorer import PRESETS
from tensor_explorer.live.session import Session
from tensor_explorer.scene.model import Photo
from tests.explorers.probing import assert_sound, drawn, opened, run_program, styled, words
from tests.explorers.probing_layers import convolution_settings, numbers_of

STATES = [convolution_settings(Random(seed)) for seed in range(60)]


def test_the_output_is_numpys_and_the_exported_program_prints_the_selected_element():
    compared = 0
    for settings in STATES:
        explorer = opened("convolution", **settings)
        explorer.step(-1)
        (variables, printed), ours = run_program(explorer), numbers_of(explorer)
        if ours is None:
            assert "raises an error" in printed[0] and "Y" not in variables
        else:
            np.testing.assert_allclose(ours.ravel(), variables["Y"].ravel(), atol=0.0051)
            assert float(printed[-1]) == variables["Y"].ravel()[-1]
            compared += 1
    assert compared > 25


@pytest.mark.parametrize("settings", [*PRESETS.values(), *STATES[:12], {"h": 256, "filters": 64}])
def test_every_state_is_sound(settings):
    assert_sound("convolution", **settings)


def test_the_window_follows_the_next_element_and_the_sum_is_written_out():
    explorer = opened("convolution")
    explorer.step(4)
    assert styled(explorer, "input", "solid") == [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert words(explorer).startswith("Y[1, 1] = 30\n= 5×1 + 6×1 + 9×1 + 10×1")


def test_the_size_formula_is_filled_in():
    explorer = opened("convolution", h=224, w=9, kernel=7, stride=2, padding=3)
    assert "rows (224 + 2×3 − 1×(7 − 1) − 1) // 2 + 1 = 112" in words(explorer)
    assert explorer.selection_shape() == (112, 5)


def test_padding_is_ghosts_that_never_win_a_maximum():
    explorer = opened("convolution", mode="max", h=1, w=1, kernel=3, padding=1)
    assert len(styled(explorer, "input", "ghost")) == 8
    assert words(explorer).startswith("Y[0, 0] = 0\n= max(-inf, ")


def test_a_picked_cell_is_selected_and_keeps_the_window_if_it_is_in_it():
    explorer = opened("convolution", channels=2, filters=2, index=(1, 1, 1))
    explorer.pick("input", (1, 2, 2))
    scene = explorer.scene()
    assert (explorer.index, scene.block("kernel").selected) == ((1, 1, 1), (1, 1, 1, 1))
    explorer.pick("input", (0, 3, 0))
    assert (explorer.index, explorer.scene().block("input").selected) == ((1, 2, 0), (0, 3, 0))


def test_arrow_keys_get_across_cells_that_no_window_reads():
    session = Session("convolution", {"w": "8", "kernel": "1", "stride": "3"})
    for column in (3, 6, 6):
        session.do_key("input", "ArrowRight")
        assert session.explorer.scene().block("input").selected == (0, column)


def test_the_selection_keeps_its_place_as_channels_come_and_go():
    explorer = opened("convolution", index=(1, 2))
    assert explorer.apply_settings({"filters": "3"}).index == (0, 1, 2)
    assert explorer.apply_settings({"filters": "1"}).index == (1, 2)


def test_an_edge_filter_is_zero_on_the_wall_and_not_at_the_window():
    explorer = opened("convolution", values="photo", kernel=3, weights="vertical")
    assert isinstance(explorer.scene().block("output"), Photo)
    edges = drawn(explorer, "output")
    assert edges.shape == (94, 126) and not edges[:4].any() and edges[20].max() > 150


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"kernel": 5}, "spans 5 × 5"), ({"mode": "max", "padding": 2}, "at most half its window")],
)
def test_what_pytorch_refuses_is_drawn_and_explained(settings, cause):
    assert cause in words(opened("convolution", **settings))


@pytest.mark.parametrize(
    "settings", [{"mode": "average", "dilation": 2}, {"values": "photo", "channels": 3}]
)
def test_settings_that_contradict_each_other_are_refused(settings):
    with pytest.raises(TensorError, match=r"no dilation|is grey"):
        opened("convolution", **settings)
