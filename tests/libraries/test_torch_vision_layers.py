"""Linear, convolution, pooling and norm layers: values worked out by hand, sizes and failures."""

import pytest

from tensor_explorer.running.runner import run
from tests.fidelity.engines import explain

IMPORTS = (
    "import numpy as np\nimport torch\nfrom torch import nn\nimport torch.nn.functional as F\n"
)
GRID = "x = torch.arange(9.0).view(1, 1, 3, 3)\n"


def ran(source):
    trace = run(IMPORTS + source)
    assert trace.error is None
    return trace


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("F.conv2d(x, torch.ones(1, 1, 2, 2))", [8, 12, 20, 24]),
        ("F.conv_transpose1d(x[0, 0, 1:2], torch.ones(1, 1, 3), stride=2)", [3, 3, 7, 4, 9, 5, 5]),
        ("F.max_pool2d(-x, 2, ceil_mode=True, return_indices=True)[1]", [0, 2, 6, 8]),
        ("F.avg_pool2d(x, 2, padding=1, count_include_pad=False)", [0, 1.5, 4.5, 6]),
        ("F.adaptive_avg_pool2d(x, (None, 2))", [0.5, 1.5, 3.5, 4.5, 6.5, 7.5]),
        ("F.interpolate(x[0, :, :1, :2], 4, mode='linear')", [0, 0.25, 0.75, 1]),
        ("F.fold(F.unfold(x, 2), 3, 2)", [0, 2, 2, 6, 16, 10, 6, 14, 8]),
        ("F.layer_norm(x[0, 0, 0, :2], (2,), eps=0)", [-1, 1]),
    ],
)
def test_values(engine, call, expected):
    report = engine(explain, f"{IMPORTS}{GRID}print({call}.double().flatten().tolist())")
    assert report["stdout"] == f"{list(map(float, expected))}\n"


def test_the_first_of_equal_values_gets_a_poolings_gradient():
    source = "x = torch.ones(1, 2, 2, requires_grad=True)\nF.max_pool2d(x, 2).sum().backward()\n"
    assert ran(source + "x.grad.tolist()").last_value == [[[1, 0], [0, 0]]]


def test_batch_norm_keeps_running_statistics_and_uses_them_in_eval():
    trace = ran(
        "norm = nn.BatchNorm1d(1, momentum=None)\n"
        "loss = norm(torch.tensor([[0.0], [2]])) + norm(torch.tensor([[4.0], [10]]))\n"
        "loss.sum().backward()\n"
        "kept = [each.item() for each in norm.buffers()]\n"
        "norm.eval()(torch.tensor([[14.0]])).item()"
    )
    assert trace.namespace["kept"] == [4, 10, 2]
    assert trace.last_value == pytest.approx(10**0.5)


def test_dropout_scales_what_it_keeps_and_only_in_training():
    trace = ran(
        "x, drop = torch.ones(1, 50, 2, 2), nn.Dropout2d(0.75)\n"
        "sums = set(drop(x).sum((2, 3))[0].tolist())\n"
        "drop.eval()(x) is x"
    )
    assert (trace.namespace["sums"], trace.last_value) == ({0, 16}, True)


@pytest.mark.parametrize(
    ("layer", "operation", "printed"),
    [
        ("LazyLinear(2)", "linear", "Linear(in_features=5, out_features=2, bias=True)"),
        (
            "LazyConv2d(2, 3, padding=1, bias=False, padding_mode='reflect')",
            "conv2d",
            "Conv2d(3, 2, kernel_size=(3, 3), stride=(1, 1), padding=(1, 1), bias=False, "
            "padding_mode=reflect)",
        ),
        (
            "LazyBatchNorm2d()",
            "batch_norm",
            "BatchNorm2d(3, eps=1e-05, momentum=0.1, affine=True, bias=True, "
            "track_running_stats=True)",
        ),
        ("Upsample(scale_factor=2)", "interpolate", "Upsample(scale_factor=2.0, mode='nearest')"),
        ("ZeroPad2d(1)", "pad", "ZeroPad2d((1, 1, 1, 1))"),
    ],
)
def test_a_layer_is_one_step_and_prints_its_sizes(layer, operation, printed):
    trace = ran(f"layer = nn.{layer}\nlayer(torch.ones(2, 3, 4, 5))\nprint(layer)")
    assert [step.operation for step in trace.steps] == ["ones", operation]
    assert trace.stdout == printed + "\n"


def test_channels_stay_last():
    layers = "nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.Upsample(3)"
    source = f"nn.Sequential({layers})(torch.ones(2, 4, 4, 3).permute(0, 3, 1, 2)).stride()"
    assert ran(source).last_value == (36, 1, 12, 4)


def test_a_convolution_that_is_too_much_work_draws_nothing():
    trace = ran(
        "layer, x = nn.Conv2d(512, 512, 5), torch.randn(16, 512, 32, 32)\n"
        "y = nn.BatchNorm2d(512)(layer(x))\ny.sum().backward()\nprint(layer.weight.grad.shape)"
    )
    assert trace.stdout == "torch.Size([512, 512, 5, 5])\n"
    known = trace.namespace
    assert not known["y"]._has_values
    assert [each._core.storage.held for each in (known["x"], known["layer"].weight)] == [None] * 2


