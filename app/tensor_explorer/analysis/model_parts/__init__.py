"""A run's models as a tree of parts, for their map: start at `tree`."""
