"""Calls NumPy's public names with large integers: our engine in Pyodide against plain NumPy here.

python -m tests.fidelity.numpy_integers [NAME ...]

Every name is tried with the same arguments. A call counts if NumPy gives a small result quickly,
or refuses it for its values.
"""

import argparse
import ast
import cmath
import re
import signal
import sys
import warnings
from collections import Counter
from contextlib import suppress

import numpy as np

from tensor_explorer.running import instrumentation, runner
from tensor_explorer.traces import recorder
from tests.sampling import sampled

from .engines import in_pyodide

# Products of the first pass 32 bits, and sums of the second. The third, cut to 32 bits, is 1.
_NUMBERS = (100_003, 2_000_000_011, 2**32 + 1)
_FORMS = {
    "I": "{n}",
    "L": "[{n}, {n} - 5]",
    "M": "[[{n}, 1], [{n} - 5, {n}]]",
    "S": "np.int64({n})",
    "A": "np.array([{n}, {n} - 5])",
    "N": "np.array([2_000_000_011, 100_003], np.int32)",
    "B": "np.array([True, False])",
    "Z": "[1, 0]",
    "2": "2",
    "T": "int",
    "H": "0.5",
    "E": "1e-12",
}
_ARGUMENTS = (
    *("", "I", "L", "M", "S", "A", "N", "T"),
    *("II", "LL", "MM", "SS", "AA", "LI", "NI", "BI", "L2", "M2", "I2", "2L", "ZA", "AZ", "LT"),
    *("III", "LLL", "II2", "2I2", "BII", "LZI", "ZAI"),
)
_CHANCES = ("H", "E", "IH", "AH", "2E", "2H2")
_MODULES = (
    *("np", "np.linalg", "np.fft", "np.random", "np.ma", "np.strings", "np.rec", "np.emath"),
    *("np.lib.stride_tricks", "np.lib.array_utils", "np.polynomial"),
    *(f"np.polynomial.{kind}" for kind in ("polynomial", "chebyshev", "legendre", "laguerre")),
    *(f"np.polynomial.{kind}" for kind in ("hermite", "hermite_e", "polyutils")),
)
# Their methods are tried, and their operators.
_OBJECTS = (
    *(_FORMS[form] for form in "ANBS"),
    *("np.True_", "np.int32(100_003)", "np.float64({n})", "np.datetime64('2040-01-01', 's')"),
    *(f"np.ma.array({_FORMS['L']})", f"np.matrix({_FORMS['M']})", f"np.poly1d({_FORMS['L']})"),
    *("np.random.default_rng(1)", "np.add", "np.multiply", "np.dtype(int)"),
)
_OPERATORS = (
    *(f"(lambda x: OWNER {sign} x)" for sign in ("+", "*", "**", "<<", ">>", "==")),
    *("(lambda x: x * OWNER)", "(lambda x: x << OWNER)", "(lambda x: OWNER[x])"),
)
_LEFT_OUT = re.compile(
    # Files and settings.
    r"save.*|load.*|.*file|dump|memmap|genfromtxt|fromregex|info|show_.*|test|set(?!diff|xor|f).*"
    r"|get_.*|.*printoptions|errstate"
    # Memory as it lies, or entropy.
    r"|ndarray|recarray|masked_all.*|empty.*|as_strided|dumps|ids|byte_bounds|PCG.*|MT19937|Philox|SFC64|BitGen.*"
    # Results that NumPy leaves open: an order, or the signs of vectors.
    r"|unique_values|eig|eigh|svd|qr"
    # NumPy itself never returns from this with a large exponent.
    r"|zipf"
    # A large integer is a length here, which the limit on memory refuses.
    r"|bytes_"
)
# Calls that NumPy 2.6 answers differently from 2.4 on a desktop too.
_OTHER_REASONS = re.compile(
    r"np\.(cross|row_stack|is_busday|union1d|unwrap|linalg\.eigvals|fft\.rfftn)\("
    r"|(SeedSequence|default_rng)\(\[\[|\.choose\(.*int32\), 4|\.outer\(.*int32\), \d"
    # These cast an infinity to an integer.
    r"|reciprocal\(\[1, 0|negative_binomial\(.*\[1, 0\]\)"
    # A dtype takes the proxy for a dtype, since it has one. NumPy compares element by element.
    r"|np\.dtype\(int\) == x\)\(np\.array"
)
_REFUSALS = (IndexError, OverflowError, ValueError)
_MOST_VALUES = 200
_MOST_BYTES = 1_000_000_000
_MOST_SECONDS = 0.02


