"""Runs the shared cases with the real libraries and in the simulation, and compares the traces.

    python -m tests.fidelity.real_traces [NAME ...]

For each line it compares the shapes and the axes' names. It also compares the lines that have a
trap, the error and the result. Then it checks that watching does not change what the textbook's
cells print. It exits with 1 if anything differs.
"""

import json
import os
import sys
from pathlib import Path

import torch

from tensor_explorer.analysis.lines import lines_of
from tensor_explorer.real.programs import run_file
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.running.runner import run
from tests.analysis.more_traps import pairs
from tests.analysis.probes import traps_of
from tests.sampling import sampled

from . import torch_textbook_cells as textbook
from .torch_answers import same_text

TESTS = Path(__file__).parents[1]


def cases():
    for name in ("snippets", "models"):
        for case in json.loads((TESTS / f"libraries/{name}.json").read_text("utf-8")):
            yield case["id"], case["code"]
    for case in json.loads((TESTS / "analysis/traps.json").read_text("utf-8")):
        yield from ((f"{case['id']}-{side}", case[side]) for side in ("wrong", "right"))
    for pair in pairs():
        yield from ((f"{pair.id}-wrong", pair.wrong), (f"{pair.id}-right", pair.right))


def facts(trace):
    report, lines = to_json(trace), lines_of(trace).at()
    return {
        **{f"line {x.number}": x.text for x in lines if x.text and not x.has_error},
        "traps": sorted({line for line, _ in traps_of(trace)}),
        "error": trace.error and (trace.error.type, trace.error.line),
        "result": [report.get(name) for name in ("shape", "axes", "dtype", "strides")],
        "unrecorded": [note.text for note in trace.notes if "not be recorded" in note.text],
    }


def changed_cells():
    answers, changed = json.loads(textbook.ANSWERS.read_text()), []
    programs = sampled(textbook.programs(textbook.CELLS.read_text()).items())
    for name, program in programs:
        trace = run_file(program)
        torch.set_printoptions(profile="default")
        printed = textbook.outcome(trace.stdout, trace.error and trace.error.type)
        if not same_text(answers[name], printed) or facts(trace)["unrecorded"]:
            changed.append(name)
    print(f"Of {len(programs)} watched cells, these differ or lack steps: {changed or 'none'}.")
    return len(changed)


def main():
    os.environ["MPLBACKEND"] = "Agg"
    count = wrong = 0
    for name, code in sampled(cases()):
        if sys.argv[1:] and name not in sys.argv:
            continue
        ours, real = facts(run(code, seconds=60)), facts(run_file(code))
        torch.set_grad_enabled(True)
        keys = [key for key in ours | real if ours.get(key) != real.get(key)]
        count, wrong = count + 1, wrong + bool(keys)
        for key in keys:
            print(f"{name}, {key}: simulated {ours.get(key)}, real {real.get(key)}", flush=True)
    print(f"{count - wrong} of {count} real traces agree with the simulated ones.")
    return bool(wrong + (0 if sys.argv[1:] else changed_cells()))


if __name__ == "__main__":
    sys.exit(main())
