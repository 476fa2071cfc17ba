"""Code from a link that looks plain, and whose verdict only the run can give."""

import json

import pytest

from tensor_explorer.explorers.playground import Playground
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.running.runner import run
from tests.running.link_probes import verdict

OWN = "class A: pass\na = A()\n"


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (OWN + "a.block = a._n = 1\na.block += 1\nA.k = 5\nprint(a.block, a._n, a.k)", "2 1 5"),
        (OWN + "setattr(a, f'l{1}', 3)\nprint(getattr(a, 'l1'), getattr(a, 'l2', 0))", "3 0"),
        (OWN + "print(type(a).__name__, a.__class__.__name__, type(a) == A)", "A A True"),
        (
            "x: np.ndarray | None = np.ones(1)\n"
            "print(type(x), isinstance(x, (list, np.ndarray)), type(x) is np.ndarray)",
            "<class 'numpy.ndarray'> True True",
        ),
        ("print('{} {n:{}.1f}'.format(1, 4, n=2), hasattr(F, 'absent'))", "1  2.0 False"),
        (
            "from __future__ import annotations\nimport dataclasses\nfrom typing import Optional\n"
            "@dataclasses.dataclass(frozen=True)\nclass C:\n    n: Optional[int] = 2\n"
            "    sizes: list[int] = dataclasses.field(default_factory=list)\n"
            "    def __post_init__(self): assert self.n\nprint(C(3))",
            "C(n=3, sizes=[])",
        ),
        (
            "from dataclasses import dataclass\nfrom typing import NamedTuple, Optional\n"
            "@dataclass\nclass C:\n    n: Optional['print(1)']\n    kind: type[int] = 'print(2)'\n"
            "class P(NamedTuple):\n    n: 'print(3)'\nprint(C(4).n, P(5).n)",
            "4 5",
        ),
        (
            "class B:\n    def __init__(self): self._n = 1\n    @property\n"
            "    def n(self): return self._n\n    @staticmethod\n    def two(): return 2\n"
            "class C(B):\n    def __init__(self): B.__init__(self)\n    @classmethod\n"
            "    def make(cls): return cls()\n    def __len__(self): return super().two()\n"
            "print(C.make().n, len(C()), C.two())",
            "1 2 2",
        ),
        (
            "import copy, math, random\nfrom collections import OrderedDict, namedtuple\n"
            "d = copy.deepcopy(OrderedDict(a=math.gcd(4, 6)))\nrandom.shuffle([1])\n"
            "print([*d.items()], namedtuple('P', 'x y')(1, 2).y)",
            "[('a', 2)] 2",
        ),
        (
            "def rows(n):\n    yield from range(n)\nwith torch.no_grad():\n"
            "    def both(): yield from rows(2)\nprint(*both(), hasattr(np, 'float32'))",
            "0 1 True",
        ),
        (
            "class A:\n    _count = 0\nA._count += 1\nx = torch.ones(1)\n"
            "x.requires_grad, x.grad, x.tag = True, None, 2\nprint(A._count, x.tag)",
            "1 2",
        ),
        (
            "import copy\nbase = np.lib.stride_tricks.as_strided(np.ones(2)).base\n"
            "print(copy.deepcopy(base) is base)",
            "True",
        ),
        (
            "from matplotlib import pyplot as plt\n_, axes = plt.subplots(1, 2)\n"
            "for ax in axes.flat:\n    ax.imshow(np.eye(2), cmap=plt.cm.gray)\n"
            "    ax.set_title('a')\nprint(torch.ones(1).ndimension())",
            "1",
        ),
    ],
)
def test_runs_unasked(engine, source, printed):
    assert engine(verdict, source) == printed + "\n"


