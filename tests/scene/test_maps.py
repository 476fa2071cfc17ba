"""The drawing of a model's map: nothing overlaps or is cut off, and its shapes tell the truth."""

from functools import cache
from itertools import pairwise
from random import Random

import pytest

from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.maps.cuboids import Scale
from tensor_explorer.scene.maps.model import MapTensor
from tensor_explorer.scene.markup.map_buttons import drawn_boxes
from tensor_explorer.scene.style import Box
from tests.explorers import map_programs as programs
from tests.explorers.probing import opened
from tests.scene.tidiness import assert_tidy
from tests.sweeps import swept

ROOMS = [Box(304, 200), Box(374, 300), Box(470, 440), Box(660, 640), Box(1400, 760)]
NAMED = ["SMALL_GPT", "SMALL_RESNET", "SMALL_UNET", "FAILING", "RECURRENT", "TWO_MODELS"]
CODES = {name: getattr(programs, name) for name in NAMED} | programs.REAL_SIZE


@cache
def playground(name):
    return opened("playground", code=CODES[name])


def assert_tidy_throughout(explorer):
    """Draw the whole, and all that its boxes open into, in every room."""
    waiting = [explorer.map]
    for address in waiting:
        for room in ROOMS:
            explorer.update({"map": address})
            assert_tidy(picture := compose(explorer.scene(), room), room)
        for box in drawn_boxes(picture):
            explorer.update({"map": address})
            explorer.pick("map", box.element)
            waiting += {explorer.map} - {"none", *waiting}
    explorer.update({"map": waiting[0]})


@swept("name", CODES)
def test_a_model_is_tidy_in_every_room(name):
    assert_tidy_throughout(playground(name))


@swept("seed", range(60))
def test_any_wiring_is_tidy(seed):
    assert_tidy_throughout(opened("playground", code=programs.random_model(Random(seed))))


@pytest.mark.parametrize("room", ROOMS[1:], ids=str)
def test_a_unet_is_a_u_with_level_skips(room):
    picture = compose(playground("SMALL_UNET").scene(), room)
    at = {box.look.text.split()[0]: box for box in drawn_boxes(picture)}
    down, up = ([at[f"{way}{n}"] for n in (1, 2, 3)] for way in ("down", "up"))
    for side in (down, up):
        assert all(upper.y < lower.y for upper, lower in pairwise(side))
    assert max(box.x + box.width / 2 for box in down) < min(box.x - box.width / 2 for box in up)
    skips = [curve for curve in picture.curves if curve.ink == "accent" and curve.y0 == curve.y1]
    assert {round(curve.y0) for curve in skips} == {round(box.y) for box in up}


def test_repeats_are_opened_where_there_is_room():
    def texts(room):
        return [
            box.look.text for box in drawn_boxes(compose(playground("SMALL_GPT").scene(), room))
        ]

    assert "blocks.0–2 × 3 Block" in texts(ROOMS[0]) and "attn Attention" not in texts(ROOMS[0])
    assert "attn Attention" in texts(ROOMS[3])


def test_a_picture_shrinks_and_deepens():
    tensors = [MapTensor((8, 3 * 4**n, 224 >> n, 224 >> n), ()) for n in range(5)]
    cuboids = [*map(Scale(tensors, Box(68, 30)).cuboid, tensors)]
    for before, after in pairwise(cuboids):
        assert after.width == pytest.approx(after.height)
        assert after.height < before.height and after.depth > before.depth
