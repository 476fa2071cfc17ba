"""Chooses the colours of a trace's axes and cells."""
