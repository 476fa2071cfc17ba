"""Compares every simulated layer with PyTorch, on its own test samples (`module_db`).

    python -m tests.fidelity.torch_layers [-v] [-d] [NAME ...]

It compares how a layer prints, its `state_dict`, its first weights and its errors. With PyTorch's
weights loaded, it compares results, gradients and the buffers afterwards, in training and in
evaluation. Both libraries start from one seed. It exits with 1 on any wrong answer.
"""

import sys

from tests.sampling import sampled

from .torch_tally import SHARED, Recorded, Tally, is_chosen, is_simulated, option_parser

recorded = Recorded("torch_layer_cases", "torch_layer_probes", *SHARED)


def main():
    options = option_parser(__doc__).parse_args()
    tally = Tally(options)
    chosen = sampled(name for name in recorded("index") if is_chosen(name, options.names))
    layers = [name for name in chosen if is_simulated(name)]
    if options.names and layers != chosen:
        print(f"Not simulated: {', '.join(name for name in chosen if name not in layers)}")
    for name in layers:
        for case in recorded("cases", name):
            tally.judge(name, case)
    return tally.report(f"{len(layers)} layers, ", "samples")


if __name__ == "__main__":
    sys.exit(main())
