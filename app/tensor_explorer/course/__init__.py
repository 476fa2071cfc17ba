"""Lessons: reading their Markdown, posing and judging exercises, and checking that all is true."""
