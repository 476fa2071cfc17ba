"""Lays out static pictures (stills) for three screen sizes, for use before the window's is known.

The page scales the still that suits its width: see .still in static/css/stage.css.
"""

from math import ceil

from .arranging import Arrangement, best_arrangement
from .compose import add_pixel_animations, draw
from .model import Choice, Control, Scene
from .picture import Picture
from .style import Box
from .text import plain_text

FORM_FACTORS = {"narrow": Box(366, 306), "medium": Box(490, 520), "wide": Box(760, 560)}
"""The room for a whole explorer on a phone, on half a laptop's screen and on all of it."""
PICKER_HEIGHT = 40
EMBED_HEIGHT = 440
"""The height to lay a picture out for in an embed, which can ask its host page for room."""


def still_picture(scene: Scene, form: str) -> Picture:
    picture = draw(scene, still_arrangement(scene, form))
    add_pixel_animations(picture)
    return picture


def still_arrangement(scene: Scene, form: str) -> Arrangement:
    """Arrange a scene for a form factor, estimating the height that controls and text take."""
    width, height = FORM_FACTORS[form]
    folded = form == "narrow"
    lengths = [len(plain_text(line)) + 3 for line in scene.readout]
    words = 44 + 21 * (ceil(sum(lengths[:2]) * 9.5 / width) - 1)
    words += 21 * ceil(sum(lengths[2:]) * 9 / width)
    for remark in scene.remarks:
        words += 8 + 20 * (ceil(len(plain_text(remark.text)) * 7.2 / width) + len(remark.figure))
    controls = sum(
        (34 if folded else 54) if any(map(_is_cards, row)) else 0 if folded else 38
        for row in scene.controls
        if row
    )
    room = height - controls - min(words, height * 0.38)
    return best_arrangement(scene, Box(width, room), 0 if folded else PICKER_HEIGHT)


def _is_cards(control: Control) -> bool:
    return isinstance(control, Choice) and control.appearance == "cards"


def wanted_height(scene: Scene, form: str) -> int:
    """The height for an embed to ask for.

    It depends only on the form factor, or resizing the embed could change it again without end.
    """
    arrangement = best_arrangement(scene, Box(FORM_FACTORS[form].width, EMBED_HEIGHT))
    return ceil(arrangement.size.height) + (PICKER_HEIGHT if arrangement.pickers else 0)
