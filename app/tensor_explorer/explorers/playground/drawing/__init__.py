"""Turns a trace's tensors into blocks: those of one step, of a trap, or side by side."""