POOLED = "F.max_pool2d(nn.Conv2d(1, 8, 3)(torch.ones(2, 1, 8, 8)), 2)"


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        (f"nn.Linear(99, 5)(F.relu({POOLED}.flatten(1)))", "Runtime", "72 = 8 channels × 3 × 3"),
        (f"nn.Linear(144, 5)({POOLED}.view(2, -1))", "Runtime", "nn.Linear(72, 5)"),
        (f"nn.Linear(72, 5)({POOLED})", "Runtime", "x.flatten(1), of shape (2, 72)"),
        (f"nn.Linear(99, 5)({POOLED})", "Runtime", "in_features should be 72"),
        (f"nn.Linear(72, 5)({POOLED}.flatten())", "Runtime", "Keep the batch axis out"),
        ("nn.Linear(8, 1)(nn.Linear(3, 4)(torch.ones(2, 3)))", "Runtime", "out_features of"),
        ("nn.Linear(1, 1)(torch.ones(9))", "Runtime", ").unsqueeze(1)"),
        ("nn.Linear(3, 1)(torch.ones(3, 9))", "Runtime", ").T"),
        ("nn.Linear(3, 1)(torch.from_numpy(np.ones(3)))", "Runtime", "NumPy makes float64"),
        ("nn.Conv1d(1, 1, 1)(torch.arange(3)[None])", "Runtime", "[None].float()"),
        ("nn.Conv2d(3, 8, 3)(torch.ones(1, 9, 9, 3))", "Runtime", ").permute(0, 3, 1, 2)"),
        ("nn.Conv2d(3, 8, 3)(torch.ones(9, 9, 3))", "Runtime", ").permute(2, 0, 1)"),
        ("nn.Conv1d(4, 8, 3)(torch.ones(2, 9, 4))", "Runtime", ").permute(0, 2, 1)"),
        (f"nn.Conv2d(3, 8, 1)({POOLED})", "Runtime", "from conv2d on line 5, so in_channels"),
        ("nn.Conv2d(1, 8, 3)(torch.ones(5, 9, 9))", "Runtime", ").unsqueeze(1)"),
        ("nn.Conv2d(1, 8, 3)(torch.ones(9, 9))", "Runtime", ")[None, None]"),
        (f"nn.Conv2d(8, 8, 5)({POOLED})", "Runtime", "spans 5 × 5"),
        ("nn.Embedding(4, 2)(torch.ones(3))", "Runtime", ").long()"),
        ("nn.Embedding(50_257, 768)(torch.tensor([60_000]))", "Index", "at least 60001"),
        ("nn.BatchNorm1d(3)(torch.ones(1, 3))", "Value", "model.eval()"),
        ("nn.BatchNorm2d(3)(torch.ones(3, 4, 4))", "Value", ").unsqueeze(0)"),
        ("nn.BatchNorm2d(3)(torch.ones(5, 3))", "Value", "ending in 1d"),
        (f"nn.BatchNorm2d(4)({POOLED})", "Runtime", "num_features should be 8"),
        ("nn.LayerNorm(4)(torch.ones(2, 4, 6))", "Runtime", "normalized_shape should be 6"),
    ],
)
def test_a_failure_is_explained(source, error, words):
    failure = run(IMPORTS + source).error
    assert failure.type == f"{error}Error"
    (note,) = failure.notes
    assert words in note.text


def test_a_wrong_size_is_shown_with_the_shapes_that_led_to_it():
    (note,) = run(f"{IMPORTS}nn.Linear(99, 5)({POOLED}.relu().flatten(1))").error.notes
    assert [row.split()[0] for row in note.figure] == ["ones", "conv2d", "max_pool2d", "flatten"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "nn.ConvTranspose1d(2, 4, 3, 2, 0, 1, 2, False)",
            "ConvTranspose1d(2, 4, kernel_size=(3,), stride=(2,), output_padding=(1,), groups=2, "
            "bias=False)",
        ),
        (
            "inspect.signature(nn.LazyLinear).parameters.keys() == "
            "{'out_features', 'bias', 'device', 'dtype'}",
            "True",
        ),
        ("list(inspect.signature(nn.GroupNorm).parameters)[-3:]", "['device', 'dtype', 'bias']"),
        ("hasattr(nn.MultiheadAttention(4, 2), 'bias')", "False"),
        ("isinstance(nn.ZeroPad2d(1), nn.ConstantPad2d), nn.ZeroPad2d(1).value", "True 0.0"),
        ("isinstance(nn.ZeroPad2d(1), nn.ConstantPad1d)", "False"),
        ("nn.LazyInstanceNorm1d().affine, nn.InstanceNorm1d(2).affine", "True False"),
        ("nn.ReLU6(), nn.ReLU6().max_val", "ReLU6() 6.0"),
    ],
)
def test_a_declaration_gives_pytorchs_interface(source, expected):
    assert ran(f"import inspect\nprint({source})").stdout == expected + "\n"


def test_a_subclass_has_its_own_constructor_and_its_annotations_are_not_settings():
    source = """
import copy
class Halving(nn.MaxPool1d):
    note: str = "kept"
    def __init__(self, ceil):
        super().__init__(2, ceil_mode=ceil)
pool = copy.deepcopy(Halving(True))
pool.stride = 1
print(pool, Halving.note, pool(torch.arange(3.0)[None]).tolist())
"""
    assert ran(source).stdout == (
        "Halving(kernel_size=2, stride=1, padding=0, dilation=1, ceil_mode=True) kept "
        "[[1.0, 2.0]]\n"
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nn.Linear(3)", "Linear(in_features, out_features, bias, device, dtype): missing"),
        ("nn.Tanh(torch.ones(1))", "First make the layer, and then call it on tensors."),
    ],
)
def test_a_wrong_call_of_a_constructor_says_how_to_call_it(source, message):
    assert message in run(IMPORTS + source).error.message
