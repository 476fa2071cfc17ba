"""What the lessons state. The tests run it in the simulation, and `make fidelity` in PyTorch."""

# ruff: noqa: E501
import re
from functools import cache
from html import unescape
from itertools import chain

from tensor_explorer.course.model import Code, Prose
from tensor_explorer.course.questions import make_question
from tensor_explorer.course.reading.reader import read_course
from tensor_explorer.locations import LESSONS

SETUP = """
X = torch.arange(36).reshape(2, 2, 3, 3)
Y = X.permute(0, 3, 1, 2)
M = torch.arange(6).reshape(2, 3)
T = torch.arange(24).reshape(2, 3, 4)
t = torch.tensor([[1, 2], [3, 4]])
row = torch.tensor([10, 20, 30])
nn = torch.nn
x = torch.tensor([1.0, 2, 3], requires_grad=True)
G, H, K = M.float(), torch.arange(8.0).view(2, 4), torch.arange(12.0).view(3, 4)
P = torch.arange(16.0).view(1, 4, 4)

def grad(function, given, *shape):
    leaf = torch.zeros(shape or given.shape, requires_grad=True)
    function(leaf).backward(given)
    return leaf.grad

def sees(model, axis, *shape):
    x, columns = torch.randn(shape), []
    for position in range(shape[axis]):
        other = x.clone()
        other.select(axis, position).copy_(torch.randn(shape).select(axis, 0))
        columns.append(((model(other) - model(x)).abs() > 1e-6).movedim(axis, 0).flatten(1).any(1))
    return torch.stack(columns, 1).long()

def pattern(model, axis, *shape):
    grid, full = sees(model, axis, *shape), torch.ones(shape[axis], shape[axis]).long()
    named = {"independent": full.tril().triu(), "causal": full.tril(), "mixed": full}
    return next((name for name, cells in named.items() if torch.equal(grid, cells)), None)

def patterns(model, *shape):
    return " ".join(str(pattern(model, axis, *shape)) for axis in range(len(shape)))

def fails(function):
    try:
        function()
    except (RuntimeError, ValueError):
        return True
    return False
"""


@cache
def course():
    return {lesson.slug: lesson for lesson in read_course(LESSONS)}


def text_of(slug):
    """All that a learner can read in a lesson, with the commas of thousands left out."""
    pieces = []
    for part in (part for step in course()[slug].steps for part in step.parts):
        if isinstance(part, Code):
            pieces.append(part.output or "")
        else:
            asked = None if isinstance(part, Prose) else make_question(part, 0)
            advised = [*asked.mistakes, *asked.options] if asked else []
            pieces += [asked.ask, asked.why, *chain(*advised)] if asked else [part.html]
    text = " ".join(unescape(re.sub("<[^>]*>", "", " ".join(pieces))).split())
    return re.sub(r"(?<=\d),(?=\d{3})", "", text)


FIGURES = [
    ("image-batch", "X.shape", (2, 2, 3, 3)),
    ("image-batch", "X.numel()", 36),
    ("image-batch", "X[0, 1, 2, 1]", 16),
    ("image-batch", "X[0, :, :, 1]", [[1, 4, 7], [10, 13, 16]]),
    ("image-batch", "Y.shape", (2, 3, 2, 3)),
    ("image-batch", "X.stride()", (18, 9, 3, 1)),
    ("image-batch", "Y.stride()", (18, 1, 9, 3)),
    ("image-batch", "X[0].shape", (2, 3, 3)),
    ("image-batch", "X[0, :, :, 1].shape", (2, 3)),
    ("image-batch", "X[0, 1, 2, :]", [15, 16, 17]),
    ("image-batch", "M.reshape(3, 2)", [[0, 1], [2, 3], [4, 5]]),
    ("image-batch", "M.t()", [[0, 3], [1, 4], [2, 5]]),
    ("image-batch", "X[1, 0, 2, 2]", 26),
    ("image-batch", "np.zeros((5, 8, 10, 3))[2].size", 240),
    ("image-batch", "np.zeros((5, 8, 10, 3))[2:3].size", 240),
    ("shapes", "np.empty((32, 224, 224, 3), 'uint8').size", 4_816_896),
    ("shapes", "np.empty((32, 224, 224, 3), 'float32').nbytes", 19_267_584),
    (
        "shapes",
        "R = np.array([[1, 1], [-1, 1]]); R @ np.diag([5, 1]) @ R.T // 2",
        [[3, -2], [-2, 3]],
    ),
    ("strides", "T.stride()", (12, 4, 1)),
    ("strides", "np.zeros((2, 3, 4), 'int64').strides", (96, 32, 8)),
    ("strides", "T.permute(2, 0, 1).shape", (4, 2, 3)),
    ("strides", "T.permute(2, 0, 1)[3, 1, 2]", 23),
    ("strides", "Y.contiguous().to(memory_format=torch.channels_last).stride()", (18, 1, 9, 3)),
    ("views", "t.t().reshape(4, 1)", [[1], [3], [2], [4]]),
    ("views", "t.t().contiguous().view(4, 1)", [[1], [3], [2], [4]]),
    ("views", "torch.zeros(299, 299, 3).permute(2, 0, 1).shape", (3, 299, 299)),
    ("views", "torch.zeros(299, 299, 3).numel()", 268_203),
    ("views", "torch.arange(8).reshape(2, 4).t().view(2, 2, 2).stride()", (2, 1, 4)),
    (
        "broadcasting",
        "torch.tensor([[1], [2], [3]]) + row",
        [[11, 21, 31], [12, 22, 32], [13, 23, 33]],
    ),
    (
        "broadcasting",
        "torch.tensor(2.).expand(10, 3600, 3, 1080, 1920).numel()",
        223_948_800_000,
    ),
]
"""A lesson, code, and the value of that code, which the lesson gives."""

