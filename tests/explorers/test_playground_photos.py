"""A photo that a reshape scrambles is shown as a photo, beside its scramble."""

import tomllib
from itertools import combinations
from math import dist

import numpy as np
import pytest

from tensor_explorer.explorers.playground.runs import FRAMES_SHAPE
from tensor_explorer.explorers.shared.samples import sample
from tensor_explorer.live.session import Session
from tensor_explorer.locations import STATIC
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.style import Box
from tests.explorers.probing import opened

FRAMES = sample(FRAMES_SHAPE, "photo").array()
LAPTOP, PHONE = Box(760, 420), Box(359, 110)


def images(scene, box):
    """The pixels of each image that is drawn, as (H, W, 3). The picture must fit its box."""
    picture = compose(scene, box)
    assert picture.height <= box.height and not picture.cells
    return [
        np.frombuffer(each.pixels, np.uint8).reshape(-1, each.columns, 4)[..., :3].tolist()
        for each in picture.rasters
    ]


def readings(explorer):
    return [getattr(block, "reading", None) for block in explorer.scene().blocks[0]]


@pytest.mark.parametrize("box", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_example_opens_on_the_photo_and_its_scramble(box):
    examples = tomllib.loads((STATIC / "examples.toml").read_text("utf-8"))["example"]
    [code] = (x["code"] for x in examples if x["title"] == "A picture scrambled by reshape")
    photo, scramble = FRAMES[0].tolist(), FRAMES[0].transpose(2, 0, 1).reshape(96, 128, 3).tolist()
    assert images(opened("playground", code=code).scene(), box) == [photo, scramble]
    assert images(opened("playground", code=code, trap=1).scene(), box) == [photo, scramble, photo]


@pytest.mark.parametrize("box", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_letters_of_neighbouring_pixels_can_all_be_read(box):
    scene = opened("playground", code="frames[0].reshape(3, 96, 128)", trap=1).scene()
    letters = [(x.x, x.y) for x in compose(scene, box).labels if x.text in ("A", "B")]
    assert len(letters) == 6 and min(x for x, _ in letters) >= 7
    assert min(dist(*pair) for pair in combinations(letters, 2)) >= 14


@pytest.mark.parametrize("box", [Box(432, 170), Box(359, 140)], ids=str)
def test_a_batch_shows_fewer_images_rather_than_scroll(box):
    scene = opened("playground", code="frames.reshape(4, 3, 96, 128)").scene()
    scramble = FRAMES.reshape(4, 3, 96, 128).transpose(0, 2, 3, 1)
    assert images(scene, box) == [FRAMES[2].tolist(), scramble[2].tolist()]


def test_a_dropped_photo_is_shown_with_its_scramble():
    session, photo = Session(), FRAMES[1, 10:90, :100]
    session.variables["cat"] = photo
    session.do_open("playground", {"code": "cat.reshape(3, 80, 100)"})
    scramble = photo.reshape(3, 80, 100).transpose(1, 2, 0)
    assert images(session.scene(), PHONE) == [photo.tolist(), scramble.tolist()]


@pytest.mark.parametrize("given", ["frames", "frames / 255", "torch.tensor(frames) / 127 - 1"])
@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("x[0].reshape(3, 96, 128)", ["HWC", "CHW"]),
        ("x[0].reshape(128, 96, 3)", ["HWC", "HWC"]),
        ("x[0, :, :96].reshape(3, 96, 96)", ["HWC", "CHW"]),
        ("x[0, :, :, 1].reshape(128, 96)", ["HW", "HW"]),
        ("x.reshape(4, 3, 96, 128)", ["NHWC", "NCHW"]),
        ("x[:3].reshape(3, 128, 96, 3)", ["NHWC", "NHWC"]),
    ],
)
def test_any_reshape_of_a_photo_is_drawn_as_photos(given, code, wanted):
    assert readings(opened("playground", code=f"x = {given}\n{code}")) == wanted


@pytest.mark.parametrize(
    "settings",
    [
        {"code": "frames[0].reshape(3, 96, 128)", "colour": "axis 2"},
        {"code": "frames[0].reshape(3, 96, 128)", "reading": "numbers"},
        {"code": "(torch.randn(32, 48, 3) + 0).view(3, 32, 48)"},
        {"code": "torch.zeros(32, 48, 3).view(3, 32, 48)"},
        {"code": "(torch.arange(32 * 48) / 7).view(32, 48).view(48, 32)"},
    ],
    ids=str,
)
def test_an_axis_gives_the_colours_on_request_or_where_there_is_no_photo(settings):
    result = opened("playground", **settings).scene().block("output")
    assert result.caption[0][0].startswith("coloured by")
