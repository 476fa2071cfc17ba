"""Draws the map of a model: its layers as boxes, with tensors and wires between them.

`stacking` measures the boxes from top to bottom, `placing` fits that stack into the room, in
columns or as a U, and `drawing` makes the marks.
"""
