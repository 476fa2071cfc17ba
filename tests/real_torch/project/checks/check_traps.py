"""Tests that pass by themselves. The name of each says what --tensor-traps makes of it."""

import unittest

import pytest
import torch
from net.model import Attention

import tensor_explorer


def run(bug):
    return Attention(bug).eval()(torch.randn(2, 5, 12))


@pytest.mark.parametrize("bug", ["scramble", "leak", "unused"])
def test_failed(bug):
    assert run(bug).shape == (2, 5, 12)


@pytest.mark.parametrize("bug", ["", "ignored"])
def test_passed(bug):
    assert run(bug).shape == (2, 5, 12)


@pytest.fixture
def scrambled():
    return run("scramble")


def test_failed_in_a_fixture(scrambled):
    assert scrambled.ndim == 3


def test_failed_within_an_assert():
    B, T = 2, 5
    assert torch.randn(B, T, 12).view(B, 3, T, 4).sum() != 0


class TestOldStyle(unittest.TestCase):
    def setUp(self):
        self.x = torch.randn(2, 5, 12)

    def test_failed(self):
        self.assertEqual(Attention("scramble")(self.x).ndim, 3)

    def test_passed(self):
        self.assertEqual(Attention()(self.x).ndim, 3)


@pytest.mark.xfail(reason="A known trap")
def test_xfailed():
    run("scramble")


def test_skipped():
    run("scramble")
    pytest.skip("Late")


@pytest.mark.ignore_tensor_traps("reshape-scramble")
def test_passed_by_a_marker():
    run("scramble")


@pytest.mark.ignore_tensor_traps("every-pair")
def test_failed_despite_a_marker():
    run("scramble")


def test_passed_with_its_own_trace():
    with tensor_explorer.trace() as traced:
        run("scramble")
    assert "reshape-scramble" in [trap.kind for trap in traced.traps]


def test_failed_after_its_own_trace():
    with tensor_explorer.trace():
        run("")
    run("scramble")


def test_passed_with_its_own_dependence():
    found = tensor_explorer.dependence(Attention("leak"), torch.randn(2, 5, 12))
    found.assert_independent(0)
    with pytest.raises(AssertionError, match=r"model\.py"):
        found.assert_causal(1)
