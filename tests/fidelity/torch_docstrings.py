"""Runs the examples in PyTorch's docstrings in both libraries, statement by statement.

    python -m tests.fidelity.torch_docstrings [-v] [-d] [NAME ...]

An example is one docstring: of a function in `torch`, `F` or `nn.init`, of a tensor's method, or of
a common layer. It agrees if it prints what real PyTorch prints, to within a rounding of the last
digit, and leaves the same tensors in its variables. Both libraries start from one seed, and in both
`empty` gives zeros.

An example is left out only if it fails in real PyTorch here, which those for CUDA do, or if it
needs sparse or quantised tensors, distribution, compilation or files.

It exits with 1 on any wrong answer, or if too few of all the examples agree.
"""

import re
import sys
import warnings
from collections import Counter
from contextlib import suppress

from tensor_explorer.libraries import torch as simulated
from tensor_explorer.libraries.limits import NotSimulated
from tensor_explorer.libraries.torch.machinery import modes
from tensor_explorer.libraries.torch.machinery.budget import NOT_HELD
from tensor_explorer.running.environment import Environment

from .torch_answers import disagreements, same_text
from .torch_docstring_probes import first_variables, run_statement, tensors_in
from .torch_probes import contents
from .torch_tally import SHARED, Recorded, Tally, contrast, is_chosen, option_parser

LEAST_AGREED = 0.65
# The "Known differences" of docs/torch.md. These count as declined, rather than as wrong.
KNOWN = {
    ("torch.sort", ">>> x.sort()"): "the order of ties",
    ("torch.conv1d", ">>> F.conv1d(inputs, filters)"): "the rounding of sums near zero",
    ("torch.nn.LayerNorm", ">>> layer_norm(embedding)"): "the rounding of sums near zero",
    ("torch.Tensor.view", ">>> y = x.view(torch.int32)"): "the last bit of a normal value",
    ("torch.meshgrid", ">>> ax.plot_surface(x.numpy(), y.numpy(), z.numpy())"): "what plots return",
}

recorded = Recorded("torch_docstring_cases", "torch_docstring_probes", "torch_isolation", *SHARED)


def _compare(real, tensor):
    actual = {"shape": list(tensor.shape), "dtype": str(tensor.dtype)}
    if "values" in real:
        with suppress(NotSimulated):  # Values that are not held are no wrong values.
            actual = contents(tensor)
    return disagreements({key: real[key] for key in actual}, actual)


def first_disagreement(statements, variables):
    for statement in statements:
        expected, outcome = statement.outcome, run_statement(statement.source, variables)
        are_texts = isinstance(expected, str) and isinstance(outcome, str)
        if are_texts and NOT_HELD in outcome:
            raise NotSimulated("The values are too much work to hold.")
        if not (same_text(expected, outcome) if are_texts else expected == outcome):
            return f">>> {statement.source}\n    {contrast(expected, outcome)}"
        tensors = tensors_in(simulated, variables)
        for name, real in statement.tensors.items():
            if name not in tensors:
                return f">>> {statement.source}\n    {name} is no tensor here"
            for path, *pair in _compare(real, tensors[name]):
                return f">>> {statement.source}\n    {name}.{path[-1]}: {contrast(*pair)}"
    return None


def judge(name, statements, tally):
    environment = Environment({})
    with environment.isolated(), warnings.catch_warnings(action="ignore"):
        modes.reset()
        simulated.manual_seed(0)
        variables = first_variables(simulated, environment.builtins["np"])
        try:
            found = first_disagreement(
                statements, variables | {"__builtins__": environment.builtins}
            )
        except NotSimulated as refusal:
            return tally.decline(name, refusal)
    if found and (reason := KNOWN.get((name, found.partition("\n")[0]))):
        return tally.decline(name, reason)
    return tally.disagree(name, "example", f"{name}: {found}") if found else tally.agree()


def _missing_names(tally):
    """What stopped each example: a name, or else the start of the refusal."""
    messages = (message for refusals in tally.refusals.values() for message in refusals)
    names = Counter(re.split(r" (?:is|are) not simulated", each)[0][:60] for each in messages)
    return ", ".join(name + (f" ×{n}" if n > 1 else "") for name, n in names.most_common())


def main():
    options = option_parser(__doc__, LEAST_AGREED).parse_args()
    tally, left_out = Tally(options), Counter()
    for name, statements in recorded("examples").items():
        if not is_chosen(name, options.names):
            continue
        if isinstance(statements, str):
            left_out[statements] += 1
        else:
            judge(name, statements, tally)
    if tally.refusals:
        print(f"Missing, commonest first: {_missing_names(tally)}")
    if left_out:
        print("Left out: " + ", ".join(f"{n} {reason}" for reason, n in left_out.items()))
    return tally.report("", "examples")


if __name__ == "__main__":
    sys.exit(main())
