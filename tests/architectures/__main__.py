"""Traces each architecture, prints a table of what that showed, and fails on any fault.

python -m tests.architectures [PATTERN]
"""

import argparse
import re
import sys
from pathlib import Path

from tests.sampling import sampled

from .cases import CASES
from .checking import check

TRUE_TRAPS = {
    # Its convolution along time reads the padded positions, which no mask has cleared.
    ("ConvBertModel", "padding-leak"),
}
"""The traps that are right about an architecture. Any other is a fault."""
ROW = "{:<48} {:>6}  {:<8} {:<9} {:<6} {:<19} {}"


def faults_of(case):
    """Print a case's row and its traps, and return what is wrong."""
    outcome, name = check(case), case.architecture.name
    kinds = {trap["kind"] for trap in outcome.traps}
    known = {kind for own, kind in TRUE_TRAPS if own == name}
    verdict = "independent" + ", causal" * case.architecture.is_causal
    columns = [
        "NO" if outcome.unrecorded else "all",
        "NO" if outcome.changed else "equal",
        "LOST" if outcome.lost_axes else "kept",
        "WRONG" if outcome.wrong_verdicts else "-" if case.is_training else verdict,
    ]
    print(ROW.format(case.name, outcome.steps, *columns, ", ".join(sorted(kinds)) or "-"))
    return [
        *(f"not recorded: {each}" for each in outcome.unrecorded),
        *(f"changed: {each}" for each in outcome.changed),
        *(f"lost axis: {each}" for each in outcome.lost_axes),
        *outcome.wrong_verdicts,
        *(f"no trap of the kind {kind}" for kind in known - kinds),
        *(
            f"{Path(x['file']).name}:{x['line']}: {x['kind']}: {x['text']}"
            for x in outcome.traps
            if x["kind"] not in known
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="take only the cases that match")
    pattern = parser.parse_args().pattern
    cases = sampled(case for name, case in CASES.items() if re.search(pattern, name))
    if not cases:
        parser.error(f"no case matches {pattern!r}")
    print(ROW.format("case", "steps", "recorded", "results", "axes", "dependence", "traps"))
    failures = 0
    for case in cases:
        faults = faults_of(case)
        print("".join(f"    {each}\n" for each in faults), end="", flush=True)
        failures += bool(faults)
    count = len({case.architecture.name for case in cases})
    print(f"{len(cases)} cases of {count} architectures: {failures} with a fault.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
