"""Measures and draws each kind of block, and the signs, brackets and letters around blocks."""