CLAIMS = {
    "gradients": {
        "[2, 4, 6]": "(x * x).sum().backward(); x.grad.tolist() == [2, 4, 6]",
        "rises by about 0.06": "round(float(torch.tensor([1, 2, 3.01]).square().sum()) - 14, 2) == 0.06",
        "Only a tensor with one element can start": "(x * x)[:1].backward(); fails((x * x).backward)",
        "G[3], which is 40": "grad(lambda x: x.flip(0), torch.tensor([10.0, 20, 30, 40]))[0] == 40",
        "x.grad is G.t()": "torch.equal(grad(lambda x: x.t(), G, 3, 2), G.t())",
        "a reshape as the opposite reshape": "torch.equal(grad(lambda x: x.view(2, 3), G, 6), G.view(6))",
        "It is G.sum(0)": "grad(lambda b: torch.ones(2, 3) + b, G, 3).tolist() == [3, 5, 7]",
        "X.T @ G": "torch.equal(grad(lambda W: G @ W, H, 3, 4), G.T @ H)",
        "X.grad is G @ W.T": "torch.equal(grad(lambda X: X @ K, H, 2, 3), H @ K.T)",
        "That fails: 3 meets 2": "fails(lambda: G @ H)",
        "That has shape (4, 3)": "(H.T @ G).shape == (4, 3)",
        "computes x @ weight.T": "f = nn.Linear(3, 2); torch.allclose(f(G), G @ f.weight.T + f.bias)",
        "It is None": "W = x.view(3, 1); (W * W).sum().backward(); W.grad is None and x.grad is not None",
        "PyTorch counts the writes": "y = x + 1; z = y * y; y += 10; fails(z.sum().backward)",
        "Write y = y + 10 instead": "y = x + 1; z = y * y; y = y + 10; not fails(z.sum().backward)",
        "shares the storage of x": "x.detach()[0] = 9; x[0] == 9",
        "adds up at repeated indices": "a = np.zeros(4); np.add.at(a, [0, 0, 2], 1); a[0] == 2",
    },
    "broadcasting": {
        "tensor([2., 2., 2.])": "(torch.ones(2, 3) + x).sum().backward(); x.grad.tolist() == [2] * 3",
    },
    "convolution": {
        "[[10, 14, 18], [26, 30, 34], [42, 46, 50]]": (
            "F.conv2d(P, torch.ones(1, 1, 2, 2))[0].tolist() == [[10, 14, 18], [26, 30, 34], [42, 46, 50]]"
        ),
        "These add up to 0": "F.conv2d(P * 0 + 196, torch.tensor([-1.0, 0, 1]).expand(1, 1, 3, 3)).max() == 0",
        'also calls padding="same"': (
            "w = torch.ones(1, 1, 5, 5); torch.equal(F.conv2d(P, w, padding='same'), F.conv2d(P, w, padding=2))"
        ),
        "The weight is (out, in, kH, kW)": "nn.Conv2d(3, 8, (5, 7)).weight.shape == (8, 3, 5, 7)",
        "since it sees 96 channels": "fails(lambda: nn.Conv2d(3, 8, 3)(torch.tensor(frames) / 255))",
        "if you reshape x to (4, 3, 96, 128)": (
            "not fails(lambda: nn.Conv2d(3, 8, 3)(torch.tensor(frames).reshape(4, 3, 96, 128) / 255))"
        ),
        "its stride is its size": "F.max_pool2d(P, 2).tolist() == [[[5, 7], [13, 15]]]",
        "The 5 shows up four times": "(P[0].unfold(0, 2, 1).unfold(1, 2, 1) == 5).sum() == 4",
        "The table holds 36 numbers": "P[0].unfold(0, 2, 1).unfold(1, 2, 1).reshape(9, 4).numel() == 36",
        "view would raise one": "fails(lambda: P[0].unfold(0, 2, 1).unfold(1, 2, 1).view(9, 4))",
        "Pooling follows the same rule": "F.max_pool2d(torch.ones(1, 7, 7), 3, 2, 1).shape[1] == 4",
    },
    "attention": {
        "So this is the matrix product": "torch.equal(torch.einsum('ij,jk->ik', G, K), G @ K)",
        'In einsum it is "qh,kh->qk"': "torch.equal(torch.einsum('qh,kh->qk', K, K + 1), K @ (K + 1).T)",
        "it grows like √hs": "7.5 < (torch.randn(9999, 64) * torch.randn(9999, 64)).sum(1).std() < 8.5",
        "every row adds up to 1": "torch.allclose(G.softmax(-1).sum(1), torch.ones(2))",
        "each column add up to 1": "torch.allclose(G.softmax(0).sum(0), torch.ones(3))",
        "the third ⅓ to each of three": (
            "shares = torch.ones(3, 3).tril().log().softmax(-1); "
            "torch.allclose(shares, torch.tensor([[6, 0, 0], [3, 3, 0], [2, 2, 2]]) / 6)"
        ),
        "That is an error, unless B happens to be T or 1": (
            "[fails(lambda b=b: torch.ones(b, 2, 3, 3) + torch.ones(b, 3)) for b in (1, 2, 3)] == [0, 1, 0]"
        ),
        "that is wrong in silence": (
            "s = torch.zeros(2, 2, 3, 3); not torch.equal(s + G[:, None, :], s + G[:, None, None, :])"
        ),
        "A row of −∞ turns into NaN": "torch.full((3,), -torch.inf).softmax(0).isnan().all()",
        "it scrambles the tokens": "not torch.equal(T.view(3, 8), T.transpose(0, 1).reshape(3, 8))",
        "is_causal=True) computes": (
            "q = T / 9; s = q @ q.mT / 2 + torch.ones(3, 3).tril().log(); "
            "torch.allclose(s.softmax(-1) @ q, F.scaled_dot_product_attention(q, q, q, is_causal=True))"
        ),
    },
    "dependence": {
        "For a linear layer, the grid of B is a diagonal": "patterns(nn.Linear(3, 3), 4, 3) == 'independent mixed'",
        "The diagonal moves from T to B": (
            "a, b = (nn.MultiheadAttention(4, 1, batch_first=first) for first in (False, True)); "
            "[patterns(lambda x, f=f: f(x, x, x)[0], 2, 3, 4) for f in (a, b)] "
            "== ['mixed independent mixed', 'independent mixed mixed']"
        ),
        "False is the default": (
            "layers = nn.MultiheadAttention(2, 1), nn.LSTM(2, 2), nn.GRU(2, 2), nn.TransformerEncoderLayer(2, 1, 2).self_attn; "
            "not any(each.batch_first for each in layers)"
        ),
        "“sat” sees “The”, “cat” and itself, and nothing later": (
            "sees(lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True), 0, 5, 4)[2].tolist() == [1, 1, 1, 0, 0]"
        ),
        "tril(1) keeps one diagonal more": "torch.ones(3, 3).tril(1).sum(1).tolist() == [2, 3, 3]",
        "Each <pad> still sees the words, and itself": (
            "sees(lambda x: (x @ x.T / 4).masked_fill(torch.arange(5) > 2, -torch.inf).softmax(-1) @ x, 0, 5, 4)[3].tolist() == [1, 1, 1, 1, 0]"
        ),
        "BatchNorm works along B": "patterns(nn.BatchNorm1d(3), 4, 3) == 'mixed independent'",
        "the samples come apart": "pattern(nn.BatchNorm1d(3).eval(), 0, 4, 3) == 'independent'",
        "in (B, T, C) it keeps the words apart too": "patterns(nn.LayerNorm(4), 2, 3, 4) == 'independent independent mixed'",
        "BatchNorm works along every axis but the channels": "patterns(nn.BatchNorm1d(3), 2, 3, 4) == 'mixed independent mixed'",
        "it mixes the axis that you give it, and no other": "patterns(lambda x: x.softmax(1), 2, 3, 4) == 'independent mixed independent'",
        "the field widens from 3 to 5 to 7": (
            "[int(sees(nn.Sequential(*[nn.Conv1d(2, 2, 3, padding=1)] * n), 1, 2, 9)[4].sum()) for n in (1, 2, 3)] == [3, 5, 7]"
        ),
        "an inner cell sees 7 rows": (
            "sees(nn.Sequential(nn.Conv2d(1, 1, 3, 2, 1), nn.Conv2d(1, 1, 3, 1, 1)), 1, 1, 8, 8)[2].sum() == 7"
        ),
        "no later word gets any weight. Yet the grid of T is full": (
            "pattern(lambda x: ((x @ x.T / 6).softmax(-1) * torch.ones(4, 4).tril()) @ x, 0, 4, 6) == 'mixed'"
        ),
        "A zero gets a share of the softmax too": (
            "f = nn.MultiheadAttention(4, 1); z = F.pad(K / 9, (0, 0, 0, 2)); "
            "not torch.allclose(f(z, z, z)[0][:3], f(z[:3], z[:3], z[:3])[0], atol=1e-3)"
        ),
    },
    "puzzles": {
        "PyTorch has no negative strides": "fails(lambda: G[:, ::-1])",
        "x[rows[:, None] // 2, columns // 2] does it too": (
            "big = G[torch.arange(4)[:, None] // 2, torch.arange(6) // 2]; "
            "torch.equal(big, G.repeat_interleave(2, 0).repeat_interleave(2, 1))"
        ),
    },
}
"""For each lesson, words that it says, and code that ends in True if they are right."""
