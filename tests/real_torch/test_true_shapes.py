"""No false shape: tensors that change unseen, and tensors that strides do not describe."""

import io
import json
import pickle
import time

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_map_only
from torch.utils.data import DataLoader

import tensor_explorer
from tensor_explorer.real.programs import run_file
from tensor_explorer.reports.as_json import to_json
from tensor_explorer.reports.as_text import to_text

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def saved(value, **options):
    torch.save(value, file := io.BytesIO(), **options)
    return io.BytesIO(file.getvalue())


class Doubled(torch.Tensor):
    """A wrapper subclass, which has no memory of its own."""

    def __new__(cls, half):
        made = cls._make_wrapper_subclass(cls, half.shape, dtype=half.dtype)
        made.half_of = half
        return made

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        args = tree_map_only(cls, lambda each: each.half_of * 2, args)
        return tree_map_only(torch.Tensor, lambda each: cls(each / 2), function(*args))


def run(code):
    """The trace of a script, its JSON and its text."""
    trace = run_file(f"import torch\nfrom {__name__} import *\n{code}")
    report = json.loads(json.dumps(to_json(trace)))
    assert "error" not in report and "could not be recorded" not in str(report["notes"])
    return trace, report, to_text(trace)


SIX = torch.arange(6.0).view(2, 3)
CHANGES = {
    "load": "x = torch.load(saved(SIX))",
    "load a dict": "x = torch.load(saved({'a': SIX, 'b': torch.ones(5)}))['a']",
    "load the old format": "x = torch.load(saved(SIX, _use_new_zipfile_serialization=False))",
    "unpickle": "x = pickle.loads(pickle.dumps(SIX))",
    "worker": "for x in DataLoader(SIX, 2, num_workers=1): pass",
    "set_": "x = torch.ones(5)\nx.set_(SIX)",
    "set_ a storage": "x = torch.ones(5)\nx.set_(SIX.untyped_storage(), 0, (2, 3))",
    "data": "x = torch.ones(5)\nx.data = SIX",
    "resize_": "x = torch.ones(5)\nx.resize_(2, 3).copy_(SIX)",
    "out": "x = torch.ones(5)\ntorch.add(SIX, 0, out=x)",
    "swap": "x = torch.ones(5)\ntorch.utils.swap_tensors(x, SIX.clone())",
    "array": "x = np.arange(6.0)\nx.shape = (2, 3)",
}


@pytest.mark.parametrize("code", CHANGES.values(), ids=CHANGES)
def test_a_tensor_that_changes_unseen_shows_as_it_is_now(code):
    trace, report, text = run(f"{code}\ny = x + 1\nx")
    assert (report["shape"], report["values"]) == ([2, 3], SIX.tolist())
    [adding] = [step for step in trace.steps if step.output.name == "y"]
    assert adding.inputs[0].tensor.array().tolist() == SIX.tolist()
    assert "(0,)" not in text


def test_loading_and_workers_print_their_true_shapes():
    file = saved(SIX)
    with tensor_explorer.trace() as t:
        loaded = torch.load(file)
        rows = next(iter(DataLoader(SIX, 2, num_workers=1)))
        unpickled = pickle.loads(pickle.dumps(rows))
        loaded.data = unpickled.t()
        assert isinstance(str(t), str)
    lines = str(t).splitlines()[1:]
    assert [line[-6:] for line in lines[:4]] == ["(2, 3)", "(2, 3)", "(2, 3)", "(3, 2)"]


def test_a_function_whose_result_changed_unseen_prints_its_true_shape():
    def swapped():
        made = SIX * 2
        torch.utils.swap_tensors(made, other)
        return made

    other = torch.ones(9)
    with tensor_explorer.trace() as t:
        swapped()
    [line] = [each for each in str(t).splitlines() if each.split()[1:2] == ["swapped()"]]
    assert line.endswith("(9,)")


def test_a_tensor_whose_storage_is_gone_keeps_its_strides_and_has_no_values():
    trace, _, _ = run("x = torch.ones(2, 3)\nx.untyped_storage().resize_(0)\ny = x.detach()")
    tensor = trace.steps[-1].output.tensor
    assert (tensor.shape, tensor.layout.strides, tensor.has_values) == ((2, 3), (3, 1), False)


