"""A minimal Panel and Bokeh app, on Panel's own worker functions: a button, text and 36 cells."""

import panel as pn
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure
from panel.io import pyodide

pyodide.init_doc()
write_doc = pyodide.write_doc

cells = ColumnDataSource({"x": [n % 6 for n in range(36)], "y": [n // 6 for n in range(36)]})
cells.data["text"] = [str(n) for n in range(36)]
ring = ColumnDataSource({"x": [0], "y": [0]})
plot = figure(width=400, height=400, toolbar_location=None)
plot.rect("x", "y", 0.9, 0.9, source=cells)
plot.text("x", "y", "text", source=cells)
plot.rect("x", "y", 1, 1, source=ring, fill_color=None)
readout, button = pn.pane.HTML("0"), pn.widgets.Button(label="Next element")


def advance(event):
    number = event.new % 36
    ring.data = {"x": [number % 6], "y": [number // 6]}
    readout.object = str(number)


def link(send):
    pyodide._link_docs_worker(pn.state.curdoc, send, setter="js")


def receive(patch):
    pn.state.curdoc.apply_json_patch(pyodide._convert_json_patch(patch), setter="js")


button.on_click(advance)
pn.Column(button, readout, pn.pane.Bokeh(plot)).servable()
