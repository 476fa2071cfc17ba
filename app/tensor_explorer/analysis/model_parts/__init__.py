"""A run's models as a tree of parts, for their map: `building` makes it, and `flow` wires it."""
