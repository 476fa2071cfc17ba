"""Reads lesson files, which are Markdown, into the classes of course/model.py.

reader.py reads a course and lessons.py one file. Each other module reads one part of the syntax.
"""
