"""The site's Bokeh plot as a Panel pane.

Like any new pane, it overrides private methods of Panel. tests/notebook/test_private_apis.py fails
if Panel stops calling them.
"""

from collections.abc import Callable
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import panel as pn
from bokeh.models import Plot

from ..live.plot import PicturePlot
from ..scene.picture import Picture
from .base import NotebookExplorer
from .theme import palette


class PicturePane(pn.pane.base.Pane):
    """A pane whose `object` is a picture and its scale. Each display gets a plot of its own."""

    priority: ClassVar[Any] = False  # It is never chosen for an object by `pn.panel`.
    _updates: ClassVar[bool] = True

    def __init__(self, explorer: NotebookExplorer, on_tap: Callable[[float, float], None]) -> None:
        super().__init__(None, margin=0)  # type: ignore[no-untyped-call]
        self.explorer, self._on_tap = explorer, on_tap
        self._plots: WeakKeyDictionary[Plot, PicturePlot] = WeakKeyDictionary()

    @classmethod
    def applies(cls, object: Any) -> bool:
        return False

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        drawn = PicturePlot()
        model = drawn.plot
        self._plots[model] = drawn
        self._update("", model)
        self._register_events("tap", model=model, doc=doc, comm=comm)
        self._models[(root or model).ref["id"]] = (model, parent)
        return model

    def _update(self, ref: str, model: Any) -> None:
        shown: tuple[Picture, float] = self.object
        self._plots[model].draw(*shown, palette())

    def _cleanup(self, root: Any = None) -> None:
        if root is not None and root.ref["id"] in self._models:
            self._plots.pop(self._models[root.ref["id"]][0], None)
        super()._cleanup(root)

    def _process_event(self, event: Any) -> None:
        self._on_tap(event.x, event.y)
