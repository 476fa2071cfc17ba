from tensor_explorer.analysis.layer_tree import layer_tree
from tensor_explorer.running.runner import run

START = "import torch\nfrom torch import nn\n"
MODEL = """\
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
    def forward(self, x):
        for _ in range(8):
            x = x + 1
        return self.fc(x)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(7, 4)
        self.h = nn.ModuleList(Block() for _ in range(40))
        self.unused = nn.Linear(1, 1)
        self.head = nn.Linear(4, 7, bias=False)
        self.head.weight = self.embed.weight
    def forward(self, ids):
        x = self.embed(ids)
        for block in self.h:
            x = block(x)
        return self.head(x)
model, ids = Net(), torch.zeros(2, 5, dtype=torch.long)
"""


def titles(code):
    rows = layer_tree(run(START + code))
    return ["  " * depth + row.title for root in rows for depth, row in root.walk()]


def test_alike_layers_fold():
    trace = run(START + MODEL + "model(ids)\nprint(sum(p.numel() for p in model.parameters()))")
    [model] = layer_tree(trace)
    _, fold, head = model.children
    assert (model.title, fold.title) == ("model: Net", "h.0 to h.39: 40 × Block")
    assert [row.path for row in fold.children] == ["h.0.fc"]
    assert fold.members[25].outputs[0].shape == (2, 5, 4)
    assert (head.inputs[0].shape, head.outputs[0].shape) == ((2, 5, 4), (2, 5, 7))
    assert (fold.parameters, head.parameters, head.shared) == (40 * 20, 28, 28)
    assert model.parameters == int(trace.stdout) == 28 + 40 * 20 + 2


def test_a_model_whose_forward_is_called_directly_still_has_its_tree():
    assert titles(MODEL + "model.forward(ids)") == titles(MODEL + "model(ids)")


def test_layers_that_take_turns_fold_together():
    code = "m = nn.Sequential(*[x for _ in range(3) for x in (nn.Linear(2, 2), nn.ReLU())])\n"
    assert titles(code + "m(torch.ones(2))") == [
        "m: Sequential",
        "  0 to 5: 3 × (Linear, ReLU)",
        "    0: Linear",
        "    1: ReLU",
    ]


def test_layers_with_names_of_their_own_or_other_shapes_do_not_fold():
    code = "m = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 2))\n"
    code += "m.q, m.k = nn.Linear(2, 2), nn.Linear(2, 2)\nm(torch.ones(2))"
    assert titles(code)[1:] == [f"  {name}: Linear" for name in "01qk"]


def test_a_list_of_layers_folds_and_a_lone_loss_is_left_out():
    code = "layers, x = [nn.Linear(2, 2) for _ in range(3)], torch.ones(2)\n"
    code += "for layer in layers: x = layer(x)\nnn.MSELoss()(x, x)"
    assert titles(code) == ["layers[0] to layers[2]: 3 × Linear"]


def test_one_layer_used_again_and_again_is_counted_once():
    [model] = layer_tree(run(START + "nn.Sequential(*[nn.Linear(2, 2)] * 9)(torch.ones(2))"))
    [layer] = model.children
    assert (model.parameters, layer.parameters, layer.times) == (6, 6, 9)


def test_a_long_loop_is_counted_and_not_kept():
    code = "m = nn.Sequential(nn.LazyLinear(2), nn.ReLU())\n"
    code += "for i in range(600): nn.Tanh()(m(torch.ones(1 + i // 599, 3)))"
    trace = run(START + code, seconds=30)
    assert len(trace.layer_calls) < 400
    first, last = layer_tree(trace)
    assert (first.times, first.parameters, first.is_repeat) == (599, 8, False)
    assert (last.times, last.inputs[0].shape, last.is_repeat) == (1, (2, 3), True)


def test_the_failing_layer_is_marked():
    trace = run(START + "nn.Sequential(nn.Linear(2, 3), nn.Linear(2, 3))(torch.ones(2))")
    [model] = layer_tree(trace)
    assert [row.has_failed for row in model.children] == [False, True]


def test_counting_runs_none_of_the_snippets_code_and_draws_no_values():
    code = """\
class Net(nn.Linear):
    def parameters(self): print("asked")
    def forward(self, x): return x + 1
torch.manual_seed(0)
net = Net(30_000, 30_000)
net(torch.ones(1))
"""
    trace = run(START + code)
    assert (trace.error, trace.stdout) == (None, "")
    assert layer_tree(trace)[0].parameters == 30_000 * 30_001
    assert trace.namespace["net"].weight._core.storage.held is None
