"""Fits drawn tensors into a box: `flow` lays them out at one cell size, `search` picks the size."""

from .flow import Arrangement, arrange
from .search import arrangement_key, best_arrangement

__all__ = ["Arrangement", "arrange", "arrangement_key", "best_arrangement"]
