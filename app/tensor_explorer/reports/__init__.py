"""Formats a trace as text or as JSON, for the terminal and for notebooks."""
