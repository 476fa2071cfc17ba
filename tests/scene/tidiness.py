"""Checks that nothing on a model's map overlaps or is cut off."""

from itertools import combinations

from tensor_explorer.scene.markup.map_buttons import drawn_boxes
from tensor_explorer.scene.typesetting import label_width


def edges(x, y, width, height):
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def overlap(one, other):
    return all(min(one[n + 2], other[n + 2]) - max(one[n], other[n]) > 1 for n in (0, 1))


def assert_tidy(picture, room):
    boxes = [edges(x.x, x.y, x.width, x.height) for x in drawn_boxes(picture)]
    labels = {}
    for x in picture.labels:
        width = label_width(x.text)
        shift = {"left": width / 2, "center": 0, "right": -width / 2}[x.align]
        labels[edges(x.x + shift, x.y, width, 10)] = x.text
    assert boxes and picture.width <= room.width + 1
    for left, top, right, bottom in [*boxes, *labels]:
        beyond = max(-left, -top, right - picture.width, bottom - picture.height)
        assert beyond <= 1, f"{labels.get((left, top, right, bottom), 'A box')} is cut off."
    assert not any(overlap(*pair) for pair in combinations(boxes, 2)), "Boxes overlap."
    clashes = [(labels[a], labels[b]) for a, b in combinations(labels, 2) if overlap(a, b)]
    assert not clashes, clashes
    for curve in picture.curves:
        line = (*sorted([curve.x0, curve.x1]), *sorted([curve.y0, curve.y1]))
        swept_by = (line[0] - 1, line[2] - 1, line[1] + 1, line[3] + 1)
        inner = ((a + 3, b + 3, c - 3, d - 3) for a, b, c, d in boxes)
        assert not any(overlap(swept_by, box) for box in inner), "A wire crosses a box."
