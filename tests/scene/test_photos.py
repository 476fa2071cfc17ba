import numpy as np

from tensor_explorer.core import Layout, Tensor
from tensor_explorer.scene.blocks.photos import _pixels


def drawn(tensor, reading):
    width, data = _pixels(tensor, reading, 0)
    return np.frombuffer(data, np.uint8).reshape(-1, width, 4)[..., :3]


def test_a_wrong_reshape_shows_all_of_the_photo():
    photo = np.zeros((768, 1024, 3), np.uint8)
    photo[:, 683:] = 255
    # Each three rows hold one row of the photo, of which only the last third is bright.
    pixels = drawn(Tensor.of(photo.reshape(3, 768, 1024)), "CHW")
    assert (pixels.shape, set(pixels[:, 1:].ravel())) == ((256, 256, 3), {85})


def test_a_short_last_block_keeps_its_brightness():
    pixels = drawn(Tensor.of(np.full((257, 515), 200, np.uint8)), "HW")
    assert (pixels.shape, set(pixels.ravel())) == ((129, 172, 3), {200})


def test_the_scale_comes_from_the_values_and_not_from_their_means():
    dark = np.zeros((1024, 1024))
    dark[0, 0] = 16
    assert drawn(Tensor.of(dark), "HW").max() == 1


def test_a_small_picture_keeps_every_pixel():
    values = np.array([[0, 0.2], [np.nan, 1]], np.float32)
    assert drawn(Tensor.of(values), "HW")[..., 0].tolist() == [[0, 51], [0, 255]]


def test_a_huge_expanded_view_is_drawn():
    one = Tensor.of(np.uint8([9]))
    view = Tensor(Layout((30_000, 30_000), (0, 0)), one.storage, one.dtype)
    assert set(drawn(view, "HW").ravel()) == {9}
