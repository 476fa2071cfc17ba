"""A real backward pass becomes steps, as a simulated one does, and is not changed by that."""

import gc
import weakref

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import tensor_explorer
from tensor_explorer.running.runner import run
from tests.analysis.probes import traps_of
from tests.reported.score import really_checked

MODEL = """\
import torch
from torch import nn
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attn = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 4, bias=False))
    def forward(self, x):
        return x + self.attn(x).mT.softmax(-1).mT
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])
    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x
B, T, C = 2, 3, 4
model = Net()
loss = model(torch.randn(B, T, C))[:, 1:].pow(2).sum()
loss.backward()
"""


def gradients_in(trace):
    assert trace.error is None, trace.error
    assert not [note for note in trace.notes if "could not be recorded" in note.text]
    return [step for step in trace.steps if step.operation == "backward"]


def by_name(trace):
    return {step.output.name: step for step in gradients_in(trace)}


def test_gradients_are_named_after_their_layers():
    assert by_name(really_checked(MODEL)).keys() >= {
        "blocks.0.attn.2.weight.grad",
        "gradient of blocks.0.attn's output",
        "gradient of blocks.1's output",
        "gradient of softmax in blocks.0",
        "gradient of loss",
    }


@pytest.mark.parametrize("engine", [really_checked, run])
def test_the_gradients_of_several_models_begin_with_their_variables(engine):
    code = "from torch import nn\nG, D = nn.Sequential(nn.Linear(3, 4)), nn.Linear(4, 1)\n"
    names = by_name(engine(code + "D(G(torch.randn(5, 3))).sum().backward()")).keys()
    assert names >= {"G.0.weight.grad", "D.weight.grad", "gradient of G's output"}


def test_names_axes_values_and_links_are_those_of_the_simulation():
    real, simulated = by_name(really_checked(MODEL)), by_name(run(MODEL))
    assert real.keys() == simulated.keys()
    for name, step in real.items():
        twin, last = simulated[name], tuple(size - 1 for size in step.output.tensor.shape)
        assert step.output.tensor.array() == pytest.approx(twin.output.tensor.array(), abs=1e-4)
        ours, theirs = ([[x.name for x in axis] for axis in y.output.axes] for y in (step, twin))
        assert ours == theirs, name
        ours, theirs = (
            {
                x.name: {*link.sources(last)}
                for x, link in zip(each.inputs, each.links, strict=True)
                if x.name.startswith("gradient of")
            }
            for each in (step, twin)
        )
        assert ours == theirs, name


def test_links_pass_through_writes_and_through_an_input_that_is_given_twice():
    steps = by_name(
        really_checked("""\
a, b, c = (torch.randn(size, requires_grad=True) for size in ((3, 3), 3, 3))
y = a @ a
y[:, 2].add_(b)
y[0] = c
y.sum().backward()""")
    )

    def sources(name, *index):
        return {each for link in steps[name].links for each in link.sources(index)}

    assert sources("c.grad", 1) == {(0, 1)}
    assert sources("gradient of add", 0, 1) == set()
    assert sources("b.grad", 1) == {(1, 2)}
    assert sources("gradient of matmul", 1, 2) == {(1, 2)}
    assert sources("a.grad", 0, 1) == {(0, 0), (0, 1), (0, 2), (1, 1), (2, 1)}


def test_a_gradient_that_pytorch_adds_into_keeps_its_values():
    code = "h = torch.ones(2, requires_grad=True) * 2\n((h + h * 3) * 5).sum().backward()"
    steps = by_name(really_checked(code))
    assert [x.tensor.array().tolist() for x in steps["gradient of h"].inputs] == [[5, 5], [5, 5]]
    assert steps["gradient of h"].output.tensor.array().tolist() == [20, 20]


def test_each_write_shows_the_values_before_it():
    code = """\
a, b = torch.ones(1, requires_grad=True), torch.ones(1, requires_grad=True)
for _ in range(2): (a + 2 * b).backward()
torch.optim.SGD([a, b], 1).step()"""
    writes = [x for x in really_checked(code).steps if x.kind == "write"]
    values = {
        x.output.name: [y.tensor.value((0,)) for y in (x.inputs[0], x.output)] for x in writes
    }
    assert values == {"a.grad": [1, 2], "b.grad": [2, 4], "a": [1, -1], "b": [1, -3]}


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.view_as(x)

    @staticmethod
    def backward(context, gradient):
        return -gradient


def custom(model, x):
    model[2](Reverse.apply(model[0](x))).sum().backward()


def checkpointed(model, x):
    checkpoint(model, x, use_reentrant=False).pow(2).sum().backward()


