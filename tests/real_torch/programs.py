"""Programs that must give the same results with and without watching. Each returns them."""

import copy
import io
import pickle
import random
import threading
import weakref
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

PROGRAMS = {}
PADDING = torch.tensor([[False, False, True], [False, False, False]])


def program(function):
    PROGRAMS[function.__name__] = function
    return function


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(8, 6), nn.BatchNorm1d(3), nn.Linear(6, 2)

    def forward(self, x):
        hidden = F.dropout(self.norm(self.first(x)).relu(), 0.3, self.training)
        return self.last(hidden * 2)[:, 1:]


def batch():
    return torch.randn(2, 3, 8)


def trained(model, call=None):
    out = (model if call is None else call)(batch())
    out.float().prod().backward()
    return out, model


# Attention has fused paths, which give other values and strides.


class OwnAttention(nn.MultiheadAttention):
    def forward(self, *args, **kwargs):
        return super().forward(*args, **kwargs)


class OwnLayer(nn.TransformerEncoderLayer):
    def forward(self, x, *args, **kwargs):
        return super().forward(x * 2, *args, **kwargs)


class OwnEncoder(nn.TransformerEncoder):
    pass


class OwnReLU(nn.ReLU):
    pass


class Holder(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, *args, **kwargs):
        return self.inner(*args, **kwargs)


def hooked(module):
    module.register_forward_pre_hook(lambda *_: None)
    return module


def layer(kind=nn.TransformerEncoderLayer, **options):
    return kind(8, 2, 16, batch_first=True, **options)


def attending(make, use):
    module, x = use(make().eval()), batch()
    with torch.no_grad():
        if isinstance(make(), nn.MultiheadAttention):
            out, weights = module(x, x, x)
            return out.view(6, 8), weights, module(x, x, x, key_padding_mask=PADDING)
        if isinstance(make(), nn.Transformer):
            return module(x, x, src_key_padding_mask=PADDING)
        return module(x), module(x, src_key_padding_mask=PADDING)


ATTENTION = {
    "attention": lambda: nn.MultiheadAttention(8, 2, batch_first=True),
    "own attention": lambda: OwnAttention(8, 2, batch_first=True),
    "layer": layer,
    "own layer": lambda: layer(OwnLayer),
    "own activation": lambda: layer(activation=OwnReLU()),
    "own function": lambda: layer(activation=lambda x: x * x),
    "encoder": lambda: nn.TransformerEncoder(layer(), 2),
    "own encoder": lambda: OwnEncoder(layer(OwnLayer), 2, nn.LayerNorm(8)),
    "encoder with hooks": lambda: nn.TransformerEncoder(hooked(layer()), 2),
    "transformer": lambda: nn.Transformer(8, 2, 1, 1, 16, batch_first=True),
}
USES = {"called": lambda x: x, "held": Holder, "hooked": hooked, "forward": lambda x: x.forward}
for name, make in ATTENTION.items():
    PROGRAMS |= {f"{name}, {way}": partial(attending, make, use) for way, use in USES.items()}


# Compilers and tracers.


def wave(x):
    return x.sin() + 1


COMPILED_BEFORE = torch.compile(lambda x: x.cos() * 2, backend="eager", fullgraph=True)


@program
def compiled():
    model, in_place = Net(), Net()
    in_place.compile(backend="eager")
    inside = torch.compile(wave, backend="eager", fullgraph=True)
    return (
        trained(model, torch.compile(model, backend="eager")),
        trained(in_place),
        inside(batch()),
        COMPILED_BEFORE(batch()),
    )


@program
def jit_trace():
    model = Net().eval()
    traced = torch.jit.trace(model, batch())
    methods = torch.jit.trace_module(model, {"forward": batch()})
    function = torch.jit.trace(lambda x: x.view(x.shape[0], -1), batch())
    return traced(batch()), traced.code, methods(batch()), function(torch.ones(5, 2))


@program
def jit_script():
    model, attention, x = Net(), torch.jit.script(layer().eval()), batch()
    with torch.no_grad():
        fused = attention(x)
    return trained(model, torch.jit.script(model)), torch.jit.script(wave)(x), fused


def rounding(x, weight):
    """Under a dispatch mode, PyTorch computes these by other formulas."""
    return F.linear(x.transpose(0, 1), weight, weight[:, 0]) @ weight.expand(3, 5, 8), x.prod()


