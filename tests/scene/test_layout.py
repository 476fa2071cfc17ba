"""Pictures of any tensor stay small, keep to their width, and show the selection."""

import itertools
from math import prod
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_explorer.explorers import EXPLORERS, open_explorer
from tensor_explorer.live.viewport import Viewport
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.facets import assign_directions, visible_entries
from tensor_explorer.scene.model import CellLook, Grid, Scene, Strip
from tensor_explorer.scene.style import Box
from tensor_explorer.scene.svg import render_svg
from tensor_explorer.scene.text import numbered_axes

shapes = st.lists(st.sampled_from([1, 2, 3, 5, 13, 224, 3600]), max_size=8).map(tuple)
boxes = st.builds(Box, st.integers(280, 2400), st.integers(60, 1400))


def test_a_window_has_both_ends_and_the_focus():
    for size, count in itertools.product(range(1, 14), repeat=2):
        for focus in range(size):
            entries = visible_entries(size, count, focus)
            assert focus in entries and len(set(entries)) == min(size, count)
            assert count < 3 or (entries[0], entries[-1]) == (0, size - 1)


@given(shapes, boxes, st.data())
def test_any_shape_is_drawn_from_a_bounded_number_of_elements(shape, box, data):
    selected = tuple(data.draw(st.integers(0, size - 1)) for size in shape)
    looked_at = []

    def look(index):
        looked_at.append(index)
        return CellLook(str(sum(index)), "#ffffff")

    grid = Grid("grid", "X", shape, numbered_axes(len(shape)), look, selected)
    strip = Strip("strip", "storage", (prod(shape),), numbered_axes(1), look, (prod(shape) // 2,))
    picture = compose(Scene([], [[grid], [strip]], []), box)
    assert len(looked_at) < 2000
    for cell in picture.cells:
        assert cell.width / 2 <= cell.x <= picture.width - cell.width / 2
        assert cell.height / 2 <= cell.y <= picture.height - cell.height / 2
    for block in (grid, strip):
        target = picture.targets[block.key][block.selected]
        assert picture.hit(target.x, target.y) == (block, block.selected)


def test_text_stays_text_in_svg():
    grid = Grid("grid", "<&>", (), (), lambda _: CellLook('"<a>', "#ffffff"))
    svg = ElementTree.fromstring(
        render_svg(compose(Scene([], [[grid]], []), Box(760, 480)), '"<x>')
    )
    assert {"<&>", '"<a>'} <= {node.text for node in svg.iterfind(".//{*}text")}


@given(st.sampled_from(list(EXPLORERS)), st.integers(460, 2400), st.integers(330, 1400))
def test_every_explorer_fits_and_fills_its_box(name, width, height):
    screen = Viewport(Box(width, height))
    picture = screen.picture(open_explorer(name, {}).scene())
    scale, room = screen.scale(picture), height - 40 * bool(picture.pickers)
    assert picture.width * scale <= width + 0.01 and picture.height * scale <= room + 0.01
    assert max(picture.width * scale / width, picture.height * scale / room) > 0.99
    assert min(mark.size for mark in picture.cells + picture.labels) * scale >= 11


def test_a_projector_gets_larger_cells_and_larger_type_and_a_low_box_another_layout():
    scene = open_explorer("image-batch", {}).scene()

    def drawn(*size):
        screen = Viewport(Box(*size))
        picture = screen.picture(scene)
        scale = screen.scale(picture)
        assert picture.height * scale <= size[1] and len(picture.targets["batch"]) == 36
        return picture.cells[0].height * scale, picture.labels[0].size * scale

    low, laptop, projector = drawn(780, 300), drawn(780, 440), drawn(1200, 760)
    assert low[0] < laptop[0] < projector[0] / 1.4 and laptop[1] < projector[1] / 1.4


@pytest.mark.parametrize(
    ("roles", "down", "across"),
    [
        ("NHWC", "NH", "WC"),
        ("NCHW", "NH", "CW"),
        ("HWC", "H", "WC"),
        ("NHW", "NH", "W"),
        ("NWHC", "NW", "HC"),  # Transposed, which must show.
        ("H", "", "H"),
    ],
)
def test_rows_run_down_and_columns_across(roles, down, across):
    placed = assign_directions(tuple(roles))
    assert ["".join(roles[axis] for axis in axes) for axes in placed] == [down, across]


@pytest.mark.parametrize(
    ("name", "settings", "key", "placed"),
    [
        ("slicing", {"expression": "X[0]"}, "result", ((0,), (1, 2))),
        ("slicing", {"shape": "4, 5", "expression": "X[:, 1, None]"}, "result", ((0,), (1,))),
        (
            "shapes",
            {"shape": "2, 4, 3", "names": "rows, columns, channel"},
            "tensor",
            ((0,), (1, 2)),
        ),
        ("shapes", {"shape": "2, 4, 3", "names": "robot, row, time"}, "tensor", ((1,), (0, 2))),
        ("reshape-vs-transpose", {}, "transpose", ((0,), (1,))),
        (
            "reshape-vs-transpose",
            {"shape": "2, 4, 3", "permutation": "1, 0, 2"},
            "reshape",
            ((0,), (1, 2)),
        ),
    ],
)
def test_each_explorer_places_axes_by_role_or_else_by_position(name, settings, key, placed):
    assert open_explorer(name, settings).scene().block(key).directions == placed


@pytest.mark.parametrize(("box", "has_digits"), [(Box(512, 315), True), (Box(374, 190), False)])
def test_captions_go_before_digits_do_and_before_colours_scroll(box, has_digits):
    code = "x = torch.arange(25.).view(1, 1, 5, 5)\ny = torch.nn.Conv2d(1, 2, 3)(x)"
    picture = compose(open_explorer("playground", {"code": code}).scene(), box)
    assert picture.width <= box.width and picture.height <= box.height
    assert [len(cells) for cells in picture.targets.values()] == [25, 18, 2, 18]
    assert all(cell.text for cell in picture.cells) == has_digits
    assert {"x", "weight", "bias", "y"} <= {label.text.strip() for label in picture.labels}
