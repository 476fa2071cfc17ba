"""Past the budget, tensors go on with shapes alone, and no value is invented."""

from pathlib import Path

import pytest

from tensor_explorer.libraries.torch.machinery import budget
from tensor_explorer.running.runner import run
from tests.fidelity.engines import explain

MODELS = Path(__file__).parents[1] / "bench/models"
BIG = "x = torch.arange(6.).view(2, 3); big = torch.ones(10**5, 10**4)\n"


@pytest.mark.parametrize(
    ("source", "shape"),
    [
        ("torch.zeros(10, 3600, 3, 1080, 1920)", (10, 3600, 3, 1080, 1920)),
        ("x[0, 0].expand(10**6, 10**6).contiguous()", (10**6, 10**6)),
        ("x[0, 0].expand(10**6, 10**6).sum()", ()),
        ("torch.arange(10**12)", (10**12,)),
        ("x.repeat(10**6, 10**6)", (2 * 10**6, 3 * 10**6)),
        ("F.pad(x, (10**9, 0), mode='replicate')", (2, 10**9 + 3)),
        ("torch.ones(1).expand(4000, 4000) @ torch.ones(4000, 4000)", (4000, 4000)),
        ("big[[0, 1]][:, :3] + x", (2, 3)),
        ("big.softmax(-1).argmax(-1)[:2].sort().values", (2,)),
        ("big.masked_fill(big > 0, 1).tril().cumsum(0)", (10**5, 10**4)),
        ("torch.where(big > 0, big, 0).max(1).values", (10**5,)),
        ("big[big > 0] = 0; big", (10**5, 10**4)),
        ("x[0] = big[0, :3]; x", (2, 3)),
    ],
)
def test_a_result_that_is_too_much_work_has_its_shape_and_no_values(source, shape):
    trace = run(BIG + source)
    assert trace.error is None
    assert (trace.result.tensor.shape, trace.result.tensor.has_values) == (shape, False)
    assert sum("shapes alone" in note.text for note in trace.notes) == 1


def test_printing_shows_that_values_are_not_held(engine):
    source = "loss = big.mean(); print(big[:2], f'{loss:.2f}', 2 * loss.item(), big.device)"
    assert engine(explain, BIG + source)["stdout"] == (
        "tensor(<not held>, size=(2, 10000)) <not held> <not held> cpu\n"
    )


@pytest.mark.parametrize(
    "source",
    [
        *("if big.sum() > 0: pass", "if big.sum().item() > 0: pass", "int(big[0, 0])"),
        *(
            "big[0].tolist()",
            "big[0].numpy()",
            "big.nonzero()",
            "big[big > 0]",
            "x[big[0, 0].long()]",
        ),
        *("torch.allclose(big, big)", "x * big.sum().item()", "torch.tensor([big.sum().item()])"),
        "a = x.numpy(); x += big[:2, :3]",
        "try: bool(big[0, 0])\nexcept Exception: pass",
    ],
)
def test_whatever_depends_on_a_missing_value_is_declined(source):
    error = run(BIG + source).error
    assert (error.type, "not held" in error.message) == ("NotSimulated", True)


def test_a_wrong_index_is_seen_without_the_values():
    assert run(BIG + "big[torch.tensor([10**5])]").error.type == "IndexError"


def test_gradients_have_shapes_where_they_have_no_values():
    trace = run(
        BIG + "w = torch.ones(10**4, 2, requires_grad=True); (big @ w).sum().backward(); w.grad"
    )
    assert (trace.result.tensor.shape, trace.result.tensor.has_values) == ((10**4, 2), False)


def test_work_is_counted_so_the_same_step_always_loses_its_values(monkeypatch):
    monkeypatch.setattr(budget, "_ELEMENTS", 10 * budget.LARGE)
    source = f"x = torch.arange({budget.LARGE})\nfor _ in range(20): x = x + 1"
    for _ in range(2):
        held = [step.output.tensor.has_values for step in run(source).steps]
        assert held == sorted(held, reverse=True)
        assert sum(held) in (9, 10)


def test_memory_that_is_freed_can_be_used_again(monkeypatch):
    monkeypatch.setattr(budget, "_BYTES", 5 * 8 * budget.LARGE)
    make = f"torch.arange({budget.LARGE})"
    assert run(f"for _ in range(10): x = {make}").result.tensor.has_values
    assert not run(f"xs = [{make} for _ in range(10)]").result.tensor.has_values


def test_random_parameters_are_drawn_when_read_and_the_same_in_any_order():
    make = (
        "a = torch.empty(3).normal_(); b = torch.randn(1000, 1000); c = torch.empty(3).uniform_()\n"
    )
    unread = run(make).namespace
    assert all(unread[name]._core.storage.held is None for name in "abc")
    forwards = run(make + "s = [t.sum().item() for t in (a, b, c)]").namespace["s"]
    backwards = run(make + "s = [t.sum().item() for t in (c, b, a)]").namespace["s"]
    assert forwards == backwards[::-1]


def test_a_step_keeps_values_that_were_drawn_after_it():
    first, second = run("x = torch.zeros(2); x.fill_(3); x += 1").steps[:2]
    assert (first.output.tensor.array().tolist(), second.output.tensor.array().tolist()) == (
        [0, 0],
        [3, 3],
    )


@pytest.mark.parametrize(
    "source",
    [
        "with torch.device('meta'): x = torch.ones(2, 3)[[0, 1]]\nassert not torch.ones(1).is_meta",
        "torch.set_default_device('meta'); x = torch.arange(6).view(2, 3)",
    ],
)
def test_the_default_device_can_be_meta_for_one_run(source):
    trace = run(source)
    assert trace.error is None
    assert trace.namespace["x"].is_meta
    assert run("torch.ones(1)").result.tensor.has_values


def test_a_run_that_is_given_more_time_holds_more_values(monkeypatch):
    monkeypatch.setattr(budget, "_ELEMENTS", 2 * budget.LARGE)
    source = f"torch.arange({budget.LARGE}) + 1 + 1 + 1"
    hurried = run(source)
    assert (hurried.result.tensor.has_values, hurried.needs_more_time) == (False, True)
    assert not run(BIG).needs_more_time
    assert run(source, seconds=60).result.tensor.has_values


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("gpt2", "124439808 torch.Size([12, 1024, 50257]) torch.Size([50257, 768])"),
        ("resnet50", "25557032 torch.Size([32, 1000]) torch.Size([1000, 2048])"),
    ],
)
def test_a_real_model_runs_at_its_real_size_as_it_would_from_a_link(name, printed):
    trace = run((MODELS / f"{name}.py").read_text(), is_confined=True)
    assert (trace.error, trace.stdout.strip()) == (None, printed)
    assert [note.topic for note in trace.notes if note.topic == "trap"] == []