@program
def rounding_in_torchscript_and_vmap():
    scripted, x, weight = torch.jit.script(rounding), torch.randn(7, 3, 8), torch.randn(5, 8)
    mapped = torch.vmap(rounding, (0, None))
    with torch.inference_mode():
        unrecorded = scripted(x, weight), mapped(torch.stack([x, x * 3]), weight)
    x.requires_grad_()
    results = [scripted(x, weight) for _ in range(4)], mapped(torch.stack([x, x * 3]), weight)
    (results[0][-1][1] + results[1][1].sum()).backward()
    return unrecorded, results, x


@program
def export():
    sizes = ({0: torch.export.Dim("batch", max=64)},)
    made = [
        torch.export.export(Net().eval(), (batch(),), dynamic_shapes=sizes, strict=strict)
        for strict in (False, True)
    ]
    return [(each.module()(torch.randn(5, 3, 8)), str(each.graph)) for each in made]


@program
def fx():
    from torch.fx.experimental.proxy_tensor import make_fx

    graphs = [torch.fx.symbolic_trace(Net()), make_fx(wave, tracing_mode="symbolic")(batch())]
    return [(each(batch()), each.code) for each in graphs]


@program
def control_flow():
    weight, x = torch.randn(8, requires_grad=True), batch().requires_grad_()
    out = torch.cond(x.sum() > 0, lambda x: x * weight, lambda x: x + weight, (x,))
    out.sum().backward()
    return out, weight, x


@program
def transforms():
    model, x = Net().eval(), batch()
    weights = dict(model.named_parameters())

    def loss(weights, row):
        return torch.func.functional_call(model, weights, row[None]).sum()

    return (
        torch.vmap(torch.func.grad(loss), (None, 0))(weights, x),
        torch.vmap(lambda row: row * type("Own", (torch.Tensor,), {})([2.0]).item())(x),
        torch.func.jacfwd(wave)(x[0, 0]),
        torch.func.functionalize(lambda x: x.clone().add_(1))(x),
        torch.vmap(lambda row: row + torch.rand(()), randomness="different")(x),
    )


# Training.


@program
def training():
    model = nn.Sequential(Net(), nn.Flatten(), nn.LazyLinear(4), nn.Dropout())
    model(batch())
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(12):
        optimizer.zero_grad()
        out = model(batch() * random.random() + np.random.rand())
        F.cross_entropy(out, torch.randint(4, (2,))).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
    return out, model, optimizer.state_dict()


@program
def closures_and_second_derivatives():
    x = torch.randn(5, requires_grad=True)
    optimizer = torch.optim.LBFGS([x], max_iter=3)

    def loss():
        optimizer.zero_grad()
        (slope,) = torch.autograd.grad(x.cumprod(0).sum(), x, create_graph=True)
        (total := slope.square().sum()).backward()
        return total

    return optimizer.step(loss), x


@program
def checkpointing():
    def through(model, is_reentrant):
        return trained(
            model, lambda x: checkpoint(model, x.requires_grad_(), use_reentrant=is_reentrant)
        )

    return through(Net(), True), through(Net(), False)


@program
def saved_tensor_hooks():
    seen = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: seen.append("pack") or x.detach(), lambda x: seen.append("unpack") or x
    ):
        return trained(Net()), seen


@program
def gradient_hooks():
    seen, model = [], Net()
    model.last.register_full_backward_hook(lambda _, given, out: seen.append(given))
    model.first.weight.register_hook(lambda gradient: gradient * 2)
    return trained(model), trained(model), seen


@program
def autocast():
    with torch.autocast("cpu", torch.bfloat16):
        return trained(Net()), layer().eval()(batch())


@program
def inference_mode():
    model = Net().eval()
    with torch.inference_mode():
        return model(batch()).add_(1), F.linear(
            batch().transpose(0, 1), batch()[0], batch()[0, :, 0]
        )


@program
def recurrence():
    packed = nn.utils.rnn.pack_padded_sequence(batch(), [2, 2, 1])
    lstm = nn.LSTM(8, 4, 2, dropout=0.5)
    return trained(lstm, lambda x: lstm(x)[0]), lstm(packed)[0].data


