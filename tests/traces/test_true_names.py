"""A name that is shown with a size has that value in the code, there and then."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tensor_explorer.analysis.lines import lines_of
from tensor_explorer.explorers.playground.operands import operands_of, title_of
from tensor_explorer.running.runner import run
from tests.analysis.line_log import logging, possible
from tests.analysis.more_traps import pairs
from tests.analysis.probes import traps_of

TESTS = Path(__file__).parents[1]
ROLES = {"batch", "channels", "features", "time", "length", "depth", "height", "width"}
NAMES = ["n", "m", "k", "channels", "length"]
MOVES = [
    "x = torch.cat([x, x], {axis})[:6, :6, :6]",
    "x = torch.cat([x, x + 1, x], {axis})\nx = x[:4, :4, :4]",
    "y = torch.cat([x, x[:1]])",
    "x = torch.stack([x, x], {axis}).sum(-1)",
    "x = x[:, :{a}]",
    "x = x[::2]",
    "y = x.repeat(1, {a}, 2)",
    "y = x.repeat_interleave({a}, {axis})",
    "x = F.pad(x, (1, 1))",
    "x = torch.nn.Conv1d(x.shape[1], {a}, 2, padding=1)(x)",
    "x = F.max_pool1d(x, 2, ceil_mode=True)",
    "x = torch.nn.Linear(x.shape[2], {a})(x)",
    "x = x.transpose(0, {axis})",
    "y = x @ x.mT",
    "y = x[:, :2] @ x[:, :2].mT + 1",
    "y = x.flatten(1)",
    "{a}, {b}, {c} = x.shape\nx = x.reshape({b}, {a}, {c})",
    "{a}, {b}, {c} = x.shape\ny = x.reshape({a} * {b}, -1)",
    "{a} = len(x)",
    "{a} = {size}",
    "{a} += 1",
    "x = torch.ones({a}, {b}, {c})",
    "x = x + torch.zeros(x.shape)",
    "y = rearrange(x, '{a} {b} {c} -> {c} {b} {a}')",
    "y = -x  # ({a}, {b}, {c})",
]


def generated(seed):
    """Sizes are small, so that they often coincide."""
    dice = random.Random(seed)

    def block(count, more=(), indent=""):
        for move in dice.choices([*MOVES, *more], k=count):
            a, b, c = dice.sample(NAMES, 3)
            text = move.format(a=a, b=b, c=c, axis=dice.randrange(3), size=dice.randint(2, 4))
            yield from (indent + line for line in text.split("\n"))

    calls = ["x = f(x, {a}, {size}, {b}, {c}, 2)", "y = f(x[:, :1], 3, {a}, {b}, 2, {c})"] * 3
    return "\n".join(
        [
            f"def f(x, {', '.join(dice.sample(NAMES, 5))}):",
            *block(3, indent="    "),
            "    return x",
            f"{', '.join(NAMES)} = {dice.choices([2, 3, 4], k=5)}",
            "x = torch.ones(n, m, k)",
            *block(4, calls),
            f"for {dice.choice(NAMES)} in (2, 4, 3):",
            *block(3, calls, "    "),
            *block(2, calls),
        ]
    )


def written():
    for name in ("libraries/snippets", "libraries/models", "analysis/traps"):
        for case in json.loads((TESTS / f"{name}.json").read_text("utf-8")):
            yield from (case[key] for key in ("code", "wrong", "right") if key in case)
    yield from (code for pair in pairs() for code in (pair.wrong, pair.right))
    for cell in (TESTS / "running/model_code.txt").read_text("utf-8").split("# %% ")[1:]:
        yield cell.partition("\n")[2]
    yield from (path.read_text() for path in sorted((TESTS / "bench/models").glob("*.py")))


def shown_names(trace):
    """Each named factor of the pictures and the margin, with its line and the chosen step."""
    found = [
        (step.span.line, step, operand.axes)
        for step in trace.steps
        for operand in operands_of(step).values()
        if step.span
    ]
    for step in {id(step.iterations): step for step in trace.steps}.values():
        for line in lines_of(trace).at(step):
            found += [(line.number, step, result.axes) for result in line.results]
    return {(n, step, x.name, x.size) for n, step, axes in found for a in axes for x in a if x.name}


def check_names(code):
    """Gives how many names could be held against a variable."""
    trace, log = run(code, seconds=60), defaultdict(list)
    for entry in run(logging(code)[0], seconds=60).namespace["VARIABLES"]:
        log[entry[0]].append(entry)
    checked, failed_line = 0, trace.error and trace.error.line
    for line, step, name, size in shown_names(trace):
        seen = [[x[name] for x in both if name in x] for both in possible(log[line], line, step)]
        if seen and all(seen) and line != failed_line:
            assert any(size in each for each in seen), f"{name}={size} on line {line} of\n{code}"
            checked += 1
    # Where no variable of that name is in reach, a name must not have passed to another size.
    said = defaultdict(set)
    for step in trace.steps:
        for claim in step.claims:
            operand = step.output if claim.input is None else step.inputs[claim.input]
            for part in claim.parts:
                whole = operand.tensor.shape[claim.axis] if len(claim.parts) == 1 else None
                said[part.name].add(part.size or whole)
    for line, _, name, size in shown_names(trace):
        assert name in ROLES or said[name] & {size, None}, (
            f"{name}={size} on line {line} of\n{code}"
        )
    return checked


@pytest.mark.parametrize("batch", [0, *(pytest.param(n, marks=pytest.mark.sweep) for n in (1, 2))])
def test_in_generated_programs(batch):
    programs = [generated(seed) for seed in range(40 * batch, 40 * batch + 40)]
    assert sum(map(check_names, programs)) > 1000


@pytest.mark.sweep
def test_in_written_programs():
    assert sum(map(check_names, written())) > 1000


def margin(code):
    trace = run(code)
    return {line.number: line.text for line in lines_of(trace).at(trace.steps[-1])}


@pytest.mark.parametrize(
    ("code", "last"),
    [
        ("n = 8\na = torch.ones(2, n)\ntorch.cat([a, a], 1)", "(2, 2·n=16)"),
        ("n = 8\na = np.ones((2, n))\nnp.hstack([a, -a, a])", "(2, 3·n=24)"),
        ("n = 8\na = torch.ones(2, n)\ntorch.cat([a, a[:, :4]], 1)", "(2, 12)"),
        ("n = 8\na = torch.ones(n)\nn = 3\n-a", "(8,)"),
        ("n = 8\na = torch.ones(n)\nn = a.sum()\n-a", "(8,)"),
        ("n = 8\ndef f(n):\n  return torch.ones(n)\nf(3)", "(3,)"),
        ("n = 3\ndef f(m):\n  return torch.ones(m) + torch.ones(n)\nf(3)", "(n=3,)"),
        ("n = 3\na = np.ones(n)\nfor i in range(400):\n  n += i == 390\n  -a", "(3,)"),
        ("features = 3\ntorch.nn.Linear(3, 5)(torch.ones(3))", "(5,)"),
        ("h = np.ones((2, 3))\nrearrange(h, 'h w -> w h')", "(w=3, h=2)"),
    ],
)
def test_a_name_is_kept_only_where_it_holds(code, last):
    shown = margin(code)
    assert shown[max(shown)] == last


def test_heads_are_not_called_t_where_the_two_are_equal():
    code = "nh = 8\nx = torch.ones(2, 8, 32)\nB, T, C = x.shape\nq = x.view(B, nh, T, -1)\n-q\n-x"
    shown = margin(code)
    assert shown[4] == shown[5] == "(B=2, nh=8, T=8, 4)"
    assert shown[6] == "(B=2, T=8, C=32)"
    assert [line for line, _ in traps_of(run(code))] == [4]


def test_each_function_has_its_own_names():
    code = """\
