"""The error that stops a build."""


class BuildError(Exception):
    """The site cannot be built. The message says why."""
