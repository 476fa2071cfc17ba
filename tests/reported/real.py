"""Compares the traps of real PyTorch with the simulation's, on every program that the tests have.

    .venv-torch/bin/python -m tests.reported.real [PART_OF_A_NAME ...]

It lists each difference, and fails if more than one program in a hundred has one. A few do, since
real NumPy and wrappers such as `Variable` are seen less closely.
"""

import gc
import sys
from math import ceil
from pathlib import Path

from tensor_explorer.running.checks import Checks
from tensor_explorer.running.runner import run
from tests.analysis import more_traps, test_order, test_score_traps
from tests.analysis.effects import test_effects
from tests.analysis.probes import traps_of
from tests.reported.score import cases_in, really_checked
from tests.sampling import sampled

TESTS = Path(__file__).parents[1]


def programs():
    """Each program that uses PyTorch, by name. A bug's name ends in "wrong"."""
    pairs = {f"more/{x.id}": (x.wrong, x.right) for x in more_traps.pairs()}
    for path in [*sorted(TESTS.glob("reported/*.toml")), TESTS / "analysis/leaks.toml"]:
        pairs |= {f"{path.stem}/{x.id}": (x.wrong, x.right) for x in cases_in(path)}
    for name in test_effects.PROGRAMS:
        pairs[f"effects/{name}"] = test_effects.source(name), test_effects.twin(name)
    for name in test_order.CASES:
        pairs[f"order/{name}"] = [test_order.version(name, number) for number in (1, 2)]
    for name in test_score_traps.CASES:
        pairs[f"scores/{name}"] = [test_score_traps.program(name, number) for number in (1, 2)]
    named = {
        code: f"{name} {side}"
        for name, pair in pairs.items()
        for side, code in zip(("wrong", "right"), pair, strict=True)
    }
    return {name: code for code, name in named.items() if "torch" in code or "nn." in code}


def checked(code):
    """A simulated run with its traps. No fix is tried, which saves most of the time."""
    Checks(trace := run(code, seconds=60), code).work(with_fixes=False)
    return trace


def verdicts(trace):
    found = {(line, trap.kind) for line, trap in traps_of(trace)}
    return found | {(0, "unrecorded") for x in trace.notes if "could not be recorded" in x.text}


def main(parts):
    really_checked("torch.optim.SGD([torch.ones(1)])")
    gc.freeze()  # Or each run would search all that PyTorch has imported.
    chosen = [x for x in programs().items() if not parts or any(part in x[0] for part in parts)]
    compared = failures = 0
    for name, code in sampled(chosen):
        simulated, real = checked(code), really_checked(code)
        if simulated.error or (real.error and real.error.type == "ModuleNotFoundError"):
            continue  # Only one of the two has what it uses.
        ours, theirs = verdicts(simulated), verdicts(real)
        compared += 1
        if real.error or ours != theirs:
            failures += 1
            print(f"{name}: missed {ours - theirs or ''}, added {theirs - ours or ''}", real.error)
    print(f"{compared} programs compared, {failures} with other verdicts.")
    return compared > 0 and failures <= ceil(compared / 100)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