def ragged(layout):
    return torch.nested.nested_tensor([torch.ones(2, 4), torch.ones(5, 4)], layout=layout)


FORMS = {
    "sparse_coo": ("SIX.to_sparse()", [2, 3], "float32"),
    "sparse_csr": ("SIX.to_sparse_csr()", [2, 3], "float32"),
    "nested": ("ragged(torch.strided)", [2, None, 4], "float32"),
    "jagged nested": ("ragged(torch.jagged)", [2, None, 4], "float32"),
    "quantized": ("torch.quantize_per_tensor(SIX, 0.5, 3, torch.quint8)", [2, 3], "quint8"),
    "mkldnn": ("SIX.to_mkldnn()", [2, 3], "float32"),
    "Doubled": ("Doubled(SIX)", [2, 3], "float32"),
    "encoded": ("SIX.byte().view(torch.bits8)", [2, 3], "bits8"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_tensor_without_strides_shows_only_its_shape_and_type(form):
    code, shape, dtype = FORMS[form]
    _, report, text = run(f"x = {code}\ny = x.clone()\nz = y.detach()\nz")
    for each in (report, *report["steps"][-2:]):
        assert (each["shape"], each["dtype"], each["form"]) == (shape, dtype, form)
        assert each["strides"] is each["offset"] is each["storage"] is None
        assert "values" not in each and not each.get("bytes_copied")
    written = str(tuple(shape)).replace("None", "ragged")
    assert text.split("Result: ")[1].startswith(f"{written} {dtype}, {form} (its memory")

    x = eval(code)
    with tensor_explorer.trace() as t:
        y = x.clone()
    assert written in str(t)
    for shown in (t._explorer, tensor_explorer.show(x, y)):
        said = repr(shown)
        assert f"not drawn for x ({form})" in said and written in said
        assert not any(word in said for word in ("strides", "storage", "offset"))
        assert "<img" in shown._repr_mimebundle_()[0]["text/html"]


def test_a_fake_tensor_has_true_strides_and_no_values():
    _, report, _ = run("with FakeTensorMode():\n    x = torch.ones(2, 3)\n    y = x.t()[1:]\ny")
    assert (report["shape"], report["strides"], report["offset"]) == ([2, 2], [1, 3], 1)
    assert report["shares_storage_with"] == ["x", "y"] and "values" not in report
    with FakeTensorMode():
        assert "strides (3, 1)" in repr(tensor_explorer.show(torch.ones(2, 3)))


@pytest.mark.parametrize("transform", ["vmap", "func.jacrev", "func.functionalize"])
def test_a_tensor_within_a_transform_has_no_invented_memory(transform):
    shown = []
    eval(f"torch.{transform}")(lambda x: shown.append(repr(tensor_explorer.show(x))) or x * 2)(SIX)
    assert "not drawn for x (torch.func)" in shown[0] and "strides" not in shown[0]
    assert ("(3,)" if transform == "vmap" else "(2, 3)") in shown[0]


def test_a_lazy_parameter_has_no_shape_yet():
    assert "(unknown,)" in repr(tensor_explorer.show(torch.nn.LazyLinear(3).weight))


def test_types_that_numpy_lacks_show_their_true_values():
    _, report, _ = run("torch.tensor([1 + 2j]).to(torch.complex32)")
    assert (report["dtype"], report["values"]) == ("complex32", ["(1+2j)"])


def test_time_is_linear_in_live_tensors_from_numpy():
    def seconds(count):
        arrays, start = [np.zeros(3) for _ in range(count)], time.process_time()
        with tensor_explorer.trace() as t:
            kept = [torch.from_numpy(each).t() for each in arrays]
        assert t._trace.step_count == len(kept)
        return time.process_time() - start

    assert seconds(10_000) < 15 * seconds(1000)


def test_tensors_from_one_array_share_its_storage_and_outlive_each_other():
    array = np.arange(6.0)
    with tensor_explorer.trace() as t:
        whole, part = torch.from_numpy(array), torch.from_numpy(array[2:])
        whole + 1, part + 1
        del whole
        part + 1
    first, second, third = (step.inputs[0] for step in t._trace.steps)
    assert first.storage_number == second.storage_number and second.tensor.layout.offset == 2
    assert third.tensor.array().tolist() == [2, 3, 4, 5]
