"""Reads what the code calls its axes, and records each name on a step as a `NameClaim`."""
