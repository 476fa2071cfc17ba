"""Counts how many silent bugs are caught, and how many correct programs are flagged.

    python -m tests.reported.score FILE.toml ... [--real] [-v] [-k PART_OF_AN_ID]

A bug is caught if a trap is on one of its `lines`, and its fixed twin has none.
A case that is known to go wrong has that as its `outcome`.
"""

import argparse
import contextlib
import random
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tensor_explorer.real.programs import run_file
from tensor_explorer.running.checks import Checks
from tests.analysis.probes import checked, traps_of


class Case(NamedTuple):
    """A bug with its fixed twin, or a correct program, which has no `wrong`."""

    id: str
    right: str
    wrong: str = ""
    lines: tuple = ()
    outcome: str = "quiet"


def cases_in(path):
    data = tomllib.loads(Path(path).read_text(encoding="utf-8"))
    for bug in data.get("bug", ()):
        right = bug["code"]
        for old, new in bug["fix"]:
            assert right.count(old) == 1, bug["id"]
            right = right.replace(old, new)
        yield Case(bug["id"], right, bug["code"], tuple(bug["lines"]), bug.get("outcome", "caught"))
    for each in data.get("correct", ()):
        yield Case(each["id"], each["code"], outcome=each.get("outcome", "quiet"))


def really_checked(code):
    """A run on the real libraries, from the same seed as the simulation's, with its checks done."""
    import torch

    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), torch.enable_grad():
        trace = run_file(code)
    torch.set_default_dtype(torch.float32)
    Checks(trace, code).finish()
    return trace


def outcome(case, run=checked):
    """One word for what happened, and the traps or errors behind it."""
    traces = [run(code) for code in (case.right, case.wrong) if code]
    if errors := [trace.error.message for trace in traces if trace.error]:
        return ("bug not run" if case.wrong else "not run"), errors
    found = [[(line, trap.kind, trap.text) for line, trap in traps_of(trace)] for trace in traces]
    if not case.wrong:
        return ("flagged" if found[0] else "quiet"), found[0]
    if found[0]:
        return "twin flagged", found[0]
    if any(line in case.lines for line, *_ in found[1]):
        return "caught", found[1]
    return ("elsewhere" if found[1] else "missed"), found[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("-v", action="store_true", help="print each trap")
    parser.add_argument("-k", default="", help="take only the ids that hold this")
    parser.add_argument("--real", action="store_true", help="run on real NumPy and PyTorch")
    options = parser.parse_args()
    for path in options.files:
        counts = {}
        for case in (each for each in cases_in(path) if options.k in each.id):
            word, details = outcome(case, really_checked if options.real else checked)
            counts[word] = counts.get(word, 0) + 1
            if options.v or word not in ("caught", "quiet"):
                print(word, case.id, *case.lines)
                for each in details:
                    print("   ", str(each)[: None if options.v else 170])
        print(path, counts)


if __name__ == "__main__":
    main()
