"""What to show, as plain data.

An explorer describes a `Scene`. `compose` lays its blocks out as a `Picture`, which Bokeh draws
live and `svg` draws ahead of time; `markup` turns the controls and the words into HTML.
"""
