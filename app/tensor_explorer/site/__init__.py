"""Builds the static site and serves it.

`packing` makes the files that every site has, and `rendering` the pages of a course. `build` puts
them together, `output` writes them to disk, and `serving` serves them to the author.
"""
