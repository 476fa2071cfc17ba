"""Models whose maps the tests draw."""

from pathlib import Path

from tensor_explorer.site.rendering.pages import playground_examples

_EXAMPLES = {each["title"]: each["code"] for each in playground_examples()}
SMALL_GPT = _EXAMPLES["A small GPT that sees the future"]
SMALL_RESNET = _EXAMPLES["A small ResNet"]
SMALL_UNET = _EXAMPLES["A small U-Net"]
REAL_SIZE = {
    x.stem: x.read_text() for x in sorted(Path(__file__).parents[1].glob("bench/models/*.py"))
}

FAILING = """\
net = nn.Sequential(
    nn.Conv2d(1, 8, 3),
    nn.Sequential(
        nn.Flatten(),
        nn.Linear(300, 10),
    ),
)
net(torch.randn(4, 1, 8, 8))"""

WITH_NAN = """\
class Unit(nn.Module):
    def forward(self, x):
        return x / x.norm(dim=-1, keepdim=True)
model = nn.Sequential(nn.Linear(4, 3), nn.ReLU(), Unit(), nn.Linear(3, 2))
nn.init.constant_(model[0].bias, -9)
print(model(torch.randn(5, 4)).sum())"""

RECURRENT = """\
class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.out = nn.GRUCell(6, 10), nn.Linear(10, 3)
    def forward(self, x):
        h, ys = torch.zeros(len(x), 10), []
        for t in range(x.size(1)):
            h = self.cell(x[:, t], h)
            ys.append(self.out(h))
        return torch.stack(ys, 1)
reader = Reader()
for n in (4, 4, 3):
    reader(torch.randn(n, 70, 6))"""

TWO_MODELS = """\
G = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 2))
D = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 1))
optimizer = torch.optim.SGD([*G.parameters(), *D.parameters()], lr=0.1)
for _ in range(3):
    fake = G(torch.randn(8, 4)).tanh()
    loss = D(fake).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()"""


def module(forward, call="net(torch.randn(2, 4))", more="pass"):
    """A model with the layers a, b and c, whose `forward` has these statements."""
    return f"""\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4)
        {more}
    def forward(self, x):
        {forward}
net = Net()
{call}"""


def random_model(chance):
    """Layers and operations that each read any of the tensors before them."""
    names, lines = ["x"], []
    for number in range(chance.randint(2, 14)):
        one, other = chance.choice(names[-2:]), chance.choice(names)
        forms = [f"self.{chance.choice('abc')}({one})", f"self.deep({one})", f"{one} + {other}"]
        forms += [f"torch.cat([{one}, {other}], 1)[:, :4]", f"{one} * torch.ones(4)"]
        names.append(f"t{number}")
        lines.append(f"{names[-1]} = {chance.choice(forms)}")
    deep = "self.deep = nn.Sequential(nn.Linear(4, 900), nn.ReLU(), nn.Linear(900, 4))"
    return module("; ".join([*lines, f"return {names[-1]}"]), more=deep)
