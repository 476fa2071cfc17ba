"""Colours by an axis, heat maps, diagrams of boxes, and the playground's panels."""

import numpy as np
import pytest

from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.model import Diagram, Strip, TrapList
from tensor_explorer.scene.style import Box
from tests.explorers.probing import drawn, opened

BOXES = [Box(374, 250), Box(512, 380), Box(760, 420)]
TOKENS = "B, T, nh, hs = 2, 5, 3, 4\nx = torch.randn(B, T, nh * hs)\n"
MIXED = TOKENS + "q = x.view(B, nh, T, hs)"


def scene_of(code, **settings):
    return opened("playground", code=code, **settings).scene()


def groups(block):
    """Each element's colour as a number, in the order in which the colours first appear."""
    fills = [block.look(index).fill for index in np.ndindex(block.shape)]
    return np.reshape([[*dict.fromkeys(fills)].index(fill) for fill in fills], block.shape)


@pytest.mark.parametrize(
    ("chain", "real"),
    [
        ("view(B, nh, T, hs)", lambda x: x.reshape(2, 3, 5, 4)),
        ("view(B, T, nh, hs).transpose(1, 2)", lambda x: x.reshape(2, 5, 3, 4).swapaxes(1, 2)),
        ("transpose(1, 2).reshape(B, -1)", lambda x: x.swapaxes(1, 2).reshape(2, -1)),
    ],
)
def test_an_element_keeps_the_colour_of_its_token(chain, real):
    tokens = np.broadcast_to(np.arange(5)[:, None], (2, 5, 12))
    block = scene_of(f"{TOKENS}q = x.{chain}\nq", colour="T").block("output")
    assert groups(block).tolist() == real(tokens).tolist()


def test_a_reshape_with_a_trap_is_coloured_by_the_axis_that_it_mixes():
    automatic, named = (scene_of(MIXED, colour=each).block("output") for each in ("auto", "T"))
    assert groups(automatic).tolist() == groups(named).tolist()


def test_an_axis_without_a_name_is_chosen_by_its_number():
    block = scene_of("np.ones((2, 3)).T", colour="axis 1").block("output")
    assert groups(block).tolist() == [[0, 0], [1, 1], [2, 2]]


@pytest.mark.parametrize("box", BOXES)
@pytest.mark.parametrize("side", [32, 128])
def test_a_mask_is_drawn_whole_with_its_infinities_and_nans_apart(side, box):
    code = f"m = np.triu(np.full(({side}, {side}), -np.inf), 1)\nm[5, 2] = np.nan\nm.copy()"
    picture = compose(scene_of(code, panels="steps"), box)
    (raster,) = picture.rasters
    pixels = np.frombuffer(raster.pixels, np.uint32).reshape(side, side)
    assert (pixels == pixels[0, -1]).tolist() == np.triu(np.ones_like(pixels), 1).tolist()
    assert np.argwhere(pixels == pixels[5, 2]).tolist() == [[5, 2]]
    x, y = raster.x + raster.width * 2.5 / side, raster.y + raster.height * 5.5 / side
    assert picture.hit(x, y)[1] == (5, 2)


@pytest.mark.parametrize("box", BOXES)
@pytest.mark.parametrize("code", ["torch.arange(48)", "torch.tril(torch.ones(16, 16))"])
def test_no_element_is_left_out_where_there_is_room(code, box):
    scene = scene_of(code)
    picture = compose(scene, box)
    reached = {index for each in picture.targets["output"].values() for index, _ in each.parts()}
    assert reached == {*np.ndindex(scene.block("output").shape)}


@pytest.mark.parametrize("box", BOXES)
def test_a_tensor_without_values_is_a_diagram_with_its_names(box):
    scene = scene_of("B, T, C = 8, 1024, 768\nx = torch.empty(B, T, C, device='meta')")
    assert isinstance(scene.block("output"), Diagram)
    picture = compose(scene, box)
    assert picture.width <= box.width and picture.height <= box.height
    words = " ".join(label.text for label in picture.labels)
    assert all(each in words for each in ("B=8", "T=1024", "C=768"))


def test_storage_is_drawn_only_where_it_matters():
    def has_strip(code, **settings):
        rows = scene_of(f"x = np.ones((2, 3))\n{code}", **settings).blocks
        return any(isinstance(block, Strip) for row in rows for block in row)

    assert has_strip("x.T") and has_strip("x[0] = 2")
    assert not has_strip("x + x") and not has_strip("x.T", panels="inputs")


def test_a_teacher_chooses_the_panels():
    whole, bare = (opened("playground", code=MIXED, panels=each) for each in ("all", "none"))
    assert isinstance(whole.scene().controls[0][0], TrapList)
    assert "trap" in whole.details()["lines"][-1]["flags"]
    assert whole.settings()["panels"] == "all"
    scene = bare.scene()
    assert (scene.controls, scene.remarks) == ([], [])
    assert [block.key for row in scene.blocks for block in row] == ["output"]
    assert not any(line["text"] or line["flags"] for line in bare.details()["lines"])


def test_an_iterators_buffer_is_drawn_with_its_own_values():
    code = """a, b = np.arange(2) + 1, np.arange(3) + 1
with np.nditer([a, b], ['external_loop', 'buffered'], op_axes=[[0, -1], [-1, 0]]) as it:
    for x, y in it:
        z = np.multiply(x, y)"""
    assert drawn(opened("playground", code=code), "input1").tolist() == [2, 2, 2]
