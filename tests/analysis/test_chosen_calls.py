"""Whichever call or turn is chosen, a line shows what it gave there, or nothing."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from tensor_explorer.analysis.layer_tree import layer_tree
from tensor_explorer.analysis.lines import lines_of
from tensor_explorer.analysis.model_parts.tree import ModelParts
from tensor_explorer.explorers.playground.code_annotations import annotations_of
from tensor_explorer.reports.shapes import code_lines, to_shapes
from tensor_explorer.running.runner import run
from tests.analysis.line_log import logging, possible

MODELS = Path(__file__).parents[1] / "bench/models"
STAGES = """\
import torch
from torch import nn
class Shortcut(nn.Conv2d):
    def forward(self, x):
        return super().forward(x)
class Block(nn.Module):
    def __init__(self, channels, width, stride):
        super().__init__()
        self.gain = torch.ones(4 * width, 1, 1)
        self.conv1 = nn.Conv2d(channels, width, 1)
        self.rest = nn.Sequential(nn.Conv2d(width, width, 3, stride, 1), nn.BatchNorm2d(width),
                                  nn.ReLU(), nn.Conv2d(width, 4 * width, 1))
        self.downsample = Shortcut(channels, 4 * width, 1, stride) if stride > 1 else None
    def forward(self, x):
        identity = x
        out = self.conv1(x)
        out = out.relu().abs().neg().relu()
        out = self.rest(out)
        if self.downsample is not None:
            identity = self.downsample(x)
        out += identity
        return out * self.gain
def stage(width, depth):
    later = [Block(4 * width, width, 1) for _ in range(depth - 1)]
    return nn.Sequential(Block(2 * width, width, 2), *later)
torch.set_default_device("meta")
model = nn.Sequential(*[stage(32 << n, depth) for n, depth in enumerate([14, 4, 6, 3])])
y = model(torch.empty(2, 64, 112, 112))
"""
TRAINING = """\
import torch
from torch import nn
model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 4), nn.Linear(4, 4))
def loss_of(x, is_long):
    y = model(x)
    if is_long:
        y = y.repeat(2, 1)
    return y.square().mean()
for epoch in range(70):
    for batch in torch.ones(7, 3).split(3):
        x = batch * 2
        loss = loss_of(x, epoch % 9 == 4)
        if epoch == 40:
            rare = x.T
        for n in range(len(x)):
            part = x[: n + 1]
"""
GROWING = """\
def grown(x, n):
    if n % 3:
        x = x[:, None][:, 0]
    return np.concatenate([x, x[:1]])
x = np.ones(1)
for n in range(700):
    x = grown(x, n)
    y = x[n % 2 :]
"""
PROGRAMS = {
    "stages": STAGES,
    "training": TRAINING,
    "growing": GROWING,
    **{name: (MODELS / f"{name}.py").read_text() for name in ("resnet50", "gpt2")},
}


@cache
def traced(name):
    trace = run(PROGRAMS[name], seconds=60)
    assert trace.error is None, trace.error
    return trace


@cache
def truth(name):
    program, watched = logging(PROGRAMS[name])
    return run(program, seconds=60).namespace["LOG"], watched


def sizes(text):
    """Those of the one shape in a text, or None."""
    found = re.fullmatch(r"\(([^()]*)\)( +\[.*\])?", text)
    return found and tuple(map(int, re.findall(r"(\d+)(?:,|$)", found[1])))


def margin(trace, step):
    lines = annotations_of(trace).details(step, {"shapes"})["lines"]
    texts = {x["line"]: "".join(p if type(p) is str else p.text for p in x["text"]) for x in lines}
    return {number: text for number, text in texts.items() if text}


def listing(trace, step):
    rows = code_lines(trace, dict.fromkeys(range(1, 100), "#"), 200, at=step)
    return {n: text for n, row in rows.items() if (text := row.partition("#")[2].strip())}


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_shape_is_that_of_the_chosen_call(name):
    trace, (log, watched) = traced(name), truth(name)
    by_line = defaultdict(list)
    for entry in log:
        by_line[entry[0]].append(entry)
    rounds = {id(step.iterations): step for step in trace.steps}
    checked = 0
    for step in rounds.values():
        shown = margin(trace, step)
        assert {n: sizes(x) for n, x in shown.items() if sizes(x)} == {
            n: sizes(x) for n, x in listing(trace, step).items() if sizes(x)
        }
        for number in watched & shown.keys() & by_line.keys():
            shapes = possible(by_line[number], number, step)
            assert sizes(shown[number]) in shapes, f"line {number} at step {step.number}"
            checked += 1
    assert checked > 2 * len(rounds)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_listing_shows_one_call_of_each_function_or_says_which(name):
    log, watched = truth(name)
    listed = listing(traced(name), None)
    together = {}
    for number in watched & listed.keys() & {entry[0] for entry in log}:
        fitting = [x for line, shape, x in log if (line, shape) == (number, sizes(listed[number]))]
        assert fitting, f"line {number}"
        if fitting[0] and not re.search(r"call \d|turn \d", listed[number]):
            scope = [*fitting[0]][-1]
            counts = {stack[scope] for stack in fitting}
            together[scope] = together.get(scope, counts) & counts
    assert all(together.values())


def rows_of(rows):
    for row in rows:
        yield from [] if row.members else [row]
        yield from rows_of(row.members or row.children)


@pytest.mark.parametrize("name", ["stages", "training", "resnet50", "gpt2"])
def test_every_layer_has_its_own_shapes(name):
    hooks = """
