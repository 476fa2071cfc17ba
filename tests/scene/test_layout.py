"""Pictures of any tensor stay small, keep to their width, and show the selection."""

import itertools
from math import prod
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from tensor_explorer.scene.compose import WIDTHS, compose
from tensor_explorer.scene.facets import window
from tensor_explorer.scene.model import Grid, Look, Scene, Strip
from tensor_explorer.scene.svg import render_svg
from tensor_explorer.scene.text import numbered_axes

shapes = st.lists(st.sampled_from([1, 2, 3, 5, 13, 224, 3600]), max_size=8).map(tuple)


def test_a_window_has_both_ends_and_the_focus():
    for size, count in itertools.product(range(1, 14), repeat=2):
        for focus in range(size):
            entries = window(size, count, focus)
            assert focus in entries and len(set(entries)) == min(size, count)
            assert count < 3 or (entries[0], entries[-1]) == (0, size - 1)


@given(shapes, st.sampled_from(list(WIDTHS)), st.data())
def test_any_shape_is_drawn_from_a_bounded_number_of_elements(shape, form, data):
    selected = tuple(data.draw(st.integers(0, size - 1)) for size in shape)
    looked_at = []

    def look(index):
        looked_at.append(index)
        return Look(str(sum(index)), "#ffffff")

    grid = Grid("grid", "X", shape, numbered_axes(len(shape)), look, selected)
    strip = Strip("strip", "storage", (prod(shape),), numbered_axes(1), look, (prod(shape) // 2,))
    picture = compose(Scene([], [[grid], [strip]], []), form)
    assert len(looked_at) < 2000
    for cell in picture.cells:
        assert cell.width / 2 <= cell.x <= picture.width - cell.width / 2
        assert cell.height / 2 <= cell.y <= picture.height - cell.height / 2
    for block in (grid, strip):
        target = picture.targets[block.key][block.selected]
        assert picture.hit(target.x, target.y) == (block, block.selected)


def test_text_stays_text_in_svg():
    grid = Grid("grid", "<&>", (), (), lambda _: Look('"<a>', "#ffffff"))
    svg = ElementTree.fromstring(render_svg(compose(Scene([], [[grid]], []), "wide"), '"<x>'))
    assert {"<&>", '"<a>'} <= {node.text for node in svg.iterfind(".//{*}text")}
