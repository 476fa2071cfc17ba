"""Runs seeded random chains of operations in real PyTorch and in the simulation, side by side.

    python -m tests.fidelity.torch_chains [--chains N] [--seed N] [--record]

It exits with 1 on any disagreement. `--record` rewrites the sample that pytest replays.
"""

import argparse
import json
import sys
import warnings
from collections import Counter
from random import Random

import numpy as np
import torch

from tensor_explorer.libraries import torch as simulated
from tests.sampling import sampled

from .torch_answers import SAMPLE, Session, differences
from .torch_lines import backward_line, first_line, first_tracked_line, next_line, next_tracked_line

LINES_IN_A_CHAIN = 8
LAST_TRACKED_LINE = "gradient = v0.grad"
LARGEST_TENSOR = 1500
SAMPLE_BYTES = 140_000
# A refusal is never a wrong answer, but a simulation that refused everything would be no use.
MOST_DECLINED = 0.01


def plain_lines(random, tensors):
    """`tensors()` gives those that the lines so far have made."""
    for number in range(LINES_IN_A_CHAIN):
        yield next_line(random, tensors(), f"v{number}") if tensors() else first_line(random)


def tracked_lines(random, tensors):
    """Views, writes and arithmetic on a leaf, and then the gradient that comes back to it."""
    yield first_tracked_line(random)
    for number in range(1, LINES_IN_A_CHAIN - 1):
        yield next_tracked_line(random, tensors(), f"v{number}")
    yield backward_line(random, tensors())
    yield LAST_TRACKED_LINE


def run_chain(seed, lines, tally):
    """The lines that agreed, each with its answer, and a report if one did not."""
    random, real, ours = Random(seed), Session(torch), Session(simulated)
    agreed = []
    simulated.modes.reset()

    def usable():
        return {n: t for n, t in real.tensors().items() if t.numel() <= LARGEST_TENSOR}

    for line in lines(random, usable):
        tensors = usable()
        actual = ours.run(line)
        tally["lines"] += 1
        if actual.get("error") == "NotSimulated":
            tally["declined"] += 1
            break
        expected = real.run(line)
        tally["errors"] += "error" in expected
        if found := differences(expected, actual):
            if set(found) == {"strides"} and _only_idle_strides_differ(expected, actual):
                tally["idle strides"] += 1
                break
            if line == LAST_TRACKED_LINE and _only_cancellation_differs(found, expected, actual):
                break
            source = "\n".join([*(earlier for earlier, _ in agreed), line])
            used = [(n, t.dtype, *t.shape, t.stride()) for n, t in tensors.items() if n in line]
            return agreed, (
                f"chain {seed} differs in {found}\non {used}\n{source}\n"
                f"PyTorch: {expected} {real.message}\nhere:    {actual} {ours.message}\n"
            )
        agreed.append((line, expected))
        if "error" in expected and real.contents() != ours.contents():
            break  # A write that fails halfway stays half done in PyTorch. Here it changes nothing.
        if (
            "error" in expected
            and lines is tracked_lines
            and ("backward" in line or " = " not in line[:6])
        ):
            break  # So does a backward pass, and a failed write can leave its mark on a history.
        # A nan has many bit patterns, which a view as integers would show.
        if repr(expected) != repr(actual) or "'nan'" in repr(expected):
            tally["rounded"] += 1
            _adopt_rounding(real, ours)
    return agreed, None


def _only_idle_strides_differ(expected, actual):
    """A stride that never moves is compared only for views, where PyTorch's rule is a fixed one."""
    wanted, got = expected["result"], actual["result"]
    if "shape" not in wanted or len(wanted["shares"]) > 1:
        return False
    axes = zip(wanted["shape"], wanted["strides"], got["strides"], strict=True)
    return 0 in wanted["shape"] or all(size == 1 or a == b for size, a, b in axes)


def _only_cancellation_differs(found, expected, actual):
    """In float32, large shares of a gradient that cancel, as in x / x, leave their rounding."""
    wanted, got = expected.get("result"), actual.get("result")
    if found != ["values"] or wanted["dtype"] != "torch.float32":
        return False
    values = (np.array(each["values"], float) for each in (wanted, got))
    return np.allclose(*values, rtol=0, atol=1e-3, equal_nan=True)


def _adopt_rounding(real, ours):
    """Carry on from PyTorch's floats, so that a last digit cannot grow into a difference."""
    for name, tensor in ours.tensors().items():
        if tensor.is_floating_point() and tensor.numel():
            tensor._traced()[0].array()[...] = np.asarray(real.variables[name].detach())


def record(chains):
    """Short chains in which nothing was rounded differently, up to the size limit."""
    kept, room = [], SAMPLE_BYTES
    for chain in chains:
        text = json.dumps(chain, separators=(",", ":"))
        if len(text) < min(room, 2200):
            kept.append(text)
            room -= len(text) + 2
    SAMPLE.write_text("[\n" + ",\n".join(kept) + "\n]\n")
    print(f"Recorded {len(kept)} chains.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chains", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    simulated.register_einops_backend()

    tally, exact, numbers = Counter(), [], sampled(range(options.chains))
    for number in numbers:
        rounded_before = tally["rounded"]
        lines = tracked_lines if number % 2 else plain_lines
        agreed, report = run_chain(f"{options.seed}.{number}", lines, tally)
        if report:
            tally["disagreements"] += 1
            print(report)
        elif options.record and tally["rounded"] == rounded_before:
            exact.append(agreed)
    print(
        f"PyTorch {torch.__version__}: {len(numbers):,} chains, {tally['lines']:,} lines, "
        f"{tally['disagreements']} disagreements. {tally['errors']:,} lines raised in both, "
        f"{tally['declined']} were declined as not simulated, and {tally['idle strides']} new "
        "tensors differed only in a stride that never moves."
    )
    if options.record:
        record(exact)
    return int(tally["disagreements"] > 0 or tally["declined"] > MOST_DECLINED * tally["lines"])


if __name__ == "__main__":
    sys.exit(main())
