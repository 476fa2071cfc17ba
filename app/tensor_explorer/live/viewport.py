"""Fits an explorer's drawing (its scene) into the box that the page has for the picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..scene import form_factors
from ..scene.arranging import Arrangement, arrange, arrangement_key, best_arrangement
from ..scene.compose import draw, padded_size
from ..scene.model import Scene
from ..scene.picture import Picture
from ..scene.style import Box, Style


@dataclass
class Viewport:
    """The size and colours of the picture's box, and the layout that was last chosen for it.

    `box` is in CSS pixels, and includes `picker_height`, for the sliders under a truncated picture.
    `form` is the width's class: "narrow", "medium" or "wide". `still` is that of the pre-rendered
    picture on show, if any. The first live picture keeps that layout if it can, so that nothing
    jumps when Python takes over.
    """

    box: Box = form_factors.FORM_FACTORS["wide"]
    picker_height: float = form_factors.PICKER_HEIGHT
    form: str = "wide"
    still: str = ""
    palette: Mapping[str, str] = field(default_factory=dict)
    is_embedded: bool = False
    wanted_height: int = 0
    """The height that an embed asks of its host page."""
    _chosen: tuple[object, Style] | None = None

    def picture(self, scene: Scene) -> Picture:
        """Draw a scene, reusing the last layout while the box and the scene's sizes are equal."""
        key = (self.box, self.picker_height, arrangement_key(scene))
        if self._chosen and self._chosen[0] == key:
            return draw(scene, arrange(scene, self._chosen[1]))
        arrangement = best_arrangement(scene, self.box, self.picker_height)
        if self.still:
            still = form_factors.still_arrangement(scene, self.still)
            if self._is_legible(still) and (still.shown == 1 or arrangement.shown < 1):
                arrangement = still
        self._chosen, self.still = (key, arrangement.style), ""
        if self.is_embedded:
            self.wanted_height = form_factors.wanted_height(scene, self.form)
        return draw(scene, arrangement)

    def scale(self, picture: Picture) -> float:
        """The scale that fills the box. A picture that is too high scrolls, and stays legible."""
        across, down = self._ratios(Box(picture.width, picture.height), bool(picture.pickers))
        return min(across, max(down, 1))

    def _is_legible(self, arrangement: Arrangement) -> bool:
        return min(self._ratios(padded_size(arrangement), bool(arrangement.pickers))) >= 1

    def _ratios(self, size: Box, has_pickers: bool) -> tuple[float, float]:
        height = self.box.height - (self.picker_height if has_pickers else 0)
        return self.box.width / size.width, height / max(size.height, 1)
