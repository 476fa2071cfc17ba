"""The explorers as Panel components, outside a browser."""

import numpy as np
import pytest

import tensor_explorer
from tensor_explorer.core import TensorError
from tensor_explorer.explorers import EXPLORERS
from tensor_explorer.notebook.theme import palette

pn = pytest.importorskip("panel", reason="Panel needs Python 3.12")


def widget(layout, label):
    [found] = [each for each in layout.select(pn.widgets.Widget) if each.label == label]
    return found


def readout(layout):
    return layout.select(pn.pane.HTML)[0].object


@pytest.mark.parametrize("name", EXPLORERS)
def test_every_explorer_renders_in_a_layout_twice_and_as_a_still(name):
    explorer = tensor_explorer.explorer(name)
    column = pn.Column("A title", explorer)
    assert isinstance(explorer, pn.viewable.Viewer) and column.get_root() is not column.get_root()
    before = readout(column[1])
    widget(column, "Next element").clicks += 1
    assert readout(column[1]) != before
    html = explorer._repr_mimebundle_()[0]["text/html"]
    assert "<img" in html and "var(--" not in html + before


def test_parameters_and_widgets_follow_each_other():
    explorer, heard = tensor_explorer.explorer("image-batch", layout="NCHW"), []
    layout = explorer.__panel__()
    explorer.param.watch(lambda event: heard.append(event.new), "index")
    bound = pn.bind(lambda name: name.lower(), explorer.param.layout)
    assert widget(layout, "Layout").value == "NCHW"
    widget(layout, "Layout").value = "NHWC"
    assert (explorer.layout, heard, bound()) == ("NHWC", [(0, 1, 2, 1)], "nhwc")
    explorer.layout = "NCHW"
    assert widget(layout, "Layout").value == "NCHW" and "Y[" in readout(layout)


def test_a_setting_may_be_a_value_its_text_or_a_widget():
    slider = pn.widgets.IntSlider(value=2, start=1, end=3)
    explorer = tensor_explorer.explorer("convolution", kernel=slider, h="2*3", panels=["output"])
    slider.value = 3
    assert (explorer.kernel, explorer.h, explorer.panels) == (3, 6, ["output"])
    with pytest.raises(TensorError, match="no setting “kernal”"):
        tensor_explorer.explorer("convolution", kernal=3)


@pytest.mark.parametrize("name", EXPLORERS)
def test_every_setting_can_be_set_as_its_text(name):
    explorer, other = tensor_explorer.explorer(name), tensor_explorer.explorer(name)
    for setting, text in explorer.settings().items():
        setattr(explorer, setting, text)
        other.update({setting: text})
        assert explorer.settings() == other.settings()
    explorer.param.update(other.settings())
    assert explorer.settings() == other.settings()


def test_text_is_read_and_checked_as_in_a_field():
    explorer = tensor_explorer.explorer("slicing", shape=(4, 5))
    layout = explorer.__panel__()
    explorer.expression = "X[1:3]"
    assert explorer.expression == (slice(1, 3),) and "X[1, 0]" in repr(explorer)
    with pytest.raises(TensorError, match="called X"):
        explorer.expression = "Y[0]"
    explorer.param.update(shape="2, 3", index="1 2")
    assert explorer.index == (1, 2) and "a range: 3 of 3" in readout(layout)


def test_a_mistake_is_said_as_text_and_goes_with_its_cause():
    layout = tensor_explorer.explorer("einsum").__panel__()
    widget(layout, "Pattern").value = "<b>"
    assert 'role="alert"' in readout(layout) and "&lt;" in readout(layout)
    widget(layout, "Pattern").value = "ij->j"
    assert 'role="alert"' not in readout(layout) and "= 5" in readout(layout)


def test_the_playground_runs_new_code_and_a_line_leads_to_its_step():
    explorer = tensor_explorer.explorer("playground", code="x = np.ones(2)")
    layout = explorer.__panel__()
    explorer.code = "a = torch.arange(4)\nb = a * 2"
    assert explorer.operation == 2
    layout.select(pn.widgets.Select)[0].value = 1
    assert explorer.operation == 1
    waiting = tensor_explorer.explorer("playground", code="x = np.ones(2)", run="no")
    waiting.run = "yes"
    assert len(waiting.trace.steps) == 1


MODEL = "net = nn.Sequential(nn.Linear(4, 8), nn.ReLU())\ny = net(torch.ones(3, 4))"


def test_a_model_opens_on_its_map_whose_boxes_lead_to_steps_and_back():
    explorer = tensor_explorer.explorer("playground", code=MODEL)
    layout = explorer.__panel__()
    assert explorer.map == "net" and "40 parameters" in readout(layout)
    menu = widget(layout, "Open a box")
    menu.value = next(x for label, x in menu.options.items() if label.startswith("1: ReLU"))
    assert (explorer.map, explorer.operation) == ("none", 3) and "from input[" in readout(layout)
    widget(layout, "net ›").clicks += 1
    assert (explorer.map, explorer.box) == ("net", "net.1")


def test_setting_a_step_leaves_the_map():
    given = tensor_explorer.explorer("playground", code=MODEL, operation=2)
    changed = tensor_explorer.explorer("playground", code=MODEL)
    changed.operation = 2
    assert all("weight (8, 4)" in repr(each) for each in (given, changed))


def test_show_gives_strides_offsets_and_sharing_under_the_arguments_own_text():
    x = np.arange(12).reshape(3, 4)
    shown = tensor_explorer.show(x, x[1:, ::-2], other=x.copy())
    shown.pick("tensor-1", (0, 1))
    text = repr(shown)
    assert "x[1:, ::-2] (2, 2), strides (32, -16) B, int64, storage 1, offset 56 B" in text
    assert "x and x[1:, ::-2] share storage 1." in text and "also at x[1, 1]" in text
    shown.pick("storage-1", (0,))
    assert (shown.tensor, shown.index) == (0, (0, 0))


def test_show_reads_only_what_it_draws():
    huge = np.broadcast_to(np.float32(7), (10**6, 10**6))
    assert "huge[0, 0] = 7." in repr(tensor_explorer.show(huge))


@pytest.mark.parametrize("given", [(), ([1, 2],), [np.ones(1)] * 9])
def test_show_says_what_it_takes(given):
    with pytest.raises(TypeError, match="show\\(\\) takes"):
        tensor_explorer.show(*given)


def test_the_palette_is_the_sites_light_theme():
    assert (palette()["accent"], palette()["flag"]) == ("#6435c9", "#a3122a")
