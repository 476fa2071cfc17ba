"""The pytest plugin behind `pytest --tensor-traps`."""
