"""Plants each bug of planted.toml, and counts how many draw a trap that was not there before.

    python -m tests.architectures.planted [PATTERN]

It fails if a bug's outcome is not the one that the file has for it.
"""

import argparse
import re
import sys
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

from tests.sampling import sampled

from .cases import CASES, Run, differences, plain_state
from .checking import traced
from .patching import patched

BUGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["bug"]


def traps_of(case_name):
    traps = traced(run := Run(CASES[case_name])).traps
    return {(Path(x["file"]).resolve(), x["line"], x["kind"]): x["text"] for x in traps}, run


@cache
def traps_without_bug(case_name):
    return traps_of(case_name)[0]


def outcome(bug):
    """Where the nearest new trap is, as "line", "function", "elsewhere" or "missed", and all."""
    known, right = traps_without_bug(bug["case"]), plain_state(CASES[bug["case"]])
    with patched(bug["function"], bug["old"], bug["new"]) as patch:
        traps, run = traps_of(bug["case"])
    assert differences(right, run.state()), f"{bug['name']} changes nothing"
    new = {place: text for place, text in traps.items() if place not in known}
    lines = {line for file, line, _ in new if file == patch.file}
    if patch.line in lines:
        return "line", new
    return "function" if lines & {*patch.function_lines} else "elsewhere" if new else "missed", new


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="take only the bugs that match")
    pattern, counts, has_failed = parser.parse_args().pattern, Counter(), False
    for bug in sampled(each for each in BUGS if re.search(pattern, each["name"])):
        word, traps = outcome(bug)
        counts[word] += 1
        is_expected = word == bug.get("outcome")
        has_failed |= not is_expected
        remark = "" if is_expected else f"  EXPECTED {bug.get('outcome')}"
        print(f"{word:<10} {bug['name']} ({bug['case']}){remark}", flush=True)
        for (file, line, kind), text in traps.items():
            print(f"    {file.name}:{line}: {kind}: {text}")
    print(f"{counts.total() - counts['missed']} of {counts.total()} caught:", dict(counts))
    return has_failed or not counts


if __name__ == "__main__":
    sys.exit(main())
