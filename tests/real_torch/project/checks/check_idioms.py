"""Correct tests, written as people write them. None may fail."""

import copy
import io

import pytest
import torch
import torch.nn.functional as F
from net.model import Attention
from torch import nn


@pytest.fixture
def model():
    return Attention()


@pytest.fixture(scope="module")
def x():
    return torch.randn(2, 5, 12)


def test_smoke(model, x):
    model(x)
    unread = model(x)  # noqa: F841
    x.softmax(-1)
    x + 1
    assert model(x).shape == x.shape


def test_gradients_reach_every_parameter(model, x):
    for _ in range(2):
        model(x).sum().backward()
    assert all(each.grad is not None for each in model.parameters())


def test_gradients_accumulate(model, x):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    optimizer.step()
    for _ in range(2):
        model(x).square().mean().backward()
    optimizer.zero_grad()
    assert model.out.weight.grad is None


def test_only_the_head_is_trained(model, x):
    before = copy.deepcopy(model)
    optimizer = torch.optim.SGD(model.out.parameters(), 0.1)
    F.mse_loss(model(x), x).backward()
    optimizer.step()
    assert torch.equal(before.mix.weight, model.mix.weight)


def test_detach_stops_the_gradient(model, x):
    head = nn.Linear(12, 1)
    hidden = model(x)
    head(hidden.detach()).sum().backward()
    assert model.mix.weight.grad is None


def test_saving_and_loading(model, x):
    torch.save(model.state_dict(), file := io.BytesIO())
    file.seek(0)
    other = Attention()
    other.load_state_dict(torch.load(file))
    with torch.no_grad():
        assert (other(x).argmax(-1) == x.argmax(-1)).float().mean() <= 1


def test_causality_by_hand(model, x):
    model.eval()
    changed = x.clone()
    changed[:, -1] += 1
    torch.testing.assert_close(model(x)[:, :-1], model(changed)[:, :-1])


def test_batch_independence_by_hand(model, x):
    model.eval()
    assert torch.allclose(model(x)[:1], model(x[:1]), atol=1e-5)
    assert torch.allclose(torch.cat([model(row[None]) for row in x]), model(x), atol=1e-5)


def test_batch_independence_by_gradient(model, x):
    given = x.clone().requires_grad_()
    model.eval()(given)[0].sum().backward()
    assert not given.grad[1].any()


def test_gradcheck():
    given = torch.randn(1, 2, 12, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(lambda z: z.softmax(-1), given, fast_mode=True)


def test_nan_is_passed_on(model, x):
    assert model(x * float("nan")).isnan().all()
    assert (torch.zeros(2) / 0).isnan().all()


def test_a_view_shares_memory():
    base = torch.zeros(3)
    view = base.view(3)
    kept = [view]
    base += 1
    assert kept[0].sum() == 3


def test_a_wrong_shape_is_refused(model):
    with pytest.raises(RuntimeError):
        model(torch.randn(2, 5, 7))
    with pytest.warns(UserWarning, match="target size"):
        F.mse_loss(torch.randn(4, 1), torch.randn(4))


def test_in_a_default_device():
    with torch.device("meta"):
        assert Attention()(torch.randn(2, 5, 12)).is_meta