def attend(x):
    B, T, C = x.shape
    y = x @ x.mT
    return y
def model(ids):
    b, t = ids.shape
    x = torch.nn.Embedding(9, 4)(ids)
    return attend(x)
model(torch.zeros(2, 3).long())
"""
    shown = margin(code)
    assert (shown[3], shown[4], shown[8]) == (*["(B=2, T=3, T=3)"] * 2, "(b=2, t=3, t=3)")


def texts(code):
    """All that the notes and the titles of the last step say."""
    trace = run(code)
    step = trace.steps[-1]
    notes = [*step.notes, *(trace.error.notes if trace.error else ())]
    titles = [title_of(step, key) for key in operands_of(step)]
    return " ".join([*titles, *(" ".join([note.text, *note.figure]) for note in notes)])


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("(a + 1).sum(0)", "comes from (a + 1)[:, 2]"),
        ("(a + a + a + a + a + a + a + a).sum(0)", "its_result[2] = 16 comes from its_input["),
        ("a.gather(1, a.long()[:, :1] + a.long()[:, :1])", "reads a[i, its_index[i, j]]"),
        ("F.mse_loss(a[:, :1], a[:1])", "a[:, :1] is (2, 1) and a[:1] is (1, 3)"),
        ("torch.nn.Linear(3, 2)(a.double())", "with a.double().float()"),
        ("torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Linear(6, 2))(a)", "its_input.flatten(0)"),
        ("F.cross_entropy(a, a[:, :1].long())", "a[:, :1].long().squeeze(1)"),
        ("torch.nn.Linear(3, 2)(a)", "its_weight"),
    ],
)
def test_a_tensor_is_not_called_by_the_name_of_another(code, wanted):
    others = ["input", "result", "index", "x", "target", "weight"]
    said = texts(f"a = torch.ones(2, 3)\n{' = '.join(others)} = torch.zeros(7)\n{code}")
    assert wanted in said
    assert not re.search(rf"(?<![\w.])({'|'.join(others)})(\[|\.\w)", said)


def test_a_traps_table_holds_numbers():
    said = texts("torch.ones(2, 3, 10).reshape(2, 5, 6)")
    assert "[0, 1, 0]" in said and "True" not in said
