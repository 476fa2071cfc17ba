"""A model's parts: what they are, how they are wired, and that each one has its steps."""

import pytest

from tensor_explorer.analysis.model_parts.tree import ModelParts
from tensor_explorer.running.runner import run
from tensor_explorer.traces.factors import shape_text
from tests.explorers.map_programs import REAL_SIZE, RECURRENT, TWO_MODELS, module


def wired(code):
    model = ModelParts(run(code))
    ends = ((x.name if x else "" for x in wire[:2]) for wire in model.wires(model.root))
    return {">".join(each) for each in ends}


@pytest.mark.parametrize(
    ("forward", "wires"),
    [
        ("return x + self.b(self.a(x))", ">a a>b >add b>add add>"),
        ("y = self.a(x); y += x; return self.b(y)", ">a a>add_ >add_ add_>b b>"),
        ("return self.a(x) * self.b(x), self.c(x)", ">a >b >c a>mul b>mul mul> c>"),
        ("p, q = self.a(x).split(2, 1); return p * q", ">a a>split split>mul mul>"),
        ("h = self.a(x); return self.b(h.detach()), self.c(h)", ">a a>detach detach>b a>c b> c>"),
        ("skip = self.same(x); return self.a(x) + skip", ">same >a same>add a>add add>"),
        ("return self.same(x) + self.a(x)", ">same >a same>add a>add add>"),
        ("return x + self.a(self.same(x))", ">same same>a a>add >add add>"),
        ("x = self.same(x); return x + self.a(x)", ">same same>a a>add same>add add>"),
        ("self.b(x); return self.a(x)", ">a >b a>"),
        ("return self.a(x) @ self.b.weight.t()", ">a a>matmul t>matmul matmul>"),
        (
            "y = self.a(x); y[0].zero_(); return self.b(y)",
            ">a a>index index>zero_ zero_>b b>",
        ),
    ],
)
def test_wires_follow_the_tensors(forward, wires):
    assert wired(module(forward, more="self.same = nn.Identity()")) == {*wires.split()}


def test_a_layer_that_passes_its_input_on_inside_hides_no_skip():
    inner = "class Inner(nn.Linear):\n    def forward(self, x): return x.view(2, 4).tanh()\n"
    code = inner + module("return self.d(x) + x", more="self.d = Inner(4, 4)")
    assert wired(code) == {">d", "d>add", ">add", "add>"}


@pytest.mark.parametrize(
    ("forward", "wires"),
    [
        ("for f in self.fs: x = f(x)\n        return x", ">fs.0–4 fs.0–4>"),
        ("return torch.cat([f(x) for f in self.fs])", ">fs.0–4 fs.0–4>cat cat>"),
        (
            "y = x = self.fs[0](x)\n        for f in self.fs[1:]: x = f(x)\n        return x + y",
            ">fs.0 fs.0>fs.1–4 fs.1–4>add fs.0>add add>",
        ),
        (
            "ys = [f(x) for f in self.fs[:3]]; return self.a(ys[0]), self.b(ys[1]), ys[2]",
            ">fs.0 >fs.1 >fs.2 fs.0>a fs.1>b a> b> fs.2>",
        ),
    ],
)
def test_repeats_fold_only_as_far_as_they_are_wired_alike(forward, wires):
    more = "self.fs = nn.ModuleList(nn.Linear(4, 4) for _ in range(5))"
    assert wired(module(forward, more=more)) == {*wires.split()}
    fold = ModelParts(run(module(forward, more=more))).root.parts[0]
    assert fold.is_parallel == ("cat" in forward)


def test_a_built_in_layer_of_one_step_is_one_part():
    layer = "self.d = nn.TransformerEncoderLayer(4, 2, 8)"
    model = ModelParts(run(module("return self.d(self.a(x))", more=layer)))
    part = model.by_address["net.d"]
    assert part.is_leaf and model.layers_within(part)[0] == "self_attn"


def test_a_dataclass_passes_its_tensors():
    start = "from dataclasses import dataclass\n@dataclass\nclass Batch:\n    x: object\n"
    code = module("return Batch(self.b(self.a(x.x)))", "net(Batch(torch.ones(2, 4)))")
    assert wired(start + code) == {">a", "a>b", "b>"}


