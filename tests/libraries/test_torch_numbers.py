"""Element-wise functions, types, random numbers, printing and storages, as a snippet meets them."""

import math

import numpy as np
import pytest

from tensor_explorer.core.codings import BFLOAT16
from tensor_explorer.libraries import torch
from tensor_explorer.libraries.limits import NotSimulated
from tensor_explorer.libraries.torch.machinery import modes
from tensor_explorer.libraries.torch.pointwise import error_function
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.running.runner import run
from tensor_explorer.traces.model import Kind


@pytest.fixture(autouse=True)
def fresh_run():
    modes.reset()
    yield
    modes.reset()


def printed(source):
    trace = run(source)
    assert trace.error is None, trace.error
    return trace.stdout.strip()


def test_erf_is_right_to_the_last_digits():
    points = np.r_[np.linspace(-7, 7, 2001), 1e-300, np.inf]
    expected = [math.erf(each) for each in points]
    np.testing.assert_allclose(error_function.erf(points), expected, rtol=1e-15)
    inner = np.linspace(-2, 2, 41)
    np.testing.assert_allclose(error_function.erfinv(error_function.erf(inner)), inner, rtol=1e-13)


UNARY = """acos asin asinh atan atanh cosh deg2rad erf erfc erfinv exp2 expm1 frac log1p logit
nan_to_num rad2deg sinc sinh tan"""
BINARY = "atan2 copysign float_power fmax fmin hypot ldexp logaddexp logaddexp2 rsub xlogy"
CALLS = dict.fromkeys(UNARY.split(), 1) | dict.fromkeys(BINARY.split(), 2)
CALLS |= {"lerp": 3, "addcmul": 3, "addcdiv": 3}


@pytest.mark.parametrize("name", CALLS)
def test_a_gradient_is_the_slope(name):
    function, step = getattr(torch, name), 1e-6
    points = np.random.default_rng(0).uniform(0.1, 0.9, (CALLS[name], 4))
    inputs = [torch.tensor(row, requires_grad=True) for row in points]
    function(*inputs).sum().backward()
    for each, nudge in zip(inputs, np.eye(len(points))[..., None] * step, strict=True):
        above, below = (function(*torch.tensor(points + sign * nudge)) for sign in (1, -1))
        torch.testing.assert_close(each.grad, (above - below) / (2 * step))


@pytest.mark.parametrize(
    "source",
    [
        "x.erf().log1p()",
        "torch.lerp(x, x, 0.5)",
        "torch.normal(x, 1)",
        "torch.bernoulli(x)",
        "torch.multinomial(x, 2)",
        "x.bfloat16() * 2",
        "torch.view_as_real(torch.polar(x, x).conj() * 1j)",
    ],
)
def test_values_that_are_not_held_stay_so(source):
    assert "<not held>" in printed(f"x = torch.rand(10**5, 10**5)\nprint({source})")


def test_a_generator_repeats_itself_and_leaves_the_default_alone():
    assert torch.manual_seed(3).initial_seed() == torch.initial_seed() == 3
    own = torch.randn(4, generator=torch.Generator().manual_seed(3))
    assert torch.equal(own, torch.randn(4))
    assert not torch.equal(own, torch.randn(4))


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_follows_the_weights(replacement):
    weights = torch.tensor([1.0, 0, 3]).expand(1000, 3)
    first, second = torch.multinomial(weights, 2, replacement).T
    assert (first == 2).float().mean().item() == pytest.approx(0.75, abs=0.05)
    assert not (second == 1).any()
    assert bool((first == second).any()) == replacement


def test_settings_last_for_one_run():
    show = "print(torch.tensor([0.125]), torch.get_default_dtype())"
    change = "torch.set_printoptions(precision=1)\ntorch.set_default_dtype(torch.float64)\n"
    assert printed(change + show) == "tensor([0.1]) torch.float64"
    assert printed(show) == "tensor([0.1250]) torch.float32"


def test_a_storage_is_the_whole_of_what_a_view_looks_at():
    x = torch.arange(4)
    storage = x[2:].storage()
    storage[0] = 7
    assert storage.tolist() == x.tolist() == [7, 1, 2, 3]
    assert (storage.data_ptr(), x[2:].untyped_storage().nbytes()) == (x.data_ptr(), 32)


def test_out_is_one_write_with_the_lineage_of_the_operation():
    trace = run("a = torch.ones(2, 3)\nb = torch.zeros(2)\ntorch.sum(a, 1, out=b)\nprint(b)")
    step = trace.steps[-1]
    assert (len(trace.steps), step.operation, step.kind) == (3, "sum", Kind.WRITE)
    assert list(step.links[1].sources((1,))) == [(1, 0), (1, 1), (1, 2)]
    assert trace.stdout == "tensor([3., 3.])\n"


def test_assert_close_names_the_worst_element():
    source = "from torch.testing import assert_close\nx = torch.zeros(2, 2)\n"
    assert (
        "at index (1, 1)"
        in run(source + "assert_close(x, x + torch.arange(4).view(2, 2))").error.message
    )
    assert run(source + "assert_close(x, x + 1e-6)").error is None


def test_every_bfloat16_survives_being_read_and_written():
    bits = np.arange(2**16, dtype=np.uint16)
    values = BFLOAT16.decode(bits)
    numbers = ~np.isnan(values)
    assert np.array_equal(BFLOAT16.encode(values).view(np.uint16)[numbers], bits[numbers])


def test_bfloat16_has_two_bytes_and_rounds_ties_to_even():
    x = torch.tensor([256.0, 258.0, 1e30], dtype=torch.bfloat16)
    x[:2] += 1
    assert x[:2].tolist() == [256, 260]
    assert (x.nbytes, x.view(torch.int16)[0].item()) == (6, 0x4380)
    assert (x + x.half()).dtype is torch.float32
    with pytest.raises(TypeError, match="float"):
        x.numpy()


def test_explain_gives_bfloat16_its_name_and_values():
    answer = to_json(run("torch.tensor([0.1, 1e6]).bfloat16()"))
    assert (answer["dtype"], answer["values"]) == ("bfloat16", [0.10009765625, 999424])


def test_a_rotary_embedding_turns_pairs_and_turns_their_gradients_back():
    x = torch.randn(3, 4, requires_grad=True)
    turns = torch.polar(torch.ones(3, 2), torch.outer(torch.arange(3.0), torch.tensor([1, 0.1])))
    turned = torch.view_as_real(torch.view_as_complex(x.reshape(3, 2, 2)) * turns).flatten(1)
    torch.testing.assert_close(turned[1, 0], x[1, 0] * math.cos(1) - x[1, 1] * math.sin(1))
    turned.backward(turned.detach())
    torch.testing.assert_close(x.grad, x)


def test_conj_is_a_view():
    z = torch.tensor([1 + 2j, 3j])
    mirrored = z.conj()
    mirrored[0] = 5j
    z[1] = 1j
    assert (z.tolist(), mirrored.imag.tolist()) == ([-5j, 1j], [5, -1])


@pytest.mark.parametrize(
    "source",
    [
        "z.softmax(0)",
        "z @ z",
        "torch.where(z == 0, 1j, 0)",
        "torch.arange(3, dtype=z.dtype)",
        "torch.view_as_real(z.requires_grad_() * 2).mul_(2)",
    ],
)
def test_the_rest_of_complex_numbers_is_declined(source):
    with pytest.raises(NotSimulated):
        eval(source, {"torch": torch, "z": torch.tensor([1j, 2])})
