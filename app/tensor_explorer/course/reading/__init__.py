"""Reads lesson files, which are Markdown, into the data of `course/model.py`."""