def test_a_call_that_takes_another_path_has_its_own_map_however_late():
    calls = "for _ in range(150): net(torch.ones(2, 4))\nnet.eval()(torch.ones(2, 4))"
    code = module("y = self.b(self.a(x)); return y if self.training else self.c(y)", calls)
    ways = ModelParts(run(code)).root.parts
    assert [[part.name for part in way.parts] for way in ways] == [["a", "b"], ["a", "b", "c"]]


def test_two_optimizers_put_nothing_between_the_models():
    loop = """\
for _ in range(3):
    fake = G(torch.randn(8, 4))
    D(fake.detach()).mean().backward()
    optimizer.step()
    D(fake).mean().backward()
"""
    code = TWO_MODELS[: TWO_MODELS.index("for _")] + loop
    assert wired(code) == {">G", "G>detach", "detach>D", "G>D", "D>"}


def test_a_loop_outside_any_model_has_its_turns():
    code = """\
cell, head = nn.GRUCell(3, 4), nn.Linear(4, 2)
x, h = torch.ones(2, 3), torch.zeros(2, 4)
for t in range(5):
    h = cell(x, h)
head(h)"""
    loop, head = ModelParts(run(code)).root.parts
    assert (len(loop.parts), head.name) == (5, "head")


def test_a_call_of_forward_has_the_operations_at_its_ends():
    code = module("return self.b(self.a(x.abs())).tanh()", "net.forward(torch.randn(2, 4))")
    root = ModelParts(run(code)).root
    assert (root.name, [part.name for part in root.parts]) == ("net", ["abs", "a", "b", "tanh"])


def test_several_models_are_joined_by_what_lies_between_them():
    assert wired(TWO_MODELS) == {">G", "G>tanh", "tanh>D", "D>"}


def test_a_loop_folds_and_each_other_shape_is_another_call():
    first, last = ModelParts(run(RECURRENT)).root.parts
    _, loop, _ = first.parts
    assert [part.name for part in loop.parts[69].parts] == ["index", "cell", "out"]
    assert (len(loop.parts), last.outputs[0].shape) == (70, (3, 70, 3))


@pytest.mark.parametrize(
    "code",
    [
        "x = torch.ones(2) + 1",
        "nn.Conv2d(1, 2, 3)(torch.ones(1, 5, 5))",
        "nn.LSTM(2, 3)(torch.ones(4, 2))",
    ],
)
def test_one_operation_is_no_model(code):
    assert ModelParts(run(code)).root is None


@pytest.mark.parametrize(("name", "blocks"), [("gpt2", 12), ("resnet50", 16)])
def test_every_step_of_every_block_is_kept_at_real_size(name, blocks):
    trace = run(REAL_SIZE[name], seconds=60)
    model = ModelParts(trace)
    call = model.root.call
    assert {*call.steps} <= {step.number for step in trace.steps}
    assert {step.number for step in model.at_step} == {*call.steps}

    def named(number):
        steps = model.by_address[f"model.blocks.{number}"].steps
        return [shape_text(x.output.tensor.shape, x.output.axes) for x in steps]

    assert all("=" in named(number)[-1] for number in range(blocks))
    assert named(blocks - 1) == named(blocks - 2)


def test_initialising_weights_uses_up_no_step_of_the_model():
    code = """\
net = nn.Sequential(*(nn.Linear(n, n + 1) for n in range(1, 400)))
for each in net.parameters():
    nn.init.normal_(each, std=0.01)
net(torch.ones(1))"""
    trace = run(code, seconds=60)
    assert sum(step.operation == "linear" for step in trace.steps) == 399
    root = ModelParts(trace).root
    assert len(root.parts) <= 12 and sum(len(group.parts) for group in root.parts) == 399


def test_a_longer_training_loop_keeps_no_more():
    def sizes(turns):
        trace = run(TWO_MODELS.replace("range(3)", f"range({turns})"), seconds=60)
        return len(trace.steps), len(trace.tape), len(trace.layer_calls)

    assert sizes(60) == sizes(240)
