"""pyplot. The expected outcomes are those of matplotlib 3.11."""

import subprocess
import sys

import numpy as np
import pytest

from tensor_explorer.live.session import Session
from tensor_explorer.running.runner import run
from tensor_explorer.scene.compose import compose
from tensor_explorer.scene.form_factors import FORM_FACTORS
from tests.explorers.probing import opened, words
from tests.fidelity.engines import explain

PLT = "import matplotlib.pyplot as plt\n"
GRAD = "g = torch.ones(2, 2, requires_grad=True)\n"
BLACK, WHITE, CLEAR = [0, 0, 0, 255], [255] * 4, [0] * 4


def pixels(code):
    """The RGBA rows of the picture that the playground opens on."""
    explorer = opened("playground", code=PLT + code)
    assert explorer.trace.error is None
    raster = compose(explorer.scene(), FORM_FACTORS["wide"]).rasters[-1]
    return np.frombuffer(raster.pixels, np.uint8).reshape(-1, raster.columns, 4).tolist()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("plt.imshow([[3, 7]])", [[[0x44, 0x01, 0x54, 255], [0xFD, 0xE7, 0x25, 255]]]),
        ("plt.imshow(np.array([[3, 7]]), 'gray')\nnp.ones(2).shape", [[BLACK, WHITE]]),
        ("plt.imshow(torch.eye(2).bool()[:1, :, None], cmap=plt.cm.gray_r)", [[BLACK, WHITE]]),
        ("plt.imshow(np.full((1, 2), 9), cmap=plt.get_cmap('gray'))", [[BLACK, BLACK]]),
        ("plt.imshow([[1, 9]], 'gray', vmin=0, vmax=4)", [[[64, 64, 64, 255], WHITE]]),
        ("plt.imshow([[1, 9]], 'gray'); plt.clim(0, 1)", [[WHITE, WHITE]]),
        ("plt.imshow([[1, np.nan, 2]]); plt.gray()", [[BLACK, CLEAR, WHITE]]),
        ("plt.rcParams['image.cmap'] = 'binary'; plt.matshow([[0, 1]])", [[WHITE, BLACK]]),
        ("plt.imshow([[0], [1]], 'gray', origin='lower')", [[WHITE], [BLACK]]),
        ("plt.imshow([[[-1, 0.5, 2]]], vmax=9)", [[[0, 127, 255, 255]]]),
        ("plt.imshow(torch.tensor([[[-1, 1, 300, 7]]]))", [[[0, 1, 255, 7]]]),
        ("plt.imshow(np.int8([[[-1, 1, 9]]]))", [[[0, 1, 9, 255]]]),
        ("plt.imshow(np.ones((1, 1, 3), bool))", [[WHITE]]),
        ("x = np.eye(2)[:1]; plt.imshow(x, 'gray'); x[:] = 0", [[WHITE, BLACK]]),
        ("plt.subplots(2, 2)[1][1, 0].matshow([[0, 1]], cmap='gray')", [[BLACK, WHITE]]),
        ("plt.figure().add_subplot(121).imshow([[0, 1]], 'gray')", [[BLACK, WHITE]]),
    ],
)
def test_the_picture(code, expected):
    assert pixels(code) == expected


@pytest.mark.parametrize(
    ("code", "error_type", "advice"),
    [
        ("plt.imshow(torch.ones(3, 5, 8))", "TypeError", ".permute(1, 2, 0). A reshape"),
        ("plt.subplot(2, 1, 2).imshow(np.ones((1, 5, 8)))", "TypeError", ".transpose(1, 2, 0)"),
        ("plt.imshow(torch.ones(2, 3, 5, 8))", "TypeError", "a batch"),
        ("plt.imshow(np.ones((6, 5, 2)))", "TypeError", "one at a time"),
        ("plt.imshow(np.ones(784))", "TypeError", ".reshape(28, 28)"),
        ("plt.imshow(np.ones((2, 2), complex))", "TypeError", "complex128"),
        ("plt.imshow(np.ones((0, 2, 3)))", "ValueError", "one pixel"),
        ("plt.matshow(np.ones(3))", "ValueError", "rows and columns"),
        ("plt.imshow(np.eye(2), cmap='Gray')", "ValueError", "no colour map"),
        ("plt.imshow(np.eye(2), figsize=(1, 1))", "AttributeError", "figsize"),
        ("plt.imshow(torch.ones(2, 2, device='meta'))", "TypeError", "meta"),
        (GRAD + "plt.imshow(g)", "RuntimeError", "detach"),
        (GRAD + "plt.plot([g.sum(), g.sum()])", "RuntimeError", "detach"),
        (GRAD + "plt.gca().scatter(g, g)", "RuntimeError", "detach"),
        ("plt.plot([1, 2], np.ones(3), 'r')", "ValueError", "(2,) and (3,)"),
        ("plt.plot(np.ones((2, 2, 2)))", "ValueError", "(2, 2, 2)"),
        ("plt.scatter([1, 2], [1, 2, 3])", "ValueError", "(2,) and (3,)"),
        ("plt.subplot(2, 2, 0)", "ValueError", "from 1 to 4"),
        ("plt.subplots(4 / 2, 2)", "ValueError", "whole number of rows"),
        ("plt.subplots()[1][0]", "TypeError", "Axes"),
        ("plt.subplots()[1].flat", "AttributeError", "squeeze=False"),
        ("plt.subplots(1, 2)[1][0, 0]", "IndexError", "too many"),
        ("plt.subplots(2, 2)[1][0].imshow(np.eye(2))", "AttributeError", "imshow"),
        ("plt.imshow(np.eye(2), vmin=3)", "NotSimulated", "when it draws"),
        ("plt.imread('cat.png')", "NotSimulated", "plt.imread"),
        ("from matplotlib.pyplot import *", "NotSimulated", "not known"),
    ],
)
def test_failures(engine, code, error_type, advice):
    error = engine(explain, PLT + code)["error"]
    assert error["type"] == error_type
    assert advice in " ".join([error["message"], *(note["text"] for note in error["notes"])])


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("plt.imshow(np.full((2, 2, 3), 200.0))", "divide by that"),
        ("plt.imshow(torch.ones(3, 4, 4))", ".permute(1, 2, 0)"),
    ],
)
def test_a_picture_that_was_probably_not_meant_has_a_warning(code, advice):
    [note] = run(PLT + code).steps[-1].notes
    assert note.topic == "trap" and advice in note.text


