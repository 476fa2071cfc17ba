"""Compares random chains of NumPy operations: our engine in Pyodide against plain NumPy here.

python -m tests.fidelity.numpy_chains [--chains 5000] [--seed 0]
"""

import argparse
import json
import re
import sys
import warnings
from random import Random

import einops
import numpy as np

from tests.sampling import sampled

from . import numpy_steps
from .engines import explain, in_pyodide

_LARGEST = 300
_BATCH = 250
_COMPARED = ("shape", "dtype", "strides", "values", "shares_storage_with", "stdout")


def chain(seed):
    """A snippet, and what plain NumPy answers. Each line is run before the next is chosen."""
    random = Random(seed)
    namespace = {"np": np, **{name: getattr(einops, name) for name in einops.__all__}}
    lines, names = [], ["x0"]
    line = f"x0 = {numpy_steps.start(random)}"
    for _ in range(random.randint(2, 7)):
        lines.append(line)
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(line, namespace)
        except Exception as error:
            kind = next(kind for kind in type(error).__mro__ if kind.__name__[0] != "_")
            return "\n".join(lines), {"error": {"type": kind.__name__, "line": len(lines)}}
        last = names[-1]
        x = namespace[last]
        # Which float a huge integer sum lands on, or which integer a huge float, is up to the CPU.
        if not isinstance(x, np.ndarray) or x.size > _LARGEST or _is_inexact(x):
            break
        if random.random() < 0.12:
            line = re.sub(r"\bx\b", last, numpy_steps.write(random, x))
        else:
            code = random.choice(numpy_steps.EXPRESSIONS)(random, x)
            names.append(f"x{len(names)}")
            line = f"{names[-1]} = " + re.sub(r"\bx\b", last, code)
    arrays = {name: namespace[name] for name in names if name in namespace}
    return "\n".join([*lines, f"print(repr({last}))", last]), _answer(last, arrays)


def _is_inexact(x):
    return x.dtype.kind == "f" and x.size and (x.min() < 0 or x.max() > 100)


def _owner(array):
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return array


def _answer(name, arrays):
    x = arrays[name]
    answer = {
        "shape": list(np.shape(x)),
        "dtype": str(x.dtype),
        "strides": list(x.strides),
        "stdout": f"{x!r}\n",
    }
    if x.size <= 10_000:
        answer["values"] = x.tolist()
    if isinstance(x, np.ndarray):
        sharing = [other for other, array in arrays.items() if _owner(array) is _owner(x)]
        answer["shares_storage_with"] = sorted(sharing)
    return answer


def explain_all(sources):
    return [_essentials(explain(source)) for source in sources]


def _essentials(answer):
    if "error" in answer:
        return {"error": {key: answer["error"][key] for key in ("type", "line")}}
    return {key: answer[key] for key in _COMPARED if key in answer}


def disagreements(seeds, engine=in_pyodide):
    """A description of each chain on which the two differ."""
    sources, wanted = zip(*map(chain, seeds), strict=True)
    answers = engine(explain_all, sources)
    for seed, source, expected, given in zip(seeds, sources, wanted, answers, strict=True):
        keys = [key for key in expected if given.get(key) != expected[key]]
        if keys:
            ours = given if "error" in given else {key: given.get(key) for key in keys}
            theirs = {key: expected[key] for key in keys}
            yield f"Seed {seed}:\n{source}\nNumPy: {json.dumps(theirs)}\nours:  {json.dumps(ours)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chains", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first chain")
    options = parser.parse_args()
    seeds = sampled(range(options.seed, options.seed + options.chains))
    failed = 0
    for first in range(0, len(seeds), _BATCH):
        for description in disagreements(seeds[first : first + _BATCH]):
            failed += 1
            print(description, end="\n\n")
    print(f"{len(seeds) - failed:,} of {len(seeds):,} chains agree with NumPy {np.__version__}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
