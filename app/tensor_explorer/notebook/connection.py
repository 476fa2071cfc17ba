"""The kernel's side of a live output: answers static/js/notebook-output.js over a comm.

An output stores only still pictures. Each page that shows it asks for the view as it is now, so
nothing depends on another output, and a view whose kernel has gone is never drawn.
"""

from functools import partial
from typing import Any
from uuid import uuid4

import bokeh
import panel as pn
from bokeh.document import Document
from bokeh.models.ui.ui_element import UIElement
from bokeh.settings import settings
from IPython.display import DisplayHandle
from IPython.utils.capture import capture_output
from panel.io.notebook import EXEC_MIME, JupyterCommManagerBinary, load_notebook
from panel.io.notebook import patch_inline_stylesheets as inline_stylesheets
from panel.io.resources import set_resource_mode
from panel.viewable import Viewable, Viewer

from .base import NotebookExplorer
from .pane import PicturePane
from .still import still_html
from .theme import render

TARGET = "tensor_explorer"
_layouts: dict[str, Any] = {}
"""What each output of this kernel shows, by the output's key."""


def install(shell: Any) -> None:
    """Make the kernel answer outputs, and display Panel layouts through them."""

    def on_open(comm: Any, message: Any) -> None:
        # A comm may have a thread of its own, and a running cell must not change a half-made view.
        answer = partial(shell.kernel.io_loop.add_callback, _answer, comm)
        comm.on_msg(answer)
        answer(message)

    shell.kernel.comm_manager.register_target(TARGET, on_open)
    for kind in (Viewable, Viewer):
        shell.display_formatter.mimebundle_formatter.for_type(kind, _display)


def _display(shown: Any) -> Any:
    """Leave an object to Panel if it holds no explorer and the user has loaded Panel's scripts."""
    if isinstance(shown, NotebookExplorer):
        return shown._repr_mimebundle_()  # type: ignore[attr-defined]
    layout: Any = pn.panel(shown)
    if pn.extension._loaded and not layout.select(PicturePane):
        return shown._repr_mimebundle_()
    return live_output(layout)


def live_output(layout: Any) -> Any:
    """The data and metadata of an output that shows a Panel layout."""
    if pn.config.comms in ("vscode", "ipywidgets"):  # These pages offer a script no comm.
        bundle = layout._repr_mimebundle_()
        return bundle if isinstance(bundle, tuple) else (bundle, {})
    key = uuid4().hex
    _layouts[key] = layout
    stills = [still_html(pane.explorer) for pane in layout.select(PicturePane)]
    html = render("notebook-output.html", key=key, stills=stills)
    # For this type, pyviz_comms' extension of JupyterLab lends the output's script the kernel.
    return {"text/html": html, EXEC_MIME: ""}, {EXEC_MIME: {"id": key}}


def _answer(comm: Any, message: Any) -> None:
    """Answer only for this kernel's own outputs."""
    question = message["content"]["data"]
    if (layout := _layouts.get(question["output"])) is None:
        return
    match question["wanted"]:
        case "version":
            comm.send({"answer": bokeh.__version__})
        case "scripts":
            comm.send({"answer": _scripts()})
        case "view":
            comm.send({"answer": _view(layout)})


def _scripts() -> list[dict[str, str]]:
    """What `pn.extension(inline=True)` would display."""
    with capture_output(stdout=False, stderr=False) as captured:
        load_notebook(inline=True)
    kinds = ("text/html", "application/javascript")
    return [{kind: each.data.get(kind, "") for kind in kinds} for each in captured.outputs]


def _view(layout: Any) -> dict[str, Any]:
    """Render a layout as its `_repr_mimebundle_` does, which would insist on `pn.extension()`."""
    settings.simple_ids.set_value(False)  # A page may hold the views of several kernels.
    pn.state._comm_manager = JupyterCommManagerBinary
    if not pn.extension._loaded:
        # Widgets that come later then bring their styles too.
        pn.config.inline = True  # type: ignore[misc]
    document, comm = Document(), JupyterCommManagerBinary.get_server_comm()
    with set_resource_mode("inline"):
        root = layout._render_model(document, comm)
    with document.models.freeze():
        for model in root.select({"type": UIElement}):
            inline_stylesheets(model)
    data, _ = layout._render_mimebundle(root, document, comm)
    # What callbacks print or raise then goes to the notebook's log.
    pn.state._handles[root.ref["id"]] = (DisplayHandle(), [])  # type: ignore[no-untyped-call]
    return {"id": root.ref["id"], "bundle": data}
