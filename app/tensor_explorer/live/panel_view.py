"""The Panel view of an explorer, which reports its changes as JSON for the page to apply.

Panel draws only the outputs: the Bokeh plot and the text under it (the readout). The inputs are the
page's own form controls, which send actions through one ordered queue. So they work before Python
has started, survive a restart, and stay in order, unlike those of Panel's stock bridge.
"""

from collections.abc import Callable
from typing import Any

import panel as pn
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.document.events import DocumentChangedEvent
from bokeh.model import Model
from bokeh.settings import settings

from .plot import PicturePlot
from .session import Json

# The page is in the same browser, so compressing its pixels would only take time.
settings.compression_level = 0


class _WithoutStylesheets(pn.reactive.Reactive):
    """Drops the stylesheets that Panel would fetch, since the page supplies its own.

    It overrides a private method, which site/packing/patch_checks.py checks.
    """

    def _process_param_change(self, msg: dict[str, Any]) -> dict[str, Any]:
        wanted = {name: value for name, value in msg.items() if name != "stylesheets"}
        properties = super()._process_param_change(wanted)
        properties.pop("stylesheets", None)
        return properties


class _Html(_WithoutStylesheets, pn.pane.HTML):
    pass


class _SyncedDocument:
    """A Bokeh document whose changes are sent to a copy in the page. `root` makes its content."""

    def __init__(self, root: Callable[[Document], Model]) -> None:
        self._document = document = Document()
        self._events: list[DocumentChangedEvent] = []
        document.add_root(root(document))
        self._unsent: Json = {"document": document.to_json(deferred=False)}
        document.on_change(lambda event: self._events.append(event))

    def changes(self) -> Json:
        """Return the events since the last call. The first call also returns the empty document."""
        serializer = Serializer(references=self._document.models.synced_references, deferred=False)
        changes = self._unsent | {"events": serializer.encode(self._events)}
        self._unsent, self._events = {}, []
        return changes


class ExplorerView:
    """Draws any explorer as two Bokeh documents, the picture and the readout."""

    def __init__(self) -> None:
        self.plot = PicturePlot()
        self._readout = _Html(disable_math=True, margin=0, sizing_mode="stretch_width")
        self._documents = {
            "picture": _SyncedDocument(lambda _: self.plot.plot),
            "readout": _SyncedDocument(self._readout.get_root),
        }

    def changes(self, readout: str) -> Json:
        """Show a readout, and return what has changed in each document."""
        self._readout.object = readout
        return {name: document.changes() for name, document in self._documents.items()}
