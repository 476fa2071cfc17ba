"""Who sees whom on real PyTorch: `dependence()`, its assertions, and the grids of a trace."""

import gc
import random
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

import tensor_explorer
from tensor_explorer import dependence
from tensor_explorer.analysis.dependence.replay import Replay
from tensor_explorer.real.snapshots import forget_checksums
from tensor_explorer.running.checks import Checks

LINES = Path(__file__).read_text(encoding="utf-8").split("\n")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def replays(monkeypatch):
    """A list that gains an entry with each replay."""
    made, run = [], Replay.run
    monkeypatch.setattr(Replay, "run", lambda *a, **k: made.append(1) or run(*a, **k))
    return made


def blames(mark):
    """Expect an assertion to fail on the line of this file that ends with `# mark`."""
    [number] = (n for n, line in enumerate(LINES, 1) if line.endswith(f"# {mark}"))
    return pytest.raises(AssertionError, match=rf"test_dependence.py:{number}: .* # {mark}")


def checked(trace):
    forget_checksums()
    checks = Checks(trace._trace, "")
    checks.finish()
    return checks.dependences


def test_a_model_is_checked_if_its_input_is_older_than_the_trace():
    model, x = nn.Sequential(nn.Linear(4, 3), nn.Tanh()), torch.randn(5, 4)
    with tensor_explorer.trace() as t:
        model(x)
    assert [each.title for each in checked(t)] == ["model"]


class Decoder(nn.Module):
    def __init__(self, width=8, ahead=0, hole=None, fused=False):
        super().__init__()
        self.ahead, self.hole, self.fused = ahead, hole, fused
        self.tokens, self.qkv = nn.Embedding(50, width), nn.Linear(width, 3 * width)
        self.drop = nn.Dropout(0.1)

    def forward(self, ids):
        B, T = ids.shape
        x = self.tokens(ids)
        q, k, v = self.qkv(x).view(B, T, 3, 2, -1).permute(2, 0, 3, 1, 4)
        keep = torch.ones(T, T).tril(self.ahead).bool()  # triangle
        if self.hole:
            keep[self.hole] = True
        if self.fused:
            mixed = F.scaled_dot_product_attention(q, k, v, keep)  # fused
        else:
            scores = (q @ k.mT / 8).masked_fill(~keep, -1e9)
            mixed = self.drop(scores.softmax(-1)) @ v  # softmax
        return x + mixed.transpose(1, 2).reshape(B, T, -1)


def ids(*shape):
    return torch.randint(50, shape)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("fused", [False, True])
def test_a_decoder_is_causal_and_one_that_looks_ahead_is_not(dtype, fused):
    found = dependence(Decoder(fused=fused).to(dtype), ids(3, 6))
    assert str(found) == "Who sees whom in Decoder: B independent · T causal"
    for axis in (1, -1, "T", "time"):
        found.assert_causal(axis)
    found.assert_independent("batch")
    with pytest.raises(AssertionError, match=r"not independent along axis 1 \(T\)"):
        found.assert_independent(1)
    with blames("triangle"):
        dependence(Decoder(ahead=1, fused=fused).to(dtype), ids(3, 6)).assert_causal(1)


@pytest.mark.parametrize("length", [70, 1030])
@pytest.mark.parametrize("mark", ["softmax", "fused"])
def test_one_open_cell_of_a_mask_is_found(length, mark):
    found = dependence(Decoder(hole=(36, 37), fused=mark == "fused"), ids(1, length))
    with blames(mark) as caught:
        found.assert_causal(1)
    assert "result at position 36 changes with ids at position 37" in str(caught.value)


@pytest.mark.parametrize(("row", "column"), [(41, 42), (13, 77), (98, 99)])
def test_a_leak_between_two_positions_alone_is_found(row, column):
    def model(x):
        y = x.cumsum(1)
        y[:, row] += x[:, column]  # one place
        return y * 2

    with blames("one place"):
        dependence(model, torch.randn(2, 100, 3)).assert_causal(1)


@pytest.mark.parametrize(("row", "column"), [(41, 42), (77, 13)])
def test_a_leak_between_two_samples_alone_is_found(row, column):
    def model(x):
        order = torch.arange(len(x))
        order[row] = column
        return x + x.gather(0, order[:, None].expand_as(x))  # two samples

    with blames("two samples") as caught:
        dependence(model, torch.randn(100, 3)).assert_independent(0)
    assert f"position {row} changes with x at position {column}" in str(caught.value)


