"""What the comparisons with PyTorch share: their options, their cache, and counting verdicts."""

import argparse
import hashlib
import os
import pickle
import warnings
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

import numpy as np

from tensor_explorer.libraries import torch as simulated
from tensor_explorer.libraries.limits import NotSimulated
from tensor_explorer.libraries.torch.machinery import modes

from .torch_answers import TOLERANCES, disagreements
from .torch_portable import find
from .torch_probes import Raised, seeded

HERE = Path(__file__).parent
CACHE = HERE.parent.parent / ".venv-torch" / "recorded"
# One call, unlike a chain, has no float32 in the past of its float64.
_TOLERANCES = TOLERANCES | {"torch.float64": 1e-8}
_EXAMPLES = 3
SHARED = ("torch_choosing", "torch_portable", "torch_probes")
"""The modules that shape every recorded case."""


def option_parser(docstring, least_agreed=0):
    parser = argparse.ArgumentParser(
        description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", help="only these, such as conv2d, linalg.norm or '*pool*'")
    add("-v", "--verbose", action="count", default=0, help="show disagreements; twice for all")
    add("-d", "--declined", action="store_true", help="show refusals")
    add("--least", type=float, default=least_agreed, help="the share of all that must agree")
    return parser


def is_chosen(name, patterns):
    """A pattern matches whole dotted parts of a name, in either case."""
    return not patterns or any(
        fnmatchcase(f".{name.lower()}.", f"*.{pattern.lower()}.*") for pattern in patterns
    )


@cache
def is_simulated(name):
    try:
        find(simulated, name)
    except (NotSimulated, AttributeError):
        return False
    return True


class Recorded:
    """Calls the functions of a module that needs PyTorch, and keeps what they give.

    Importing PyTorch takes seconds, so a run that finds everything in the cache never does.
    """

    def __init__(self, module, *also_depends_on):
        self.module = module
        names = [name if "." in name else f"{name}.py" for name in (module, *also_depends_on)]
        sources = [(HERE / name).read_bytes() for name in names]
        # Examples use other packages too, and fail or succeed with what is installed.
        installed = sorted(f"{each.name} {each.version}" for each in metadata.distributions())
        digest = hashlib.sha256(b"".join(sources) + repr(installed).encode()).hexdigest()[:12]
        self.folder = CACHE / f"{module}-{digest}"

    def __call__(self, function, *arguments):
        path = self.folder / "-".join([function, *arguments])
        if not path.exists():
            import_module("torch").set_num_threads(1)
            with warnings.catch_warnings(action="ignore"):
                found = getattr(import_module(f".{self.module}", __package__), function)(*arguments)
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = self.folder / f"partial-{os.getpid()}"
            partial.write_bytes(pickle.dumps(found))
            partial.replace(path)
        return pickle.loads(path.read_bytes())


class Tally:
    def __init__(self, options):
        self.options = options
        self.counts = Counter()
        self.wrong = defaultdict(Counter)
        self.refusals = defaultdict(Counter)

    def agree(self):
        self.counts["agreed"] += 1

    def decline(self, name, message):
        self.counts["declined"] += 1
        self.refusals[name][str(message).partition(" Nearest to it")[0]] += 1

    def disagree(self, name, aspect, report):
        self.counts["wrong"] += 1
        self.wrong[name][aspect] += 1
        verbose = self.options.verbose
        if verbose > 1 or (verbose and self.wrong[name][aspect] <= _EXAMPLES):
            print(report)

    def judge(self, name, case, is_known=lambda path: False):
        """Put a case to the simulation. `is_known` excuses a difference at a path of keys."""
        modes.reset()
        try:
            actual = seeded(simulated, case.probe, *case.arguments)
        except NotSimulated as refusal:
            return self.decline(name, refusal)
        found = [
            (path, wanted, got)
            for path, wanted, got in disagreements(case.expected, actual, _TOLERANCES)
            if not is_known(path)
        ]
        if not found:
            return self.agree()
        lines = [f"{name}, {case.probe.__name__}: {' '.join(map(str, case.arguments)):.500}"]
        lines += [f"    {'.'.join(path)}: {contrast(*pair)}" for path, *pair in found[:3]]
        aspect = " ".join(key for key in found[0][0] if not key.isdecimal())
        return self.disagree(name, aspect, "\n".join(lines))

    def report(self, subjects, unit):
        """Print the summary, and give the exit status."""
        if self.options.declined:
            for name, messages in self.refusals.items():
                for message, count in messages.most_common():
                    print(f"declined {name} ×{count}: {message}")
        for name, aspects in self.wrong.items():
            print(f"WRONG {name}: " + ", ".join(f"{key} ×{n}" for key, n in aspects.items()))
        counts = self.counts
        print(
            f"{subjects}{counts.total():,} {unit}: {counts['agreed']:,} agreed "
            f"({self.share_agreed:.1%}), {counts['declined']:,} declined, "
            f"{counts['wrong']:,} wrong."
        )
        too_few = not self.options.names and self.share_agreed < self.options.least
        if too_few:
            print(f"At least {self.options.least:.0%} must agree.")
        return int(counts["wrong"] > 0 or too_few or not counts.total())

    @property
    def share_agreed(self):
        return self.counts["agreed"] / max(self.counts.total(), 1)


def contrast(wanted, got):
    if isinstance(wanted, np.ndarray) and wanted.shape == np.shape(got):
        places = np.flatnonzero(~np.isclose(wanted, got, rtol=1e-8, atol=0, equal_nan=True))
        first = places[:4]
        return (
            f"{len(places)} of {wanted.size} differ; at {first} PyTorch {wanted[first]}, "
            f"here {got[first]}"
        )
    return f"PyTorch {_brief(wanted)}, here {_brief(got)}"


def _brief(value):
    if isinstance(value, Raised):
        return f"{value} ({value.message})"
    if isinstance(value, dict):
        if "shape" in value:
            return f"{value['dtype']}{value['shape']}"
        if shown := value.keys() & {"error", "result"}:
            return _brief(value[shown.pop()])
        return "{" + ", ".join(f"{key}: {_brief(each)}" for key, each in value.items())[:300] + "}"
    return f"{value!r:.400}"
