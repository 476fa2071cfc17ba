"""Passes over a finished trace: its notes, the results of its lines, its layers and its traps."""