@pytest.mark.parametrize("fused", [False, True])
def test_a_large_decoder_is_proved_causal_with_at_most_one_replay(fused, replays):
    found = dependence(Decoder(64, fused=fused), ids(2, 1030))
    found.assert_causal(1)
    assert "B independent · T causal" in str(found) and len(replays) <= 1


def test_the_model_and_the_random_state_stay_as_they_were():
    class Counting(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(inplace=True))
            self.last = None

        def forward(self, x):
            calls.append(random.random() + np.random.rand())
            self.net[0].weight.data.mul_(0.5)
            self.last = self.net(x.add_(1))
            return self.last

    calls, model, x = [], Counting(), torch.randn(5, 3)
    pending = model.net(x).sum()
    model.net(x).square().sum().backward()

    def state():
        tensors = [x, *model.state_dict().values(), *(p.grad for p in model.parameters())]
        draws = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]
        return [each.tolist() for each in tensors], draws, model.last

    before = state()
    for given in (model, lambda x: model(x)):
        with pytest.raises(AssertionError, match=r"batch_norm, within .*BatchNorm1d"):
            dependence(given, x).assert_independent(0)
        assert state() == before
    assert len(calls) == 2
    pending.backward()
    dependence(model.eval(), x).assert_independent(0)


@pytest.mark.parametrize(
    ("model", "shape", "reason"),
    [
        (lambda x: x * 2, (1, 4), "size of 2 or more"),
        (lambda x: x.sum(0), (5, 4), "does not have this axis"),
        (lambda x: x / x.max().item(), (5, 4), "takes values out"),
        (lambda x: x + torch.from_numpy(x.numpy().mean(0)), (5, 4), "takes values out"),
        (lambda x: x + torch.tensor(x.tolist()).mean(0), (5, 4), "takes values out"),
        (lambda x: x + 0 * x[x > 0].sum(), (5, 4), "depends on values"),
        (lambda x: x + 0 * x.mean(0), (5, 4), "let no change through"),
        (lambda x: 3, (5, 4), "no recorded step"),
    ],
)
def test_what_cannot_be_checked_fails_with_the_reason(model, shape, reason):
    found = dependence(model, torch.randn(shape))
    assert "axis 0 independent" not in str(found)
    with pytest.raises(AssertionError, match=f"could not be checked.*{reason}"):
        found.assert_independent(0)


def test_a_wrong_reshape_is_a_leak_though_it_only_moves_elements():
    def model(x):
        y = x.transpose(0, 1).reshape(x.shape)  # scramble
        return y * 2

    with blames("scramble"):
        dependence(model, torch.randn(3, 6, 2)).assert_independent(0)
    dependence(lambda x: x.transpose(0, 1).flatten(0, 1), torch.randn(3, 6)).assert_independent(0)


@pytest.mark.parametrize("part", [slice(-1), slice(2, None)])
def test_a_sliced_result_keeps_its_positions(part):
    right, wrong = Decoder(), Decoder(ahead=1)
    dependence(lambda x: right(x)[:, part], ids(2, 7)).assert_causal(1)
    with blames("triangle"):
        dependence(lambda x: wrong(x)[:, part], ids(2, 7)).assert_causal(1)


def test_bad_arguments_are_named():
    found = dependence(Decoder(), ids(3, 6))
    with pytest.raises(IndexError, match=r"no axis 2 in ids \(B=3, T=6\)"):
        found.assert_causal(2)
    with pytest.raises(ValueError, match="No axis is named 'L'"):
        found.assert_causal("L")
    with pytest.raises(ValueError, match="which are: ids"):
        found.assert_causal(1, input="x")
    with pytest.raises(TypeError, match="needs a PyTorch tensor"):
        dependence(np.tanh, np.ones(3))
    with pytest.raises(TypeError, match="not Tensor"):
        dependence(torch.ones(3))


def test_every_input_and_result_with_the_axis_counts():
    def model(x, *, extra):
        return {"y": x + extra.flip(0), "z": x}  # second input

    found = dependence(model, torch.randn(4, 3), extra=torch.randn(4, 3))
    found.assert_independent(0, input="x")
    with blames("second input"):
        found.assert_independent(0)


def test_it_works_inside_a_trace_and_adds_no_steps():
    model, x = Decoder(), ids(3, 6)
    with tensor_explorer.trace() as trace:
        dependence(model, x).assert_causal(1)
        x + 1
    assert trace._trace.step_count == 1


