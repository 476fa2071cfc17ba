"""Where the simulation cannot know PyTorch's answer, it declines at the line that would show it.

The answers that it does know are in tests/fidelity/torch_modules.txt.
"""

import pytest

from tests.fidelity.engines import explain

START = """
import copy, json, numbers, pickle, warnings
from torch import nn, optim
loss = (torch.randn(6000, 6000) * 2).sum()
w = torch.tensor([[1.0, 2], [3, 5]], requires_grad=True)
"""


def printed(source, engine=lambda function, source: function(source)):
    answer = engine(explain, START + source)
    assert "error" not in answer, answer["error"]
    return answer["stdout"].strip()


@pytest.mark.parametrize(
    ("harmless", "observation"),
    [
        ("y = F.layer_norm(w, (2,)); w.data = w.data * 2", "y.sum().backward()"),
        ("y = F.layer_norm(w, (2,)); w.data.mul_(2)", "y.sum().backward()"),
        ("y = F.glu(w); w.detach().numpy()[0] = 9", "y.sum().backward()"),
        ("h = (w * 300).half(); y = h.atan2(h)", "y.sum().backward()"),
        ("h = (w * 300).half()", "h.addmm(h, h, alpha=0.01)"),
        ("y = w.exp(); y.data = y.data * 2", "y.sum().backward()"),
        ("y = w * w; w.data = w.data.double()", "y.sum().backward()"),
        ("y = w + 1; w.data = torch.ones(3)", "y.sum().backward()"),
        ("x = w * 1e20", "F.layer_norm(x, (2,))"),
        ("x = w[None] * 1e20", "F.scaled_dot_product_attention(x, x, x)"),
        ("x = torch.full((300,), 1.01).bfloat16()", "x.prod()"),
        ("x = torch.ones(1000).bfloat16()", "x.histc(1)"),
        ("y = nn.LayerNorm(2).bfloat16()(torch.ones(999, 2).bfloat16())", "y.sum().backward()"),
        ("(g,) = torch.autograd.grad(w.sum(), w); g.view(-1)", "g.stride()"),
        ("w.register_hook(lambda g: print(g.is_contiguous()))", "w.sum().backward()"),
        ("s = F.mse_loss(w, w).untyped_storage(); s.data_ptr()", "s.nbytes()"),
        ("y = torch.deg2rad(w[:1, :1])", "y.stride()"),
        ("n = loss.item()", "json.dumps({'loss': n})"),
        ("n = loss.item()", "pickle.dumps(n)"),
        ("n = loss.long().item()", "n & 1"),
        ("b = loss > 0", "b.item() is True"),
        ("warnings.simplefilter('error')", "F.mse_loss(w, w[0])"),
        ("y = w * 2", "with warnings.catch_warnings(record=True): y.grad"),
        ("y = w.cuda()", "y + w"),
        ("y = w.cuda()", "w.to('cuda:1')"),
        ("state = optim.SGD([w]).state_dict()", "optim.Adam([w]).load_state_dict(state)"),
        ("o = optim.SGD([w], torch.tensor(1.0))", "optim.lr_scheduler.StepLR(o, 1)"),
    ],
)
def test_only_the_observation_is_declined(harmless, observation):
    error = explain(f"{START}{harmless}\n{observation}")["error"]
    assert error["type"] == "NotSimulated"
    assert error["line"] > START.count("\n") + 1 or "hook" in harmless


def test_a_number_that_is_not_held_has_its_type(engine):
    source = """
x, n = loss.item(), loss.long().item()
for each in (x, n, n + 1, n / 2, 2.0 * n, -n, round(x), round(x, 2), n * n, copy.deepcopy(x)):
    print(int(isinstance(each, float)), int(isinstance(each, numbers.Integral)), end=" ")
print(type(x) is float, type(n).__name__, torch.is_tensor(x), f"{x:.2f}")
"""
    expected = "1 0 0 1 0 1 1 0 1 0 0 1 0 1 1 0 0 1 1 0 True int False <not held>"
    assert printed(source, engine) == expected


def test_ignoring_warnings_declines_nothing(engine):
    source = "with warnings.catch_warnings(action='ignore'): print(w.sum().item())"
    assert printed(source, engine) == "11.0"


def test_a_tensor_on_the_gpu_is_a_copy_that_says_where_it_is():
    source = """
x = torch.ones(2)
y = x.cuda()
y += 1
print(x, y, y * torch.tensor(2), y.cpu(), y.cuda() is y, y.is_cuda, y.type(), sep="\\n")
print(torch.arange(2, device=y.device)[[1]], x.type_as(y).device, y.new_zeros(1).device)
with torch.device("cuda"):
    print(torch.eye(2).device, x.clone().device)
"""
    assert printed(source).splitlines() == [
        "tensor([1., 1.])",
        "tensor([2., 2.], device='cuda:0')",
        "tensor([4., 4.], device='cuda:0')",
        "tensor([2., 2.])",
        *("True", "True", "torch.cuda.FloatTensor"),
        "tensor([1], device='cuda:0') cuda:0 cuda:0",
        "cuda:0 cpu",
    ]
    saving = "torch.save({'w': w.cuda()}, 'a.pt')\n"
    loading = "print(*(torch.load('a.pt', place)['w'].device for place in (None, 'cpu')))"
    assert printed(saving + loading) == "cuda:0 cpu"
    assert explain("torch.ones(1).cuda().numpy()")["error"]["type"] == "TypeError"


def test_a_model_trains_on_the_gpu():
    source = """
model = nn.Sequential(
    nn.Embedding(5, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.BatchNorm1d(3), nn.Dropout(),
    nn.Conv1d(3, 3, 1, padding_mode="reflect"), nn.LazyLinear(2), nn.LSTM(2, 2),
).cuda()
ids, optimizer = torch.zeros(2, 3, dtype=torch.long).to("cuda"), optim.Adam(model.parameters())
for _ in range(2):
    output, _ = model(ids)
    F.cross_entropy(output, ids[:, :2]).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
tensors = [output, *model.state_dict().values(), *(p.grad for p in model.parameters())]
print({str(each.device) for each in tensors}, model.cpu()[0].weight.grad.device)
"""
    assert printed(source) == "{'cuda:0'} cpu"
