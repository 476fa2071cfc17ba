"""Lessons: reading them, posing and judging their exercises, and checking them for mistakes."""