def test_a_trace_is_checked_only_when_asked_and_keeps_nothing_alive(replays):
    model = Decoder(8, ahead=1)
    with tensor_explorer.trace() as trace:
        result = weakref.ref(model(ids(2, 60)).untyped_storage())
    gc.collect()
    assert result() is None and not replays
    assert [trap.kind for trap in trace.traps] == ["future-leak"] and replays
    assert "B independent · T mixed" in str(trace)


def test_large_weights_that_were_trained_since_are_taken_as_they_are():
    model = nn.Sequential(nn.Linear(600, 600), nn.Softmax(0))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with tensor_explorer.trace() as trace:
        for _ in range(2):
            optimizer.zero_grad()
            model(torch.randn(4, 600)).square().sum().backward()
            optimizer.step()
    batch = checked(trace)[0].grids[0]
    assert batch.columns and batch.pattern == "mixed"
    del model, optimizer
    gc.collect()
    assert checked(trace)[0].grids[0].pattern == "not checked"


def test_routed_and_sorted_samples_are_no_leak_of_padding():
    tokens, rnn, gate = nn.Embedding(50, 6), nn.GRU(6, 4, batch_first=True), nn.Linear(6, 3)

    def routed(ids):
        x = tokens(ids).flatten(0, 1)
        order = gate(x).topk(2).indices.flatten().argsort()
        return torch.empty(2 * len(x), 6).index_copy(0, order, x[order // 2]).view(*ids.shape, -1)

    def packed(ids):
        sorted_lengths, order = lengths.sort(descending=True)
        return rnn(pack_padded_sequence(tokens(ids[order]), sorted_lengths, True))[1][0] * 2

    for model in (routed, packed):
        with tensor_explorer.trace() as trace:
            lengths = torch.tensor([3, 7, 2, 5])
            model(torch.randint(1, 50, (4, 7)) * (torch.arange(7) < lengths[:, None]))
        assert trace.traps == []
    dependence(routed, ids(4, 7)).assert_independent(0)


def test_a_look_at_another_sequence_mixes_no_queries_unless_they_are_its_values():
    attend, memory = F.scaled_dot_product_attention, torch.randn(2, 5, 4)
    x = torch.randn(2, 5, 4)
    dependence(lambda x: attend(x, memory, memory), x).assert_independent(1)
    dependence(lambda x: attend(attend(x, x, x, is_causal=True), memory, memory), x).assert_causal(
        1
    )
    with pytest.raises(AssertionError, match="is not causal"):
        dependence(lambda x: attend(x, memory, x), x).assert_causal(1)


def test_padding_may_reach_a_last_state_that_is_returned_beside_the_result():
    class Running(nn.Sequential):
        def forward(self, ids):
            x = super().forward(ids)
            return x.cumsum(1), x.exp().sum(1)

    model = Running(nn.Embedding(50, 6, padding_idx=0))
    with tensor_explorer.trace() as trace:
        model(torch.randint(1, 50, (3, 7)) * (torch.arange(7) < torch.tensor([[3], [7], [5]])))
    assert trace.traps == []


def test_a_cache_that_is_written_in_place():
    cache = torch.zeros(2, 8, 4)

    def step(x):
        cache[:, 3:] = x
        return F.scaled_dot_product_attention(x, cache, cache, torch.ones(5, 8).tril(3).bool())

    found = dependence(step, torch.randn(2, 5, 4))
    found.assert_independent(0)
    found.assert_causal(1)


def test_a_librarys_model_is_blamed_on_its_own_line():
    from transformers import BertConfig, BertModel, GPT2Config, GPT2LMHeadModel

    sizes = {"vocab_size": 50, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    mask = torch.ones(2, 6, dtype=torch.long)
    found = dependence(
        GPT2LMHeadModel(GPT2Config(**sizes)), attention_mask=mask, input_ids=ids(2, 6)
    )
    found.assert_independent(0)
    found.assert_causal(1)
    with pytest.raises(AssertionError, match=r"transformers/.*\.py:\d+: .*attention"):
        dependence(BertModel(BertConfig(**sizes)), ids(2, 6)).assert_causal(1)


def test_a_traced_call_may_take_keywords_and_return_a_dataclass():
    @dataclass
    class Result:
        loss: torch.Tensor
        logits: torch.Tensor

    class Wrapped(Decoder):
        def forward(self, *, mask, ids):
            assert 99 not in ids
            logits = super().forward(ids) * mask[..., None]
            return Result(logits.mean(), logits)

    model = Wrapped()
    with tensor_explorer.trace() as trace:
        model(mask=torch.ones(2, 6, dtype=torch.long), ids=ids(2, 6))
    assert [each.text for each in checked(trace)] == ["B independent · T causal"]
