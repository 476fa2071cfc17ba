"""Work that has no effect, and the first NaN. The programs are in the text files beside this.

In those, `#! kind` marks a line that must get that trap, and no other line may get one. `#= code`
gives the line in the fixed twin, which must get none. A `\\n` in it starts another line.
"""

import re
from pathlib import Path

import pytest

from tensor_explorer.analysis.traps.effects import effect_traps
from tensor_explorer.analysis.traps.history import History
from tensor_explorer.running.runner import run
from tests.analysis.probes import checked, trap_kinds, traps_of

MARKS = re.compile(r"( *)(.*?)(?:  #! ([\w-]+))?(?:  #= (.*))?")
TRAINING = """\
x, y = torch.randn(8, 4), torch.randn(8, 2)
def train(model, opt=None):
    opt = opt or torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        opt.zero_grad()
        F.mse_loss(model(x), y).backward()
        opt.step()
"""
"""What a program gets in place of the line `...`."""


def programs():
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        for section in path.read_text().split("# %% ")[1:]:
            name, code = section.replace("\n...\n", f"\n{TRAINING}").split("\n", 1)
            code = "from torch import nn\n" * ("nn." in code) + code
            yield name, [MARKS.fullmatch(line).groups() for line in code.splitlines()]


PROGRAMS = dict(programs())


def source(name):
    return "\n".join(indent + code for indent, code, _, _ in PROGRAMS[name])


def twin(name):
    lines = ((indent, fix or code) for indent, code, _, fix in PROGRAMS[name])
    return "\n".join(indent + code.replace("\\n", f"\n{indent}") for indent, code in lines)


def marked_in(name):
    return [[number, line[2]] for number, line in enumerate(PROGRAMS[name], 1) if line[2]]


def found(code):
    trace = run(code, seconds=60)
    assert trace.error is None, trace.error
    traps = effect_traps(History(trace.tape, trace))
    return [(step.span_of(trap).line, trap, step) for step, trap in traps]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_marked_lines_get_their_traps_and_the_twin_gets_none(name):
    lines = PROGRAMS[name]
    assert sorted([line, trap.kind] for line, trap, _ in found(source(name))) == marked_in(name)
    if any(line[3] for line in lines):
        assert [(line, trap.text) for line, trap, _ in found(twin(name))] == []


@pytest.mark.parametrize(
    ("code", "element", "reason"),
    [
        ("torch.tensor([1.0, 0]) / torch.tensor([2.0, 0])", (1,), "NaN, since it is 0 / 0"),
        ("np.array([[1.0, 3]]) / np.array([2.0, 0])", (0, 1), "inf, since it is 3 / 0"),
        ("p = torch.tensor([0.5, 0])\n(p * p.log()).sum()", (1,), "-inf, since it is the log of 0"),
        ("np.sqrt(np.array([4.0, -2]))", (1,), "square root of -2"),
        ("torch.tensor([1.0, 200]).exp()", (1,), "too large for float32"),
        ("torch.tensor([1.0, 7e4]).half()", (1,), "70000 is too large for float16"),
        ("torch.ones(3, 1).std(1)", (0,), "spread of a single value"),
        ("torch.ones(3)[:0].mean()", (), "empty"),
        ("torch.tensor([0.5, 1.5]).acos()", (1,), "acos is not defined for 1.5"),
        ("torch.tensor([1.0, 0]) * -torch.inf", (1,), "0 * -inf"),
        (
            "m = torch.tensor([[False, True], [True, True]])\n"
            "torch.ones(2, 2).masked_fill(m, -torch.inf).softmax(1)",
            (1, 0),
            "whole row is masked",
        ),
        (
            "F.cross_entropy(torch.ones(2, 3), torch.tensor([-100, -100]))",
            (),
            "every target is the ignored -100",
        ),
        (
            "w = torch.tensor([4.0, 0], requires_grad=True)\nw.sqrt().sum().backward()",
            (1,),
            "slope of a square root at 0",
        ),
        (
            "w = torch.tensor([4.0, -1], requires_grad=True)\n"
            "torch.where(w > 0, w.sqrt(), 0).sum().backward()",
            (1,),
            "not chosen later",
        ),
    ],
)
def test_the_first_nan_names_its_element_and_its_reason(code, element, reason):
    [(_, trap)] = traps_of(run(code))
    assert trap.element == element
    assert reason in trap.text


def test_a_warning_has_its_line_in_a_run_without_steps():
    [(line, trap)] = traps_of(run("import warnings\nwarnings.warn('Look out. Really.')"))
    assert (line, trap.kind, trap.title) == (2, "warning", "UserWarning: Look out")


@pytest.mark.parametrize(
    "code",
    [
        "np.lib.stride_tricks.sliding_window_view(np.ones(400_000), 200_000)",
        "np.array(['a', None])[[0, 0]]",
        "x = np.zeros(2, [('a', 'f4')]); x[0] = 1.5; x[[0, 0]] = x[[1, 1]]",
        "torch.ones(2, dtype=torch.complex64) / 0",
        "torch.zeros(2, dtype=torch.bfloat16).log()",
        "x = torch.ones(2, device='meta', requires_grad=True); (x / 0).sum().backward()",
        "x = torch.ones(0, requires_grad=True); x.mean().backward()",
        "x = np.ones(2, 'f2')\nfor _ in range(400): x = x * 2; y = x.astype('c8')[:0]",
    ],
)
def test_unusual_tensors_do_not_stop_the_rules(code):
    assert run(code).error is None


def test_the_first_nan_is_found_at_step_50_000():
    code = """\
x = torch.tensor([20000.0, 12500.0])
total = torch.zeros(2)
for _ in range(12600):
    x = x - 1
    share = x / x
    total = total + share * 2
total
"""
    [(line, trap, step)] = found(code)
    assert (line, trap.element, step.number) == (5, (1,), 50_000)
    assert step.inputs[0].tensor.array().tolist() == [7500, 0]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("masked_fill alone", 'scores = scores.masked_fill(mask, float("-inf"))'),
        ("gradients clamped out of place", "p.grad.data.clamp_(-1, 1)"),
        ("layers in a list", "self.stack = nn.ModuleList([nn.Linear(4, 4) for _ in range(2)])"),
        ("best state", "best = {k: v.clone() for k, v in model.state_dict().items()}"),
        ("buffer appended", "history.append(pos.copy())"),
        ("item scaled in place", "item = item / 255"),
        ("repeated indices in NumPy", "np.add.at(totals, slots, 1)"),
        ("repeated indices in torch", "grid.index_put_((rows, cols), values, accumulate=True)"),
        ("requires_grad on a layer", "model[0].requires_grad_(False)"),
        ("write through expand", "mask = torch.zeros(1, 5).expand(3, 5).clone()"),
        ("a codebook behind a straight-through step", ""),
        ("labels that are the inputs", "labels = ids.clone()"),
        ("a function that returns its changed argument", "centred = centre(data.copy())"),
        ("a layer times four", "layers = nn.ModuleList([nn.Linear(4, 4) for _ in range(4)])"),
        ("detached term", "penalty = h.pow(2).mean()"),
    ],
)
def test_a_fix_is_offered(name, line):
    offers = [offer.text for _, trap in traps_of(checked(source(name))) for offer in trap.offers]
    assert offers == [line] * bool(line)


def test_the_browser_finds_them_too(engine):
    """Its NumPy gives no warnings, and its Python places instructions otherwise."""
    for name in ("buffer appended", "a constant column", "layers in a list", "no step at all"):
        assert [[*each] for each in engine(trap_kinds, source(name))] == marked_in(name)
