"""x"""

from .flow import Arrangement, arrange
from .search import best_arrangement, outline

__all__ = ["Arrangement", "arrange", "best_arrangement", "outline"]