def public_names():
    """Yield the source of everything to call, with `{n}` where a number goes."""
    for owner in (*_MODULES, *_OBJECTS):
        real = eval(owner.format(n=1), {"np": np})
        for name in dir(real):
            if name[0] != "_" and not _LEFT_OUT.fullmatch(name):
                with suppress(Exception), warnings.catch_warnings(action="ignore"):
                    if callable(getattr(real, name)):
                        yield f"{owner}.{name}"
    yield from (each.replace("OWNER", owner) for owner in _OBJECTS for each in _OPERATORS)


def calls_of(name):
    arguments = _ARGUMENTS + _CHANCES if "random" in name else _ARGUMENTS
    texts = [f"{name}({', '.join(_FORMS[form] for form in forms)})" for forms in arguments]
    calls = dict.fromkeys(text.format(n=n) for text in texts for n in _NUMBERS)
    calls = [call for call in calls if not _OTHER_REASONS.search(call)]
    is_random = name.startswith("np.random.")
    return [f"np.random.seed(1) or {call}" if is_random else call for call in calls]


def described(value):
    """The value as JSON, with the dtype of every array and scalar."""
    value = runner.unwrap_tensors(value)
    if isinstance(value, np.ndarray | np.generic):
        if value.size > _MOST_VALUES or value.nbytes > 100 * _MOST_VALUES:
            raise MemoryError
        return [str(value.dtype), described(value.tolist())]
    if isinstance(value, list | tuple):
        if len(value) > _MOST_VALUES:
            raise MemoryError
        return [described(item) for item in value]
    if isinstance(value, float | complex):
        return {"real": value.real, "imag": value.imag}
    if isinstance(value, np.poly1d):
        return described(value.coeffs)
    return str(value) if isinstance(value, int | str | bytes | np.dtype | np.iinfo) else None


class _TooSlow(BaseException):
    """Ends a slow call. NumPy would turn an ordinary exception into an error of its own."""


def _give_up(*_):
    raise _TooSlow


def numpy_answers(name):
    """What plain NumPy says to the calls that count. This needs a process of its own."""
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    signal.signal(signal.SIGPROF, _give_up)
    warnings.simplefilter("ignore")
    answers = {}
    for call in calls_of(name):
        with suppress(Exception, _TooSlow):
            try:
                signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
                answers[call] = described(eval(call, {"np": np}))
            except _REFUSALS:
                answers[call] = "raises"
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
    return answers


def our_answers(calls):
    """Make the calls in one snippet. If one ends the run, another snippet makes the rest."""
    answers = []

    def note(call):
        try:
            with recorder.one_step():  # Steps would take most of the time.
                answers.append(described(call()))
        except Exception as error:
            if type(error).__name__ == "NotSimulated":
                raise
            answers.append("raises")

    trees = (instrumentation.instrument(ast.parse(call, mode="eval")) for call in calls)
    compiled = [compile(tree, "<call>", "eval") for tree in trees]
    while rest := compiled[len(answers) :]:
        source = "for call in calls: note(lambda: eval(call))"
        if error := runner.run(source, {"note": note, "calls": rest}).error:
            answers.append("declined" if error.type == "NotSimulated" else error.type)
    return answers


def _is_same(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(_is_same, ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        x, y = complex(**ours), complex(**theirs)
        return str(x) == str(y) or cmath.isclose(x, y, rel_tol=1e-5, abs_tol=1e-6)
    return ours == theirs


def _verdict(ours, theirs):
    if _is_same(ours, theirs):
        return "agree"
    return {"declined": "are declined", "raises": "raise"}.get(str(ours), "are wrong")


def compare(names):
    """The verdict on each call, with the call and the two answers."""
    from multiprocessing import get_context

    with get_context("spawn").Pool(1) as pool:
        for answers in pool.imap(numpy_answers, names):
            given = in_pyodide(our_answers, list(answers))
            for (call, theirs), ours in zip(answers.items(), given, strict=True):
                yield _verdict(ours, theirs), call, ours, theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the names that contain one of these")
    parts = parser.parse_args().names or [""]
    names = sampled(name for name in public_names() if any(part in name for part in parts))
    counts = Counter()
    for verdict, call, ours, theirs in compare(names):
        counts[verdict] += 1
        if verdict in ("raise", "are wrong"):
            print(f"{call}\n  NumPy: {theirs}\n  ours:  {ours}", flush=True)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
    print(
        f"Of {counts.total():,} calls of {len(names):,} names in NumPy {np.__version__}: {tally}."
    )
    return 1 if counts["raise"] or counts["are wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