def reentrant(model, x):
    checkpoint(model, x, use_reentrant=True).pow(2).sum().backward()


def penalty(model, x):
    [slope] = torch.autograd.grad(model(x).sum(), x, create_graph=True)
    slope.norm(dim=1).sum().backward()


def twice_derived(model, x):
    model(x.detach()).pow(2).sum().backward(create_graph=True)
    model[0].weight.grad.sum().backward()


def two_outputs(model, x):
    first, second = model(x).chunk(2)
    torch.autograd.backward([first, second.sum()], [torch.ones_like(first), None])


def some_inputs(model, x):
    model(x).sum().backward(inputs=[model[0].weight])


def retained(model, x):
    hidden = model[0](x)
    hidden.retain_grad()
    model[2](hidden).sum().backward()


def written(model, x):
    hidden = model[0](x)
    hidden[0] = 0
    hidden[1].mul_(2)
    model[2](hidden.relu_()).sum().backward()


def hooked(model, x):
    model[2].register_full_backward_hook(lambda _, given, __: (given[0] * 2,))
    model[0].weight.register_hook(lambda gradient: gradient + 1)
    model(x).sum().backward()


def batched(model, x):
    x.grad = torch.autograd.functional.jacobian(model, x, vectorize=True).sum((0, 1))
    model(x).sum().backward()


def functional(model, x):
    slopes = torch.func.vmap(torch.func.grad(lambda row: model(row).sum()))(x)
    slopes.sum().backward()


def in_bfloat16(model, x):
    with torch.autocast("cpu"):
        loss = model(x).sum()
    loss.backward()


def sparse(model, x):
    nn.functional.embedding(torch.tensor([0, 0]), x, sparse=True).sum().backward()
    model(x.detach()).sum().backward()


PASSES = {
    custom: "gradient of Reverse",
    checkpointed: "gradient of 1's output",
    reentrant: "2.bias.grad",
    penalty: "gradient of slope",
    twice_derived: "gradient of sum",
    two_outputs: "gradient of second",
    some_inputs: "gradient of 0's output",
    retained: "hidden.grad",
    written: "gradient of assign",
    hooked: "x.grad",
    batched: "x.grad",
    functional: "x.grad",
    in_bfloat16: "gradient of 2's output",
    sparse: "x.grad",
}


@pytest.mark.filterwarnings("ignore:Using backward")
@pytest.mark.parametrize("backward", PASSES, ids=lambda each: each.__name__)
def test_a_pass_is_named_and_gives_the_same_bits(backward):
    def made():
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 2))
        return model, torch.randn(4, 4, requires_grad=True)

    def bits(model, x):
        found = (each.grad for each in (x, *model.parameters()))
        return [each if each is None else each.to_dense().tolist() for each in found]

    plain, watched = made(), made()
    backward(*plain)
    with tensor_explorer.trace() as t:
        backward(*watched)
    assert bits(*watched) == bits(*plain)
    steps = by_name(t._trace)
    assert PASSES[backward] in steps
    shown = steps["0.weight.grad"].output.tensor.array().tolist()
    assert shown == watched[0][0].weight.grad.tolist()
    assert traps_of(t._trace) == []


def test_no_tensor_outlives_its_pass_and_no_hook_stays():
    w, seen = torch.ones(3, requires_grad=True), []
    gc.disable()
    try:
        with tensor_explorer.trace() as t:
            hidden = w.exp()
            hidden.register_hook(lambda gradient: seen.append(weakref.ref(gradient)))
            loss = (hidden * 2).sum()
            loss.backward(retain_graph=True)
            assert seen[0]() is None
            assert not loss.grad_fn.register_hook(print).hooks_dict_ref().keys() - {
                torch.utils.hooks.RemovableHandle.next_id - 1
            }
            saved = weakref.ref(hidden.untyped_storage())
            del hidden, loss
            assert saved() is None
    finally:
        gc.enable()
    assert "w.grad" in by_name(t._trace)


def test_a_pass_that_fails_leaves_the_next_one_whole():
    w = torch.ones(3, requires_grad=True)
    with tensor_explorer.trace() as t:
        loss = w.exp().sum()
        loss.backward()
        with pytest.raises(RuntimeError, match="second time"):
            loss.backward()
        w.grad = None
        w.cos().sum().backward()
    assert "gradient of cos" in by_name(t._trace)


def test_a_graph_from_before_the_watch_gives_its_leaves():
    w = torch.ones(3, requires_grad=True)
    loss = w.exp().sum()
    with tensor_explorer.trace() as t:
        loss.backward()
    assert [*by_name(t._trace)] == ["gradient of loss", "w.grad"]
