"""Compares every simulated operation with PyTorch, on its own test samples (`op_db`).

    python -m tests.fidelity.torch_operations [-v] [-d] [NAME ...]

It compares results, errors, gradients, and which writes spoil a backward pass. Both libraries
start from one seed. It exits with 1 on any wrong answer.
"""

import sys
from functools import partial

import numpy as np

from tests.sampling import sampled

from .torch_portable import Packed, leaves
from .torch_tally import SHARED, Recorded, Tally, is_chosen, is_simulated, option_parser

recorded = Recorded("torch_operation_cases", *SHARED)


def _always(case):
    return True


def _has_ties(case):
    values = leaves(case.arguments, Packed)[0].values()
    return np.unique(values).size < values.size


def _is_long(case):
    return leaves(case.arguments, Packed)[0].values().size > 1000


def _has_float32_weights(case):
    weights = case.arguments[2].get("aweights")
    return weights is not None and weights.values().dtype == np.float32


# The "Known differences" of docs/torch.md: which operations, where in the answer, and when.
# Idle strides are not here, since `describe` leaves them out.
KNOWN = [
    # New memory: it holds anything in PyTorch, and zeros here.
    (["empty*", "new_empty*", "resize_*"], ("values",), _always),
    # Ties: PyTorch promises no order among equal values.
    (["topk", "kthvalue"], ("result", "1", "values"), _has_ties),
    (["mode"], ("result", "1", "values"), _is_long),
    # Rounding: float32 weights leave their own in a float64 result.
    (["cov"], ("values",), _has_float32_weights),
]


def _is_known(name, case, path):
    return any(
        is_chosen(name, names) and path[-len(end) :] == end and applies(case)
        for names, end, applies in KNOWN
    )


def main():
    options = option_parser(__doc__).parse_args()
    tally, operations = Tally(options), 0
    for name, spellings in sampled(recorded("index").items()):
        if not any(is_chosen(each, options.names) for each in (name, *spellings)):
            continue
        named = [each for each in spellings if not each.startswith("operator.")]
        lacking = {each for each in named if not is_simulated(each)}
        if options.names and lacking:
            print(f"Not simulated: {', '.join(sorted(lacking))}")
        if lacking == set(named):
            continue
        operations += 1
        for case in recorded("cases", name):
            if case.arguments[0] not in lacking and is_simulated(case.dtype):
                tally.judge(name, case, partial(_is_known, name, case))
    return tally.report(f"{operations} operations, ", "samples")


if __name__ == "__main__":
    sys.exit(main())
