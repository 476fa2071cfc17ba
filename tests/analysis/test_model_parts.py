"""A model's parts: what they are, how they are wired, and that each one has its steps."""

import pytest

from tensor_explorer.analysis.model_parts.building import ModelParts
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
        ("self.b(x); return self.a(x)", ">a >b a>"),
        ("return self.a(x) @ self.b.weight.t()", ">a a>matmul t>matmul matmul>"),
        (
            "y = self.a(x); y[0].zero_(); return self.b(y)",
            ">a a>index index>zero_ zero_>b b>",
        ),
    ],
)
def test_wires_follow_the_tensors(forward, wires):
    assert wired(module(forward)) == {*wires.split()}


def test_a_layer_that_passes_its_input_on_inside_hides_no_skip():
    inner = "class Inner(nn.Linear):\n    def forward(self, x): return x.view(2, 4).tanh()\n"
    code = inner + module("return self.d(x) + x", more="self.d = Inner(4, 4)")
    assert wired(code) == {">d", "d>add", ">add", "add>"}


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
    assert (len(loop.parts), last.outputs[0][1].shape) == (70, (3, 70, 3))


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
