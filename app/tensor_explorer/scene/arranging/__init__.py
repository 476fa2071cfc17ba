"""Fits a scene to a box: `flow` lays it out in a given style, and `search` finds the best style."""

from .flow import Arrangement, arrange
from .search import best_arrangement, outline

__all__ = ["Arrangement", "arrange", "best_arrangement", "outline"]