CALLS = []
for path, layer in model.named_modules():
    layer.register_forward_hook(lambda _, given, y, path=path: CALLS.append((path, given[0], y)))
"""
    code = re.sub(r"(?m)^model = .*\n", lambda line: line[0] + hooks, PROGRAMS[name])
    calls = run(code, seconds=60).namespace["CALLS"]
    true = {(path, x.shape, (y[0] if type(y) is tuple else y).shape) for path, x, y in calls}
    rows = rows_of(layer_tree(traced(name)))
    assert {(row.path, row.inputs[0].shape, row.outputs[0].shape) for row in rows} == true


def test_a_late_block_shows_its_own_shapes_and_no_shortcut():
    trace = traced("stages")
    step = ModelParts(trace).by_address["model.1.3"].steps[-1]
    shown = {number: sizes(text) for number, text in margin(trace, step).items()}
    assert shown[16] == shown[17] == (2, 64, 28, 28)
    assert shown.keys().isdisjoint({5, 9, 20})
    assert lines_of(trace).step_at(20, None, step).operation == "conv2d"


def test_the_last_turn_of_a_long_run_has_all_its_lines():
    code = "x = np.ones(2)\nfor i in range(90):\n" + "  x = -x\n" * 80
    trace = run(code, seconds=30)
    assert len(margin(trace, trace.steps[-1])) == 81


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("parts = [np.ones(n) for n in (1, 2, 3)]", 1),
        ("parts = list(map(lambda n: np.ones(n), (1, 2, 3)))", 1),
        ("for part in map(np.ones, (1, 2, 3)):\n  -part", 1),
        ("def f(n):\n  y = np.ones(n)\n  if n < 3:\n    f(n + 1)\nf(1)", 2),
    ],
)
def test_turns_within_a_line_and_calls_within_a_call_are_told_apart(code, line):
    trace = run(code)
    for step in trace.steps:
        assert sizes(margin(trace, step)[line]) == step.output.tensor.shape


def test_a_listing_says_which_call_took_the_other_branch_and_stops_at_an_error():
    code = "def f(n):\n  x = np.ones(n)\n  if n == 3:\n    x = x[None]\n  return x @ np.ones(n)\n"
    code += "f(2), f(3)"
    assert "(1, n=3)  [call 2 of 2]" in to_shapes(run(code), code)
    code = code.replace("@ np.ones(n)", "@ np.ones(3)").replace("f(2), f(3)", "f(3), f(2)")
    assert "(1, " not in to_shapes(run(code), code)


def test_calls_with_other_shapes_are_not_counted_with_a_row():
    code = "m = torch.nn.Linear(2, 2)\nfor n in range(1, 300): m(torch.ones(n, 2))"
    trace = run(code, seconds=30)
    assert {row.times for row in layer_tree(trace)} == {1}
    assert trace.misses_layer_calls
