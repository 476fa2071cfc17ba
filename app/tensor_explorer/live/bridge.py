"""The JSON interface through which worker.js sends the user's actions and gets what to show."""

import json
from typing import TYPE_CHECKING, Any

from ..scene.markup import readout_html
from .session import Json, Session

if TYPE_CHECKING:
    from .panel_view import ExplorerView


class Bridge:
    """Wraps a `Session` for the worker, which calls `apply` for each action and `render` once.

    The worker has a bridge for each explorer on the page.
    """

    def __init__(self) -> None:
        self._session = Session()
        self._details: Json = {}
        self._view: ExplorerView | None = None

    def apply(self, action: str, attachment: Any = None) -> str:
        """Apply one action. `attachment` is a JavaScript byte array, such as an uploaded file."""
        parsed = json.loads(action)
        if attachment:
            parsed["data"] = attachment.to_bytes()
        return json.dumps(self._session.apply(parsed))

    def render(self, with_svg: bool = True, with_view: bool = False) -> str:
        """Return what to show, as JSON: SVG, what has changed in the Panel view, or both."""
        session = self._session
        scene, picture, frame = session.live_frame()
        scale, readout = session.viewport.scale(picture), readout_html(scene)
        reply: Json = {"isChecking": session.explorer.is_checking}
        if with_view:
            from .panel_view import ExplorerView

            self._view = self._view or ExplorerView()
            reply |= self._view.changes(picture, scale, session.viewport.palette, readout)
        if with_svg:
            width = int(picture.width * scale + 0.01)
            reply["drawn"] = {
                "svg": session.svg(scene, picture),
                "width": width,
                "readout": readout,
            }
        # Leave out unchanged details, since some are large, such as the shapes of a long file.
        before, self._details = self._details, frame["details"]
        unchanged = [
            name for name, value in before.items() if self._details.get(name, ...) == value
        ]
        frame["details"] = {name: x for name, x in self._details.items() if name not in unchanged}
        return json.dumps({"frame": frame, "unchanged": unchanged, **reply})
