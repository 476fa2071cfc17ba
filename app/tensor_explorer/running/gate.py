"""Finishes the search for a run's traps, for those who take an empty list to mean a pass."""

from .checks import Checks


class CheckFailed(RuntimeError):
    """Raised when the search for traps broke off, so that finding none would mean nothing."""


def find_every_trap(checks: Checks) -> None:
    """Run the slow checks that may add a trap. No fix is tried."""
    start = "The search for traps could not be finished, which is a fault of Tensor Explorer"
    try:
        while checks.trace.is_analysed and not (checks.is_done or checks.has_dependences):
            checks.advance()
    except Exception as error:
        raise CheckFailed(f"{start}: {error!r}") from error
    if not (checks.trace.is_analysed and checks.has_dependences):
        raise CheckFailed(f"{start}.")
