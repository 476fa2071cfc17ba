"""A step's picture reads as its operation."""

import pytest

from tensor_explorer.explorers.playground import Playground
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.markup import aria_grids_html
from tensor_explorer.scene.style import Box
from tensor_explorer.scene.text import plain_text

START = "from torch import nn\nx = torch.arange(6.).view(2, 3)\nb = torch.tensor([10., 20, 30])\n"


def opened(code, **settings):
    playground = Playground.from_settings({"code": START + code, **settings})
    assert playground.trace.error is None or playground.trace.failed_step
    return playground


def row(code):
    return opened(code).scene().blocks[0]


def styles(block):
    rows, columns = block.shape
    return [[block.look((r, c)).style for c in range(columns)] for r in range(rows)]


@pytest.mark.parametrize(
    ("code", "reading"),
    [
        ("x + b", "x + b (3,) → = result"),
        ("y = x * 2", "x * 2 = y"),
        ("1 - x", "1 - x = result"),
        ("n = 3\nn / x", "n / x = result"),
        ("x / len(b) ** 0.5", "x / len(b) ** 0… → result"),
        ("w = nn.Parameter(x + 1)\nx > w", "x > w = result"),
        ("x @ x.T", "x @ x.T = result"),
        ("(x + 1).T", "(x + 1) .T → result"),
        ("x *= 2", "x before *= 2 → x after"),
        ("fc = nn.Linear(3, 2)\nfc(x)", "x weight bias fc → result"),
        ("a = np.ones((2, 3))\na - a[0]", "a - a[0] (3,) → = result"),
        ("x + x.T", "x + x.T"),
    ],
)
def test_a_step_reads_as_it_was_written(code, reading):
    words = [word for block in row(code) for word in (*reversed(block.sign or ()), block.title)]
    assert " ".join(filter(None, words)) == reading


@pytest.mark.parametrize("box", [Box(760, 420), Box(260, 600)])
def test_each_sign_stands_before_its_block_and_is_spoken(box):
    scene = opened("x + b").scene()
    picture = compose(scene, box)
    for sign, key in (("+", "input2"), ("=", "output")):
        (label,) = (label for label in picture.labels if label.text == sign)
        first, *_, last = picture.targets[key].values()
        assert 0 < label.x < first.x - first.width / 2 and first.y <= label.y <= last.y
    assert 'aria-label="= result, shape (2, 3)"' in aria_grids_html(scene, picture)


def test_picking_a_ghost_picks_its_real_element():
    playground = opened("x + b")
    block = playground.scene().block("input2")
    assert styles(block) == [["solid"] * 3, ["ghost"] * 3]
    assert (block.selected, block.related) == ((1, 1), [(0, 1)])
    playground.pick("input2", (1, 2))
    assert (playground.operand, playground.index) == ("input2", (2,))
    scene = playground.apply_settings(playground.settings()).scene()
    assert plain_text(scene.readout[0]) == "b[2] = 30."
    assert scene.block("output").related == [(0, 2), (1, 2)]


@pytest.mark.parametrize(
    ("code", "shapes"),
    [
        ("torch.where(b > 10, x, b)", [(2, 3)] * 4),
        ("x.masked_fill(b > 10, 0)", [(2, 3)] * 3),
        ("torch.ones(2, 3, 3) @ torch.eye(3)", [(2, 3, 3), (3, 3), (2, 3, 3)]),
        ("torch.ones(99, 3) + b", [(99, 3), (3,), (99, 3)]),
    ],
)
def test_only_a_small_broadcast_has_ghosts(code, shapes):
    assert [block.shape for block in row(code)][-len(shapes) :] == shapes


@pytest.mark.parametrize(
    ("code", "total"),
    [
        ("x @ x.T", "= 3×3 + 4×4 + 5×5"),
        ("F.linear(x, -x, b[:2])", "= 3×(-3) + 4×(-4) + 5×(-5) + 20"),
        ("torch.einsum('ij,kj->ik', x, x)", "= 3×3 + 4×4 + 5×5"),
        ("a = np.arange(6).reshape(2, 3)\na.dot(a.T)", "= 3×3 + 4×4 + 5×5"),
        ("x.repeat(1, 3) @ x.repeat(1, 3).T", None),
        ("torch.addmm(b[:2], x, x.T, alpha=2)", None),
    ],
)
def test_a_product_has_bands_and_its_sum_if_that_is_short_and_true(code, total):
    scene = opened(code).scene()
    factors = [block for block in scene.blocks[0] if block.brackets]
    assert len(factors) == 2
    assert [set(line) for line in styles(factors[0])] == [{"faded"}, {"solid"}]
    sums = [text for text in map(plain_text, scene.readout) if text.startswith("=")]
    assert sums == ([total] if total else [])


@pytest.mark.parametrize(
    ("code", "marks"),
    [
        ("x.sum(0)", {0: "axis 0 goes"}),
        ("x.mean(1, keepdim=True)", {1: "axis 1 shrinks to 1"}),
        ("x.softmax(-1)", {1: "along axis 1"}),
        ("x.sum()", {0: "axis 0 goes", 1: "axis 1 goes"}),
        ("torch.empty(500, 900, device='meta').amax(0)", {0: "axis 0 goes"}),
        ("torch.bmm(torch.ones(2, 70, 3), torch.ones(2, 3, 90))", {2: "axis 2 goes"}),
        ("x.cumsum(1)", {}),
        ("F.conv2d(torch.ones(1, 2, 4, 4), torch.ones(1, 2, 3, 3))", {}),
    ],
)
def test_the_axis_that_a_step_works_along_is_named(code, marks):
    assert {bracket.axis: bracket.text for bracket in row(code)[0].brackets} == marks


@pytest.mark.parametrize(
    ("code", "caption"),
    [
        ("x + b", ""),
        ("x > 2", "float32"),
        ("x.T", "strides (3, 1) float32 storage 1, offset 0"),
        ("x.T.view(6)", "strides (1, 3)"),
    ],
)
def test_a_caption_has_only_what_matters_to_the_step(code, caption):
    assert " ".join(map(plain_text, row(code)[0].caption)) == caption


def test_the_odd_one_of_many_is_drawn():
    blocks = row("torch.cat([x] * 7 + [x.T])")
    assert [(block.key, bool(block.brackets)) for block in blocks] == [
        ("input1", True),
        ("input2", False),
        ("input8", True),
    ]