def test_other_calls_leave_one_note_and_no_steps(engine):
    code = """
import matplotlib
from matplotlib import pyplot as plt, cm
from matplotlib.patches import Rectangle
from matplotlib_inline import backend_inline
matplotlib.use("agg")
backend_inline.set_matplotlib_formats("svg")
plt.rcParams["figure.figsize"] = (3, 2)
with plt.style.context("ggplot"):
    fig, (left, right) = plt.subplots(1, 2, figsize=(4, 2))
line, = left.plot([1, 2], "r-", label="loss")
counts, edges, bars = right.hist([[1, 2], [3]])
right.add_patch(Rectangle((0, 0), 1, 1, color=cm.viridis(0.5)))
for spine in left.spines.values():
    spine.set_visible(False)
left.spines[["top", "right"]].set_visible(False)
left.axes.get_xaxis().set_visible(False)
plt.xlim(*plt.ylim())
print(plt.show(), len(plt.plot([1, 2], [[1, 2, 3], [4, 5, 6]], "r", [1], [2])))
print([plt.subplots(*grid)[1].shape for grid in [(2, 3), (1, 3), (2, 1)]])
print(plt.subplots(squeeze=False)[1].shape, len([*plt.subplots(2, 3)[1].flat]))
"""
    answer = engine(explain, code)
    assert (answer.get("error"), answer["steps"], len(answer["notes"])) == (None, [], 1)
    assert answer["stdout"] == "None 4\n[(2, 3), (3,), (2,)]\n(1, 1) 6\n"


@pytest.mark.parametrize(
    "use",
    ["print(n)", "f'{n}'", "n + 1", "n > 0", "bool(n)", "len(n)", "[*n]", "np.exp(n)", "int(n[0])"],
)
def test_what_is_not_simulated_never_passes_for_a_value(use):
    trace = run(f"{PLT}n, *_ = plt.hist([1, 2])\ntry:\n    {use}\nexcept Exception: pass")
    assert (trace.error.type, trace.stdout) == ("NotSimulated", "")


def test_a_pixel_leads_back_to_its_element():
    code = "x = torch.arange(24).reshape(3, 2, 4)\nplt.imshow(x.permute(1, 2, 0), origin='lower')"
    explorer = Session("playground", {"code": PLT + code}).explorer
    picture = compose(explorer.scene(), FORM_FACTORS["wide"])
    raster = picture.rasters[-1]
    block, index = picture.hit(raster.x + raster.width - 1, raster.y + 1)
    explorer.pick(block.key, index)
    assert "picture[0, 3, 1] = 15" in words(explorer)
    explorer.update({"operation": "2"})
    assert "x[1, 1, 3] = 15" in words(explorer)


def test_a_run_goes_on_where_the_values_are_not_held():
    code = "x = torch.ones(9000, 9000) @ torch.ones(9000, 9000)\nplt.plot(x[0], x[1])\n"
    code += "plt.plot([x.sum().item()] * 2)\nplt.imshow(x[:5, :5])\nplt.imshow(x[None])"
    trace = run(PLT + code)
    assert (trace.error.type, trace.error.line) == ("TypeError", 6)
    assert "imshow" not in [step.operation for step in trace.steps]


def test_floats_a_little_over_one_are_not_shown_as_black():
    explorer = opened("playground", code="np.full((16, 16, 3), 1.2)")
    assert set(compose(explorer.scene(), FORM_FACTORS["wide"]).rasters[0].pixels) == {255}


def test_settings_end_with_the_run():
    run(PLT + "plt.gray()")
    assert pixels("plt.imshow([[0]])") != [[BLACK]]


def test_it_is_loaded_only_by_an_import():
    code = (
        "import sys\nfrom tensor_explorer.running.runner import run\nrun('torch.ones(2)')\n"
        "print(any('pyplot' in name for name in sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
