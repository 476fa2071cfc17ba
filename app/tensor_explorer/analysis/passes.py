"""The order of the passes that turn a finished recording into a complete trace."""

from ..traces.axes.following import follow_axes
from ..traces.model import Trace
from ..traces.naming.comments import add_comment_claims
from .notes import annotate


def analyse(trace: Trace) -> None:
    """Name the trace's axes, and then add its notes and traps."""
    add_comment_claims(trace)
    follow_axes(trace)
    annotate(trace)