@pytest.mark.parametrize(
    "source",
    [
        # A name of the snippet's own, on an object that is not.
        OWN + "a.pi_too = a.version = 1\nn = np\nn.version",
        OWN + "a._array = 1\nnp.ones(1)._array",
        OWN + "a._core = 1\ntorch.ones(1)._core",
        OWN + "a._core = 1\nx = torch.ones(1)\nx._core = 2",
        "x = np.ones(1)\nx.tobytes",
        "x = np.ones(1)\nx.shape = (1, 1)",
        "(n for n in []).gi_running",
        "try: (1).base\nexcept AttributeError as error: error.obj",
        # What modules hold besides what they offer.
        OWN + "a._members = 1\ntorch._members",
        OWN + "a._files = 1\nF._files",
        "import dataclasses\ndataclasses.inspect",
        "import typing\ntyping.get_type_hints",
        "import functools\nfunctools.wraps",
        # Names in strings.
        "getattr(np, 'ver' + 'sion')",
        OWN + "getattr(a, '__cl' + 'ass__')",
        OWN + "getattr('{0.real}', 'for' + 'mat')",
        OWN + "setattr(a, '__array_' + 'interface__', 1)",
        OWN + "setattr(A, '__d' + 'el__', print)",
        OWN + "getattr(a, np.array(['x'])[0])",
        # What outlives the run.
        "t = torch\nt.marker = 1",
        "t = torch.Tensor\nt.marker = 1",
        "t = torch.float32\nt.marker = 1",
        "torch.cuda.__init__('x', marker=1)",
        "from dataclasses import dataclass\ndataclass(torch.Size)",
        "from dataclasses import dataclass\n@dataclass\nclass C:\n    n: int\nC.__init__(np, 1)",
        "torch.Tensor.dim(np.ones(1))",
        # Classes that are not the snippet's to build on.
        "class S(str): pass",
        "class T:\n    def _traced(self): pass",
        "class L(torch.nn.Module):\n    cls_to_become = torch.Tensor",
        "class L(torch.nn.Module):\n    _modules = {}",
        OWN + "a._modules = 1\ntorch.nn.Module()._modules",
        OWN + "torch.nn.Module.__init__(a)",
        "class D(*[dict]): pass",
        OWN + "type(A)",
        "type(np.sum)",
        "make = type\nmake('A', (), {})",
        "np.ndarray((1,))",
        "type(np.ones(1))((1,))",
        # A layer's private names, by way of another class.
        "class M:\n    _signature = 1\nclass L(M, torch.nn.ReLU): pass",
        OWN + "class L(A, torch.nn.ReLU): pass\nA._signature = 1",
        OWN + "A._signature = 1\nclass L(A, torch.nn.ReLU): pass",
        "class M:\n    _signature: int\nclass L(M, torch.nn.ReLU): pass",
        "from collections import namedtuple\nnamedtuple('P', 'cls_to_become')",
        # Objects that pass a read on to another.
        "hasattr(np, 'ndarray')\ntorch.no_grad()(np).ndarray",
        "class A:\n    f = classmethod(np)\nA.f.ndarray",
        "class A:\n    f = classmethod(torch.nn.Module)\nA.f.to",
        "from torch.nn.Module import train",
        "import torch.nn.Module.train as train",
        "hasattr(np, 'polynomial')",
        # What the simulation relies on.
        "x = torch.ones(1)\nx.dtype = 1",
        "x = torch.ones(1)\nx.numel = 1",
        "class I:\n    def __iter__(self): return self\n    def __next__(self): return 1\n"
        "def g(): yield from I()\nnext(g())",
        # The verdict cannot be caught.
        "try: np.ones(1).tobytes\nexcept: pass",
    ],
    ids=lambda source: source[-40:],
)
def test_waits_once_it_leaves_its_bounds(engine, source):
    assert engine(verdict, source) == "stopped"


def test_the_playground_then_shows_nothing_of_the_run_until_it_is_asked():
    waiting = Playground.from_settings({"code": "print(np.ones(1).tobytes())"}, trusted=False)
    assert (waiting.run, waiting.trace.steps, waiting.details()["output"]) == ("no", [], "")
    asked = waiting.apply_settings({"run": "yes"})
    assert asked.details()["output"].startswith("b'") and not asked.details()["untrusted"]


@pytest.mark.parametrize(("code", "runs"), [("eval('1')", "no"), ("np.ones(1)", "yes")])
def test_a_notebook_is_judged_by_its_code_however_long_the_rest_is(code, runs):
    notebook = {"cells": [{"cell_type": "code", "source": code}], "metadata": "x" * 200_000}
    assert Playground.from_settings({"code": json.dumps(notebook)}, trusted=False).run == runs


def test_a_tensor_never_takes_its_bytes_for_pointers():
    source = "torch.zeros(0, dtype=torch.dtype('object', 'long', torch.int64.category))"
    assert "cannot hold Python objects" in verdict(source)


def test_a_run_leaves_nothing_in_the_caches_of_einops():
    source = "rearrange(np.ones(14), '(a b) -> b a', b={})"
    assert run(source.format(7.0), is_confined=True).error
    assert not run(source.format(7)).error


def test_confinement_changes_no_step():
    code = "x = np.arange(6).reshape(2, 3)\ny = (torch.tensor(x)\n  .t()\n  .float())\ny.T[0] += 1"
    asked, unasked = (
        Playground.from_settings({"code": code}, trusted=each) for each in (True, False)
    )
    assert unasked.details()["untrusted"]
    assert to_json(unasked.trace) == to_json(asked.trace)


@pytest.mark.parametrize(
    "line",
    [
        "m.get_submodule('__class__')",
        "m.get_submodule('inner.forward')",
        "m.get_parameter('inner.__dict__')",
        "m.get_buffer('training')",
        "m.register_buffer('marker', {})",
        "m.add_module('marker', np)",
        "m.load_state_dict({'inner.__class__.marker': torch.ones(1)})",
    ],
)
def test_a_name_in_a_string_reaches_only_a_layers_own_entries(line):
    source = f"m = torch.nn.ModuleDict({{'inner': torch.nn.Module()}})\n{line}"
    assert any(kind in verdict(source) for kind in ("AttributeError", "TypeError", "RuntimeError"))


def test_an_entry_of_a_layer_never_passes_for_a_special_attribute():
    source = (
        "m = torch.nn.ModuleDict({'__marker__': torch.nn.Module()})\n"
        "m.register_buffer('__other__', torch.ones(1))\n"
        "print(hasattr(m, '__marker__'), hasattr(m, '__other__'))"
    )
    assert verdict(source) == "False False\n"
