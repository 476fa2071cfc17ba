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
        if session.awaits_room and self._view and not with_svg:
            # A picture would be laid out in vain. The page measures its box, and asks again.
            scene = session.scene()
            frame = session.words(scene)
            reply = self._view.changes(readout_html(scene)) | {"awaitsRoom": True}
        else:
            frame, reply = self._draw(with_svg, with_view)
        session.awaits_room, reply["isChecking"] = False, session.explorer.is_checking
        # Leave out unchanged details, since some are large, such as the shapes of a long file.
        before, self._details = self._details, frame["details"]
        unchanged = [
            name for name, value in before.items() if self._details.get(name, ...) == value
        ]
        frame["details"] = {name: x for name, x in self._details.items() if name not in unchanged}
        return json.dumps({"frame": frame, "unchanged": unchanged, **reply})

    def _draw(self, with_svg: bool, with_view: bool) -> tuple[Json, Json]:
        """The frame, and the parts of a reply that hold the picture and the readout."""
        session, reply = self._session, Json()
        scene, picture, frame = session.live_frame()
        scale, readout = session.viewport.scale(picture), readout_html(scene)
        if with_view:
            from .panel_view import ExplorerView

            self._view = self._view or ExplorerView()
            self._view.plot.draw(picture, scale, session.viewport.palette)
            reply |= self._view.changes(readout)
        if with_svg:
            width = int(picture.width * scale + 0.01)
            reply["drawn"] = {
                "svg": session.svg(scene, picture),
                "width": width,
                "readout": readout,
            }
        return frame, reply
