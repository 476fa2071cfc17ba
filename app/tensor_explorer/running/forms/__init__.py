"""Reads code in the forms that people paste it in: with prompts, output, fences and magics.

`running/paste.py` is the entry point.
"""
