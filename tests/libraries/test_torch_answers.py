"""Answers that real PyTorch gives, checked without it."""

import numpy as np
import pytest

from tensor_explorer.libraries import torch
from tensor_explorer.libraries.limits import NotSimulated
from tests.fidelity.torch_answers import SAMPLE, differences, replay

VIDEOS = (10, 3600, 3, 1080, 1920)


def evaluate(source):
    torch.modes.reset()
    names = {"x": torch.arange(6.0).reshape(2, 3), "np": np, "F": torch.nn.functional}
    return eval(source, {"torch": torch, **names})


def test_the_recorded_chains_agree():
    assert replay(SAMPLE.read_text()) == []


@pytest.mark.parametrize(
    "change", [{"values": [1.01]}, {"strides": [2]}, {"shares": []}, {"text": "tensor([1.0])"}]
)
def test_the_comparison_notices_a_difference(change):
    answer = {"dtype": "torch.float32", "values": [1.0], "strides": [1], "shares": ["x"]}
    answer["text"] = "tensor([1.])"
    assert differences(answer, answer | change) == list(change)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("x.shape[1:] + (1,)", "torch.Size([3, 1])"),
        ("type(x)", "<class 'torch.Tensor'>"),
        ("x[0].max(0)", "torch.return_types.max(\nvalues=tensor(2.),\nindices=tensor(2))"),
        ("torch.ones(2, requires_grad=True)", "tensor([1., 1.], requires_grad=True)"),
        ("x.to('meta').long()", "tensor(..., device='meta', size=(2, 3), dtype=torch.int64)"),
        ("np.float64(2) * x[0]", "tensor([0., 2., 4.])"),
        ("x[np.array([1, 0]), np.int64(2)]", "tensor([5., 2.])"),
        ("torch.device('cuda:0')", "device(type='cuda', index=0)"),
    ],
)
def test_printing(source, text):
    assert repr(evaluate(source)) == text


@pytest.mark.parametrize(
    ("source", "near"),
    [
        ("x.cumsum_", "cumsum"),
        ("torch.nn.LPPool2d", "MaxPool2d"),
        ("torch.svd", "indexing, reshaping"),
        ("torch.add(x, x, out=x[0])", "shape"),
        ("torch.from_numpy(np.ones(2, np.uint16))", "float32"),
        ("x[:, 1:].copy_(x[:, :-1])", "clone"),
        ("x.view(6).unfold(0, 3, 1).add_(1)", "clone"),
    ],
)
def test_what_is_not_simulated_names_what_is_near(source, near):
    with pytest.raises(NotSimulated, match=near):
        evaluate(source)


@pytest.mark.parametrize(
    ("source", "near"), [("torch.view", "x.view"), ("x.astype", "x.to"), ("x.reshpae", "reshape")]
)
def test_a_name_that_pytorch_lacks_too_is_an_attribute_error(source, near):
    with pytest.raises(AttributeError, match=near):
        evaluate(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x.transpose(1, 0, 2)", "permute reorders them all"),
        ("x.add(2, x, alpha=3)", "add takes one factor"),
        ("x.sub(x, x)", r"In sub\(\), the factor must be a number"),
        ("x.addcmul(2, x)", "addcmul takes three tensors"),
        ("x.addmm(2, x)", "mat1 must be a tensor"),
    ],
)
def test_a_call_of_the_wrong_form_says_what_to_give(source, message):
    with pytest.raises(TypeError, match=message):
        evaluate(source)


def test_an_inference_tensor_takes_no_new_shape_outside_inference_mode():
    with torch.inference_mode():
        x = torch.ones(4)
    assert x.resize_(4) is x
    with pytest.raises(RuntimeError, match="inference_mode"):
        x.resize_(2, 2)


def test_a_meta_tensor_of_any_size_knows_a_view_from_a_copy():
    videos = torch.empty(VIDEOS, device="meta")
    last = videos.permute(0, 1, 3, 4, 2)
    assert videos.nbytes == 895_795_200_000
    assert last.view(36_000, -1, 3).stride() == (6_220_800, 1, 2_073_600)
    assert last.reshape(-1, 3).stride() == (3, 1)
    with pytest.raises(RuntimeError, match="No view"):
        last.view(-1, 3)


def test_an_expanded_view_of_any_size_holds_one_value_and_prints_its_ends():
    flat = torch.tensor(7).expand(VIDEOS).view(-1)
    assert (flat.shape, flat.stride()) == ((223_948_800_000,), (0,))
    assert flat.untyped_storage().nbytes() == 8
    assert repr(flat) == "tensor([7, 7, 7,  ..., 7, 7, 7])"


def test_numpy_shares_memory_in_both_directions():
    array = np.arange(6, dtype=np.int64)
    tensor = torch.from_numpy(array[2:])
    tensor[0] = -1
    tensor.numpy()[1] = -2
    assert array.tolist() == [0, 1, -1, -2, 4, 5]
    assert (tensor.storage_offset(), tensor[1:].storage_offset()) == (0, 1)


def test_a_seed_repeats_random_values():
    draws = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        draws.append(torch.rand(3).tolist() + torch.randn(3).tolist())
    assert draws[0] == draws[1] != draws[2]
