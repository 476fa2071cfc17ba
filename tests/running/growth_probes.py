"""What test_growth.py runs in Pyodide, or in a process of its own."""

from pathlib import Path
from unittest.mock import patch

from tensor_explorer.running import runner
from tensor_explorer.running.limits import memory, sizes


def outcome(source, headroom=memory.HEADROOM, items=sizes.MAX_ELEMENTS):
    """The error and what was printed. Lower limits make a test quick."""
    with (
        patch.object(memory, "HEADROOM", headroom),
        patch.object(sizes, "MAX_ELEMENTS", items),
    ):
        trace = runner.run(source, seconds=30)
    return trace.error and [trace.error.type, trace.error.message, trace.error.line], trace.stdout


def peak_megabytes():
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1000
