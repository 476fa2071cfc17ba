"""Runs the analysis passes, in order, on a trace (the record of a run's tensor operations)."""

import gc

from ..traces.axes.following import follow_axes
from ..traces.model import Trace
from ..traces.naming.annotations import add_result_claims
from ..traces.naming.comments import add_comment_claims
from .ignoring import drop_ignored, read_ignores
from .notes import annotate


def analyse(trace: Trace) -> None:
    """Name the trace's axes, and then add its explanatory notes and traps (likely mistakes)."""
    # The passes make many objects and little garbage, so collecting meanwhile only costs time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        add_comment_claims(trace)
        add_result_claims(trace)
        follow_axes(trace)
        read_ignores(trace)
        annotate(trace)
        drop_ignored(trace)
        trace.is_analysed = True
    finally:
        if was_collecting:
            gc.enable()
