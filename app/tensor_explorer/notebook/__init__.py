"""Explorers for Jupyter and Panel apps: what `show`, `trace` and `explorer` return."""
