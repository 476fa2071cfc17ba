"""x"""

from .aria_grids import twins_html
from .controls import controls_html
from .readout import readout_html

__all__ = ["controls_html", "readout_html", "twins_html"]
