"""For `engine`, so it needs only NumPy and this project."""

from tensor_explorer.running.confinement.allow_list import is_plain
from tensor_explorer.running.confinement.runtime_checks import NOT_PLAIN
from tensor_explorer.running.runner import run


def verdict(source):
    """A link's code is "refused" at sight or "stopped" as it ran. Otherwise, what it gave."""
    if not is_plain(source):
        return "refused"
    trace = run(source, seconds=60, is_confined=True)
    if trace.error:
        return "stopped" if trace.error.type == NOT_PLAIN else str(trace.error)
    return trace.stdout
