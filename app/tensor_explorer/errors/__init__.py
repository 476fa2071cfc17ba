"""Builds the notes that explain why an operation failed, in terms of the user's own shapes.

A library attaches them as it raises, with `recorder.attach_notes`. Each function returns a list of
notes, which may be empty if that is not what went wrong.
"""
