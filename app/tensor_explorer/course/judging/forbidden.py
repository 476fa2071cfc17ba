"""Finds loops and operations in a learner's code that the exercise's `forbid` field rules out.

Operations come from the trace (the record of the run), so a renamed function is found too.
"""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ...analysis.labels import plain_name, written_as
from ...libraries.torch.machinery.namespaces.real_names import PYTORCH_NAMES
from ...running.paste import Paste
from ...running.source_map import start_of
from ...traces.model import Step, Trace

LOOPS = "loops"
SYNONYMS = (
    "matmul mm bmm mv dot vdot inner tensordot matvec vecmat vecdot addmm addmv baddbmm linear",
    "outer ger addr kron",
    "cat concat concatenate hstack vstack dstack column_stack append",
    "flip fliplr flipud rot90",
    "eye identity",
    "diag diagonal diagflat diag_embed",
    "tril triu tri",
    "cumsum cumulative_sum accumulate",
    "repeat tile",
    "clamp clip",
    "permute transpose swapaxes swapdims movedim moveaxis t T mT",
    "gather take_along_dim take_along_axis",
    "unfold sliding_window_view",
    "conv1d convolve correlate",
    "cdist pdist pairwise_distance",
    "max_pool2d adaptive_max_pool2d",
    "avg_pool1d adaptive_avg_pool1d",
    "avg_pool2d adaptive_avg_pool2d",
    "interpolate upsample",
)
"""Groups of equivalent operations. Forbidding one name forbids its whole group."""
_LOOPING_FUNCTIONS = {
    "vectorize",
    "apply_along_axis",
    "apply_over_axes",
    "frompyfunc",
    "apply",
    "map",
    "vmap",
}
_Function = ast.FunctionDef | ast.Lambda


def _synonym_group(name: str) -> str:
    """A key that an operation shares with its synonyms, its in-place form and its dotted forms."""
    bare = name.rpartition(".")[2].strip("_")
    return next((line for line in SYNONYMS if bare in line.split()), bare)


def unknown_names(forbidden: Sequence[str]) -> list[str]:
    """The entries that are neither `loops` nor an operation of NumPy or PyTorch."""
    known = {LOOPS, *dir(np), *dir(np.linalg), *dir(np.ndarray)}
    known.update(*PYTORCH_NAMES.values(), *(names.split() for names in SYNONYMS))
    return [name for name in forbidden if name.rpartition(".")[2] not in known]


def named_in(forbidden: Sequence[str], code: str) -> str:
    """The first entry that code or prose names, or whose synonym it uses as `.dot` or `dot(`."""
    words = re.findall(r"\w+", code)
    groups = {*map(_synonym_group, re.findall(r"(?<=\.)\w+|\w+(?=\()", code))}
    named = (name for name in forbidden if name in words or _synonym_group(name) in groups)
    return next((name for name in named if name != LOOPS), "")


def without_advice_to_use(forbidden: Sequence[str], message: str) -> str:
    """Drop those later sentences of an error's message that recommend what is ruled out."""
    first, *later = re.split(r"(?<=[.?])\s+(?=[A-Z])", message)
    return " ".join([first, *(each for each in later if not named_in(forbidden, each))])


def find_violation(
    forbidden: Sequence[str], code: str, trace: Trace, checks: Collection[Step] = ()
) -> str:
    """Describe the first forbidden thing that `code` did in this run, or return "".

    The run may go on below the code, with a call from the exercise's `check`. The steps in `checks`
    belong to that call and are allowed. A library's function that the code only renames is not.
    """
    if not forbidden:
        return ""
    last_line = Paste(code).source.count("\n") + 1
    given = {(step.operation, step.source) for step in checks}
    steps = [
        step
        for step in trace.steps
        if _line(step) <= last_line or (step.operation, step.source) not in given
    ]

    def message(line: int, what: str) -> str:
        who = f"Line {line}" if 0 < line <= last_line else "Your code"
        return f"{who} {what}, which this exercise rules out."

    if LOOPS in forbidden:
        for line, what in (*_written_loops(Paste(code).parse(), trace), *_hidden_loops(steps)):
            return message(line, what)
    groups = {_synonym_group(name): name for name in forbidden}
    for step in steps:
        if name := groups.get(_synonym_group(step.operation)):
            written = written_as(step)
            is_other = written.rpartition(".")[2] != name
            return message(_line(step), f"uses {name} ({written})" if is_other else f"uses {name}")
    return ""


def _line(step: Step) -> int:
    return step.span.line if step.span else 0


def _hidden_loops(steps: Sequence[Step]) -> Iterator[tuple[int, str]]:
    """Find loops without `for`, such as `sum(x)` or `map(f, x)`, which index row by row."""
    index_counts = Counter(step.place for step in steps if step.operation in ("index", "select"))
    for step in steps:
        if plain_name(step) in _LOOPING_FUNCTIONS:
            yield _line(step), f"runs a loop inside {plain_name(step)}"
        elif index_counts[step.place] > 1 and written_as(step) != "unpack":
            yield _line(step), "loops over a tensor"


def _written_loops(tree: ast.Module, trace: Trace) -> Iterator[tuple[int, str]]:
    """Find loops that ran, and functions that were called more often than the code spells out."""
    mentions: list[tuple[str | _Function, tuple[_Function, ...]]] = []
    names: dict[_Function, str] = {}

    def times_run(node: _Function | ast.For | ast.While | ast.comprehension) -> int:
        return trace.iterations.get(start_of(node), 0)

    def visit(node: ast.AST, within: tuple[_Function, ...]) -> Iterator[tuple[int, str]]:
        match node:
            case ast.For() | ast.While() | ast.comprehension() if times_run(node):
                yield start_of(node)[0], "runs a loop"
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                names[function] = name
            case ast.FunctionDef(name):
                names[node], within = name, (*within, node)
            case ast.Lambda():
                mentions.append((node, within))
                names[node], within = names.get(node, ""), (*within, node)
            case ast.Name(name) | ast.Attribute(_, name):
                mentions.append((name, within))
        for child in ast.iter_child_nodes(node):
            yield from visit(child, within)

    yield from visit(tree, ())
    for function, name in names.items():
        places = (
            within
            for what, within in mentions
            if what in (name, function) and function not in within
        )
        # The check calls one of them, once.
        expected = 1 + sum(times_run(within[-1]) if within else 1 for within in places)
        if times_run(function) > expected:
            yield function.lineno, "has a function that is called as a loop would call it"
