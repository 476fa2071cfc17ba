"""The interactive view in a notebook: an explorer's picture and text, with Panel widgets."""

from html import escape

import panel as pn
from panel.viewable import Viewer as Viewer

from ..explorers.playground import Playground
from ..scene.markup import readout_html
from ..scene.model import Fix, TrapList
from ..scene.style import Box
from .base import NotebookExplorer, retry_with_fresh_colours
from .pane import PicturePane
from .theme import palette, resolve_colours, styles
from .widgets import Action, WidgetRow, WidgetSpec, box_menu, button, specs_for

BOX = Box(720, 400)
FRAME_WIDTH = 18
"""The padding and the border of css/notebook/component.css, in pixels."""
MAX_LISTING_ROWS = 14


class View:
    """A Panel layout that redraws whenever the explorer's parameters change."""

    def __init__(self, explorer: NotebookExplorer) -> None:
        self._explorer, self._session = explorer, explorer.session()
        viewport = self._session.viewport
        viewport.box, viewport.picker_height, viewport.palette = BOX, 0, palette()
        self._mistake, self._start = "", explorer.state()
        self._code, self._controls, self._steppers = (WidgetRow(self._act) for _ in range(3))
        self._picture = PicturePane(explorer, self._tap)
        self._readout = pn.pane.HTML(
            disable_math=True, margin=3, sizing_mode="stretch_width", stylesheets=[styles()]
        )
        self.layout = pn.Column(
            *(self._code.box, self._controls.box, self._picture, self._steppers.box, self._readout),
            width=int(BOX.width) + FRAME_WIDTH,
            css_classes=["tensor-explorer"],
            stylesheets=[styles()],
        )
        self._refresh()
        explorer.param.watch(self._refresh, [*explorer.state()])

    def _act(self, action: Action) -> None:
        explorer, before = self._explorer, self._explorer.state()
        mistake, self._mistake = self._mistake, ""
        if action["do"] == "reset":
            explorer.restore(self._start)
        else:
            self._mistake = self._session.apply(action).get("error", "")
            # Running code makes a new explorer, but the user's watchers are on this one.
            explorer.restore(self._session.explorer.state())
            self._session.explorer = explorer
        if explorer.state() == before or self._mistake != mistake:
            self._refresh()

    def _tap(self, x: float, y: float) -> None:
        width = self._picture.object[0].width
        self._act({"do": "tap", "across": x / width, "down": y / width})

    def _refresh(self, *_: object) -> None:
        explorer = self._explorer
        scene, picture = retry_with_fresh_colours(self._session.lay_out)
        controls = [control for row in scene.controls for control in row]
        steppers = [
            button("Previous element", {"do": "step", "by": -1}),
            button("Next element", {"do": "step", "by": 1}, is_on=True),
        ]
        if isinstance(explorer, Playground):
            steppers.append(button("Previous step", {"do": "advance", "by": -1}))
            steppers.append(button("Next step", {"do": "advance", "by": 1}))
        steppers.append(button("Reset example", {"do": "reset"}))
        fixes = (fix for each in controls if isinstance(each, TrapList) for fix in each.fixes)
        words = [self._mistake_html(), readout_html(scene), *map(_fix_html, fixes)]
        with pn.io.hold():
            self._code.show(self._listing())
            self._controls.show(
                [x for c in controls for x in specs_for(c, explorer.renumber_lines)]
            )
            self._picture.object = (picture, self._session.viewport.scale(picture))
            pickers = [x for each in picture.pickers for x in specs_for(each, str)]
            self._steppers.show([*steppers, *pickers, *box_menu(picture)])
            self._readout.object = explorer.renumber_lines(resolve_colours("".join(words)))

    def _mistake_html(self) -> str:
        return self._mistake and f'<p class="mistake" role="alert">{escape(self._mistake)}</p>'

    def _listing(self) -> list[WidgetSpec]:
        """The code as a list box, so that a line can be chosen by keyboard too."""
        explorer, rows = self._explorer, self._explorer.listing()
        if not (rows and isinstance(explorer, Playground)):
            return []
        # A list box collapses plain spaces, and needs unique labels although lines may repeat.
        options = {
            text.replace(" ", "\xa0") + "\u200b" * place: number or -place
            for place, (number, text) in enumerate(rows)
        }
        line = (explorer.details()["span"] or {}).get("line")
        values = {
            "options": options,
            "value": line if line in options.values() else next(iter(options.values())),
            "size": min(max(len(rows), 2), MAX_LISTING_ROWS),
            "width": int(BOX.width) - 6,
            "css_classes": ["listing"],
        }
        choose = {"do": "line", "column": None}
        return [
            WidgetSpec("listing", pn.widgets.Select, values, lambda line: choose | {"line": line})
        ]


def _fix_html(fix: Fix) -> str:
    lines = "<br>".join(map(escape, fix.new))
    return f"<p>{'Fix' if fix.edit else 'Not tried'}: <code>{lines}</code></p>"
