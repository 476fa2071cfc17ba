"""The notebook's uses of Panel's private parts, which no build runs."""

import pytest

import tensor_explorer

pn = pytest.importorskip("panel", reason="Panel needs Python 3.12")

from bokeh.document import Document  # noqa: E402
from bokeh.events import Tap  # noqa: E402
from bokeh.models import Plot  # noqa: E402

from tensor_explorer.notebook.pane import PicturePane  # noqa: E402


@pytest.fixture
def shown():
    """An explorer, its layout, and the Bokeh model that Panel has made of that."""
    explorer, document = tensor_explorer.explorer("image-batch"), Document()
    layout = explorer.__panel__()
    document.add_root(root := layout.get_root(document))
    return explorer, layout, root


def test_panel_updates_the_plot_in_place(shown):
    explorer, _, root = shown
    plot, rings = root.select_one({"type": Plot}), root.select_one({"name": "rings"})
    before = [*rings.data["x"]]
    explorer.index = (1, 0, 0, 0)
    assert root.select_one({"type": Plot}) is plot and rings.data["x"] != before


def test_panel_passes_a_tap_to_the_pane(shown):
    explorer, layout, root = shown
    [pane] = layout.select(PicturePane)
    cell = pane.object[0].targets["batch"][1, 0, 0, 0]
    root.document.callbacks.trigger_event(Tap(root.select_one({"type": Plot}), x=cell.x, y=cell.y))
    assert explorer.index == (1, 0, 0, 0)


def test_the_plot_is_released_when_its_display_goes(shown):
    _, layout, root = shown
    [pane] = layout.select(PicturePane)
    assert len(pane._plots) == 1
    layout.remove(pane)
    assert not pane._plots and root.select_one({"type": Plot}) is None


def test_panel_notes_when_its_extension_is_loaded(monkeypatch):
    monkeypatch.setattr(pn.extension, "_loaded", False)  # This raises if the name has gone.
    pn.extension()
    assert pn.extension._loaded
