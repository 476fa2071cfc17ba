"""Applies the page's actions to one explorer at a time. The site builder drives it as well."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..core import Index, TensorError
from ..explorers import explorer_class, open_explorer
from ..scene import facets, markup
from ..scene.compose import WIDTHS, compose
from ..scene.model import AxisPicker, Block, Scene
from ..scene.picture import Picture
from ..scene.svg import render_svg
from ..scene.text import plain

Json = dict[str, Any]


class Session:
    def __init__(
        self, name: str = "image-batch", settings: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.explorer = name, open_explorer(name, settings or {})
        self.form, self.scale = "wide", 1.0
        self.palette: Mapping[str, str] = {}
        self.variables: dict[str, Any] = {}
        self.picked: str | None = None
        """The block in which the learner last picked a cell."""

    def apply(self, action: Json) -> Json:
        """Carry out `{"do": name, ...}`. A mistake changes nothing and gives `{"error": ...}`."""
        arguments = dict(action)
        name = f"do_{arguments.pop('do')}"
        handler: Callable[..., Json | None] | None = getattr(self, name, None)
        if handler is None:
            from . import engine  # It arrives after start-up.

            handler = partial(getattr(engine, name), self)
        explorer, before = self.explorer, self.explorer.state()
        try:
            return handler(**arguments) or {}
        except BaseException as error:
            explorer.param.update(before)
            if isinstance(error, TensorError):
                return {"error": str(error)}
            raise

    def do_viewport(self, form: str, width: float, palette: Mapping[str, str]) -> None:
        self.form, self.scale, self.palette = form, width / WIDTHS[form], palette

    def do_open(self, explorer: str, settings: Mapping[str, str], trusted: bool = True) -> None:
        opened = explorer_class(explorer)()
        opened.variables = self.variables
        opened.update(settings if trusted else opened.vetted(settings))
        self.name, self.explorer, self.picked = explorer, opened, None

    def do_set(self, settings: Mapping[str, str]) -> None:
        self.explorer.update(settings)

    def do_step(self, by: int) -> None:
        self.explorer.step(by)

    def do_tap(self, across: float, down: float) -> Json | None:
        """Both distances are in units of the picture's width."""
        picture = compose(self.explorer.scene(), self.form)
        hit = picture.hit(across * picture.width, down * picture.width)
        return hit and self._pick(*hit)

    def do_key(self, block: str, key: str) -> Json | None:
        found = self._block(block)
        return self._pick(found, facets.moved(found.shape, found.cursor, key)) if found else None

    def do_slide(self, block: str, axis: int, to: int) -> Json | None:
        found = self._block(block)
        if not found or axis >= len(found.shape):
            return None
        entry = min(to, found.shape[axis] - 1)
        return self._pick(found, (*found.cursor[:axis], entry, *found.cursor[axis + 1 :]))

    def do_export(self, format: str) -> Json:
        """The picture as "svg", or the state as "numpy" or "torch" code."""
        if format == "svg":
            scene = self.explorer.scene()
            return {"text": self._svg(scene, compose(scene, "wide"))}
        return {"text": self.explorer.program("numpy" if format == "numpy" else "torch")}

    def do_still(self) -> Json:
        """The state as a still frame, for a preview that runs no Python."""
        return {"frame": self.still_frame()}

    def _block(self, key: str) -> Block | None:
        # An action may have been queued for a scene that an earlier action has since replaced.
        block = self.explorer.scene().block(key)
        return block if block and all(block.shape) else None

    def _pick(self, block: Block, index: Index) -> Json:
        self.explorer.pick(block.key, index)
        self.picked = block.key
        return {"block": block.key}

    def _svg(self, scene: Scene, picture: Picture) -> str:
        shown = (f"{block.title} of shape {block.shape}" for row in scene.blocks for block in row)
        return render_svg(picture, f"{self.explorer.title}: {', '.join(shown)}")

    def frame(self, scene: Scene, picture: Picture) -> Json:
        """Everything around the picture and the readout, for the page to show."""
        return {
            "explorer": self.name,
            "settings": self.explorer.settings(),
            "controls": markup.controls_html(scene.controls),
            "pickers": markup.controls_html([_hidden_axis_pickers(scene, picture)]),
            "twins": markup.twins_html(scene, picture),
            "selection": "; ".join(map(plain, scene.readout)),
            "details": self.explorer.details(),
        }

    def still_frame(self) -> Json:
        """A frame that also holds the picture and the readout, for before Python has started."""
        scene = self.explorer.scene()
        pictures = {form: compose(scene, form) for form in WIDTHS}
        return self.frame(scene, pictures["wide"]) | {
            **{form: self._svg(scene, picture) for form, picture in pictures.items()},
            "readout": markup.readout_html(scene),
        }


def _hidden_axis_pickers(scene: Scene, picture: Picture) -> list[AxisPicker]:
    """A control for each axis that is drawn in part, in the block that most needs them."""
    offered = {
        (control.block.key, control.axis)
        for row in scene.controls
        for control in row
        if isinstance(control, AxisPicker)
    }
    blocks = [block for row in scene.blocks for block in row if picture.cut_axes.get(block.key)]
    for block in sorted(blocks, key=lambda block: (block.selected is None, -len(block.shape)))[:1]:
        axes = picture.cut_axes[block.key]
        return [AxisPicker(block, axis) for axis in axes if (block.key, axis) not in offered]
    return []