@program
def generators():
    own = torch.Generator().manual_seed(1)
    drawn = torch.rand(4, generator=own).multinomial(2, generator=own), torch.randperm(5)
    return drawn, torch.empty(3).normal_(), F.rrelu(batch(), training=True), own.get_state()


# Tensors that are copied, replaced or let go.


@program
def swapping():
    a, b, model = torch.ones(2) + 1, torch.zeros(3, 2).t(), Net()
    model(batch())
    torch.utils.swap_tensors(a, b)
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        model.double().float().load_state_dict(Net().state_dict())
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)
    held = weakref.ref(a)
    return a * 2, b * 2, trained(model), attempt(torch.utils.swap_tensors, held(), b)


@program
def copying_and_saving():
    _, model = trained(Net())
    torch.save(model, file := io.BytesIO())
    file.seek(0)
    copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    return [*map(trained, (*copies, torch.load(file, weights_only=False)))], len(file.getvalue())


@program
def resizing():
    x, array = torch.arange(4.0), np.arange(3.0)
    shared = torch.from_numpy(array).mul_(2)
    return x.resize_(100)[:4], torch.empty(0).set_(x[:2]), shared, array, x._version


@program
def lifetimes():
    x = batch() + 1
    storage = weakref.ref(x.untyped_storage())
    held = [x * 2]
    other = weakref.ref(held[0].untyped_storage())
    try:
        x @ held[0]
    except RuntimeError:
        del x, held
    return storage() is None, other() is None


@program
def own_variables():
    size = 3
    given = locals()
    torch.ones(size)
    return given["size"]


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, number):
        return wave(torch.rand(3)) * number


@program
def workers():
    return [each * 2 for each in DataLoader(Rows(), 2, shuffle=True, num_workers=1)]


@program
def threads():
    found = []
    thread = threading.Thread(target=lambda: found.extend([training(), attending(layer, Holder)]))
    thread.start()
    thread.join()
    return found, wave(batch())


@program
def draws_in_another_thread():
    drawn, turns = [], threading.Semaphore(0)
    thread = threading.Thread(
        target=lambda: [turns.acquire() and drawn.append(torch.rand(1)) for _ in range(20)]
    )

    class Two:
        def __index__(self):  # PyTorch calls this in the middle of an operation.
            count = len(drawn)
            turns.release()
            while len(drawn) == count and thread.is_alive():
                thread.join(0.001)
            return 2

    thread.start()
    for size in range(3):
        torch.ones(size + 1).repeat(Two())
    turns.release(20)
    thread.join()
    return drawn


# The program's own modes and subclasses see just what they would see without watching.


class FunctionLog(TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.seen.append(function.__name__)
        return function(*args, **kwargs or {})


class DispatchLog(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.seen.append(str(function))
        return function(*args, **kwargs or {})


def logged(kind):
    with kind() as log:
        _, model = trained(Net())
        return trained(model), attending(layer, Holder), log.seen


PROGRAMS |= {kind.__name__: partial(logged, kind) for kind in (FunctionLog, DispatchLog)}


@program
def subclass():
    seen = []

    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function.__name__)
            return super().__torch_function__(function, types, args, kwargs)

    out = Net()(batch().as_subclass(Logged))
    out.sum().backward()
    return [*seen], [type(x) is Logged for x in (out, Logged([1.0]), Logged(out), Logged(2, 3))]


@program
def devices():
    with torch.device("meta"):
        empty = Net()(batch())
    torch.set_default_device("meta")
    try:
        return empty, batch(), torch.ones(2, device="cpu")
    finally:
        torch.set_default_device(None)


# Errors and warnings.


def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error), str(error), vars(error), error.__context__


@program
def errors():
    x = batch()
    calls = [lambda: x.view(5), lambda: x + "text", lambda: x[9], lambda: nn.LSTM(3, 2)(x)]
    calls.append(partial(torch.jit.script(rounding), x, torch.ones(2, 2)))
    return [*map(attempt, calls)], x == None, attempt(x.sum().backward)  # noqa: E711


@program
def warnings():
    x = batch().requires_grad_()
    copies = torch.tensor(x), F.softmax(x), F.mse_loss(x, x[0]), F.dropout2d(x)
    return copies, (x * 2).grad, torch.ones(1).var(), np.float32(1) / np.zeros(1)
