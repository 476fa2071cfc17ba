"""Fits a scene to a box: `flow` lays it out in a given style, and `search` finds the best style."""

from .flow import Arrangement, arrange
from .search import arrangement_key, best_arrangement

__all__ = ["Arrangement", "arrange", "arrangement_key", "best_arrangement"]
