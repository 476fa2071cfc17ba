"""Training as real projects write it raises no false trap, and its mistakes are found.

In training.txt, `#! kind` marks each line that must get a trap. `tests/reported/real.py` compares
many more programs with the simulation.
"""

import re
from pathlib import Path

import pytest
import torch
from torch import nn

import tensor_explorer
from tests.analysis.probes import traps_of
from tests.reported.real import verdicts
from tests.reported.score import really_checked

CELLS = Path(__file__).with_name("training.txt").read_text().split("# %% ")[1:]
TRAINING = dict(cell.split("\n", 1) for cell in CELLS)
START = """\
import copy, torch, torch.nn as nn, torch.nn.functional as F, torch.utils.checkpoint
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.ReLU(), nn.Dropout())
        self.head = nn.Linear(5, 3)
    def forward(self, x):
        return self.head(self.body(x))
x, y = torch.randn(8, 4), torch.randint(3, (8,))
def loss_of(model):
    return F.cross_entropy(model(x), y)
def train(model, opt=None):
    opt = opt or torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        opt.zero_grad()
        loss_of(model).backward()
        opt.step()
"""


@pytest.mark.parametrize("name", TRAINING)
def test_training_gets_only_the_marked_traps(name):
    trace = really_checked(code := START + TRAINING[name])
    assert trace.error is None, trace.error
    lines = enumerate(code.splitlines(), 1)
    marked = {(number, kind) for number, line in lines for kind in re.findall("#! (.*)", line)}
    assert verdicts(trace) == marked, traps_of(trace)


def test_a_model_in_another_file_gets_its_traps_there(tmp_path, monkeypatch):
    (tmp_path / "listed_model.py").write_text("""\
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stack = [nn.Linear(4, 4)]
        self.norm = nn.LayerNorm(4)
        self.critic, self.drop = nn.Linear(4, 1), nn.Dropout()
        self.head = nn.Linear(4, 2)
        self.spare = nn.Linear(4, 2)
    def forward(self, x):
        return self.head(self.drop(self.stack[0](x)))
""")
    monkeypatch.syspath_prepend(tmp_path)
    trace = really_checked("""\
import torch, listed_model
x, model = torch.randn(3, 4), listed_model.Net()
model.load_state_dict(listed_model.Net().state_dict())
print(model(x), model.spare)
model.eval()""")
    found = {(trace.files.at(x).title, trace.files.own_line(x), y) for x, y in verdicts(trace)}
    assert found == {
        ("listed_model.py", 5, "unregistered-layer"),
        ("listed_model.py", 6, "unused-layer"),
    }


def test_what_a_fixture_made_before_the_watch_raises_no_trap():
    maker, judge, encoder = nn.Linear(4, 16), nn.Linear(16, 1), nn.Linear(2, 4)
    model = nn.ModuleDict({"maker": maker, "judge": judge})
    optimizers = [torch.optim.SGD(each.parameters(), 0.1) for each in model.values()]
    model.forward = lambda x: judge(maker(x))
    model(torch.randn(3, 4)).sum().backward()
    with tensor_explorer.trace() as t:
        model(encoder(torch.randn(3, 2))).sum().backward()
        optimizers[0].step()
    assert traps_of(t._trace) == []


def test_an_optimizer_from_before_the_watch_still_shows_its_mistakes():
    model = nn.Linear(4, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with tensor_explorer.trace() as t:
        for _ in range(2):
            model(torch.randn(3, 4)).sum().backward()
            optimizer.step()
    assert [trap.kind for _, trap in traps_of(t._trace)] == ["gradient-not-cleared"]


def test_an_update_leaves_no_order_of_heads_in_the_weights():
    from transformers import LlamaConfig, LlamaForCausalLM

    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    sizes = {"vocab_size": 40, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1}
    model, ids = LlamaForCausalLM(LlamaConfig(**sizes, **heads)), torch.randint(40, (3, 7))
    with tensor_explorer.trace() as traced:
        optimizer = torch.optim.SGD(model.parameters())
        model(ids, labels=ids).loss.backward()
        optimizer.step()
        model.eval().generate(ids, max_new_tokens=2)
    assert traced.traps == []
