"""Renders the controls and the text around an explorer's picture as HTML.

All text passes through `escape`, since some of it comes from URLs and from learners' code.
"""

from .aria_grids import aria_grids_html
from .controls import controls_html
from .map_buttons import map_buttons_html
from .readout import readout_html

__all__ = ["aria_grids_html", "controls_html", "map_buttons_html", "readout_html"]
