"""Describes what an explorer shows, as plain data, and renders it.

An explorer builds a `Scene` from the parts in `model`. `arranging` fits its blocks (drawn tensors)
to a box, and `compose` draws them as a `Picture`, which Bokeh renders live and `svg` renders as a
static image. `markup` turns the controls and the text into HTML.
"""
