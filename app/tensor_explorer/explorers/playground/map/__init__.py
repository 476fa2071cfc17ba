"""Shows a run's models as a map, whose boxes open into their parts and at last into a step."""
