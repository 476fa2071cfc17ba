"""The Panel app, and its bridge to the page. Only this module touches Panel's private parts.

Panel draws the outputs: the Bokeh plot and the readout. The inputs are the page's own form
controls, which send actions through one ordered queue. So they work before Python has started,
outlive a restart, and cannot overtake one another as they can in Panel's stock bridge.
"""

import json
from typing import Any

from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.document.events import DocumentChangedEvent

from ..scene.compose import compose
from ..scene.markup import readout_html
from .lean_panel import panel as pn
from .plot import PicturePlot
from .session import Json, Session


class _PageStyled(pn.reactive.Reactive):
    """Leaves out the stylesheets that Panel would fetch; the page lends its own instead."""

    def _process_param_change(self, msg: dict[str, Any]) -> dict[str, Any]:
        wanted = {name: value for name, value in msg.items() if name != "stylesheets"}
        properties = super()._process_param_change(wanted)
        properties.pop("stylesheets", None)
        return properties


class _Column(_PageStyled, pn.Column):
    def _compute_sizing_mode(self, children: Any, props: Any) -> dict[str, Any]:
        """Panel would take the plot's first size as a minimum, and a narrower window would clip."""
        return {"sizing_mode": "stretch_width"}


class _Html(_PageStyled, pn.pane.HTML):
    pass


class ExplorerView(pn.viewable.Viewer):
    """Shows whichever explorer a session has open."""

    def __init__(self, session: Session) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._session, self._plot = session, PicturePlot()
        shared: dict[str, Any] = {"margin": 0, "sizing_mode": "stretch_width"}
        self._readout = _Html(disable_math=True, **shared)
        self._layout = _Column(pn.pane.Bokeh(self._plot.plot, margin=0), self._readout, **shared)

    def __panel__(self) -> pn.viewable.Viewable:
        return self._layout

    def refresh(self) -> Json:
        session = self._session
        scene = session.explorer.scene()
        picture = compose(scene, session.form)
        self._plot.draw(picture, session.scale, session.palette)
        self._readout.object = readout_html(scene)
        return session.frame(scene, picture)


class Bridge:
    """The worker calls `apply` for each queued action, and then `render` once. Both speak JSON."""

    def __init__(self) -> None:
        self._session = Session()
        self._view = ExplorerView(self._session)
        self._document = Document()
        self._events: list[DocumentChangedEvent] = []

    def apply(self, action: str, attachment: Any = None) -> str:
        parsed = json.loads(action)
        if attachment:
            parsed["data"] = attachment.to_bytes()
        return json.dumps(self._session.apply(parsed))

    def render(self) -> str:
        """The frame, with the whole Bokeh document the first time and a patch after that."""
        reply: Json = {"frame": self._view.refresh()}
        document = self._document
        if document.roots:
            serializer = Serializer(references=document.models.synced_references, deferred=False)
            reply["patch"] = {"events": serializer.encode(self._events)}
            self._events.clear()
        else:
            document.add_root(self._view.__panel__().get_root(document))
            reply["document"] = document.to_json(deferred=False)
            document.on_change(lambda event: self._events.append(event))
        return json.dumps(reply)
