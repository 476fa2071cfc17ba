"""`trace()` and `show()` on real PyTorch. `make fidelity` runs these, where that is installed."""

import base64
import gc
import importlib
import json
import re
import subprocess
import sys
import threading
import warnings
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import tensor_explorer
from tensor_explorer.real import snapshots
from tensor_explorer.traces.lineage import follow


def steps(t):
    return t._trace.steps


def notes(t):
    return " ".join(x.text for x in (*t._trace.notes, *(n for s in steps(t) for n in s.notes)))


class Attention(nn.Module):
    def __init__(self, width=12, heads=3):
        super().__init__()
        self.heads, self.project, self.drop = heads, nn.Linear(width, width), nn.Dropout(0.5)

    def forward(self, x):
        B, T, C = x.shape
        q = self.project(x).view(B, self.heads, T, C // self.heads)
        return self.drop((q @ q.mT).softmax(-1))


def test_it_prints_the_users_lines_with_named_axes_layers_and_traps():
    model = nn.Sequential(Attention())
    with tensor_explorer.trace() as t:
        model(torch.randn(2, 5, 12))
    printed = str(t)
    [line] = [each for each in printed.splitlines() if each.endswith("[TRAP]")]
    number = Attention.forward.__code__.co_firstlineno + 2
    assert line.split()[0] == str(number) and "(B=2, heads=3, T=5, 4)" in line
    assert f"Trap on line {number} " in printed and "project: Linear" in printed
    assert "with tensor_explorer" in printed and "def test_" not in printed


def test_it_opens_on_a_map_with_folded_blocks_and_the_trap_on_its_box():
    model = nn.Sequential(*(nn.Linear(12, 12) for _ in range(6)), Attention())
    with tensor_explorer.trace() as t:
        model(torch.randn(2, 5, 12))
    html = t._repr_mimebundle_()[0]["text/html"]
    svg = base64.b64decode(re.search('base64,([^"]*)', html)[1]).decode()
    assert {"× 6", "trap", "softmax"} <= set(re.findall(">([^<]*)</text>", svg))


def test_a_line_in_another_file_keeps_its_own_number(tmp_path, monkeypatch):
    code = "\n\ndef split(x):\n    B, T, C = x.shape\n    return x.view(B, 3, T, C // 3)\n"
    (tmp_path / "my_heads.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    split = importlib.import_module("my_heads").split
    with tensor_explorer.trace() as t:
        split(torch.ones(2, 5, 12))
    assert "In my_heads.py:\n3  def split(x):" in str(t)
    assert "Trap on line 5 of my_heads.py" in str(t)


def test_a_long_run_counts_its_steps_and_calls():
    model = nn.Sequential(Attention(), nn.Flatten(), nn.Linear(75, 4), nn.BatchNorm1d(4))
    optimizer = torch.optim.Adam(model.parameters())
    with tensor_explorer.trace() as t:
        for _ in range(30):
            optimizer.zero_grad()
            model(torch.randn(2, 5, 12)).relu_().sum().backward()
            optimizer.step()
    assert "could not be recorded" not in notes(t) and "backward added" not in notes(t)
    assert t._trace.step_count > 500 and max(t._trace.iterations.values()) == 30


def test_nothing_stays_behind():
    hooks = nn.modules.module
    with tensor_explorer.trace() as t:
        x = torch.ones(3) + 1
    assert not (hooks._global_forward_hooks or hooks._global_forward_pre_hooks)
    assert not torch.overrides.has_torch_function((x,)) and sys.gettrace() is None
    assert weakref.getweakrefcount(x) == 0 and vars(x) == {}
    assert x.resize_(1000).numel() == 1000 and len(steps(t)) == 2


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, tensor_explorer; print(*{'torch', 'panel', 'numpy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_an_element_is_followed_and_a_copy_is_explained():
    with tensor_explorer.trace() as t:
        x = torch.arange(6).view(2, 3)
        y = x.t().reshape(6)[torch.tensor([1, 1, 4])]
    last = steps(t)[-1]
    assert last.output.name == "y" and y.tolist() == [3, 3, 2]
    lineage = follow(t._trace, len(steps(t)) - 1, last.output, (2,))
    assert lineage.indices(steps(t)[1].output) == [(0, 2)]
    [why] = [note for note in steps(t)[3].notes if note.topic == "why"]
    assert steps(t)[3].kind == "copy" and "stride" in why.text


def test_an_operation_without_a_rule_is_computed_and_not_traced():
    @torch.library.custom_op("test_trace::own", mutates_args=())
    def own(x: torch.Tensor) -> torch.Tensor:
        return x.flip(0)

    with tensor_explorer.trace() as t:
        own(torch.ones(4))
    assert (steps(t)[-1].kind, steps(t)[-1].links) == ("computed", [None])
    assert "not traced" in str(t._explorer.scene().controls)


def test_an_exception_is_explained_and_raised_as_it_was(capsys):
    layer, x = nn.Linear(10, 2), torch.ones(4, 3, 2)
    with pytest.raises(RuntimeError) as plain:
        layer(x.flatten(1))
    with pytest.raises(RuntimeError) as watched, tensor_explorer.trace() as t:
        layer(x.flatten(1))
    assert watched.value.args == plain.value.args and vars(watched.value) == {}
    assert watched.value.__context__ is None
    assert "in_features" in capsys.readouterr().err and "[ERROR]" in str(t)
    assert t._trace.failed_step.clashes


def test_an_error_that_is_caught_leaves_no_failure():
    lstm = nn.LSTM(3, 2)
    with tensor_explorer.trace() as t:
        for call in (lambda: torch.ones(2).view(3), lambda: lstm(torch.ones(4, 5))):
            with pytest.raises(RuntimeError):
                call()
        lstm(torch.ones(4, 3))
    assert t._trace.error is None and [each.operation for each in steps(t)[-3:]] == ["lstm"] * 3


def test_earlier_steps_keep_their_values_through_later_writes():
    with tensor_explorer.trace() as t:
        x = torch.zeros(3)
        x[1:] += 2
        x.unsqueeze_(0)
    x += 100
    assert steps(t)[0].output.tensor.array().tolist() == [0, 0, 0]
    assert steps(t)[-1].output.tensor.array().tolist() == [[0, 2, 2]]
    assert steps(t)[-1].inputs[0].tensor.shape == (3,)


def test_large_tensors_are_neither_copied_nor_kept_alive_nor_shown_changed():
    with tensor_explorer.trace() as t:
        big = torch.ones(1000, 1000)
        kept, gone = big * 2, weakref.ref((big * 3).untyped_storage())
    made = [step.output.tensor for step in steps(t)]
    assert gone() is None and [each.has_values for each in made] == [True, True, False]
    assert made[1].array().ctypes.data == kept.data_ptr()
    t._explorer.param.update(operation=2, anchor=2)
    assert "kept[500, 500] = 2." in repr(t._explorer)
    kept += 1
    del big
    gc.collect()
    assert not any(each.has_values for each in made)
    assert "No values are held" in t._repr_mimebundle_()[0]["text/html"]


def test_copies_keep_to_their_budget():
    with tensor_explorer.trace() as t:
        for _ in range(150):
            torch.ones(200_000)
    held = [step.output.tensor.storage.held for step in steps(t)]
    assert snapshots.BUDGET / 2 < sum(x.nbytes for x in held if x is not None) <= snapshots.BUDGET


@pytest.mark.parametrize("change", ["big[7, 3] = 0", "big.numpy()[[5, 9]] = big.numpy()[[9, 5]]"])
def test_a_change_of_a_few_elements_after_the_trace_is_noticed(change):
    with tensor_explorer.trace() as t:
        big = torch.rand(1000, 1000)
    assert "No values are held" not in t._repr_mimebundle_()[0]["text/html"]
    exec(change, {"big": big})
    assert "No values are held" in t._repr_mimebundle_()[0]["text/html"]


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("kind", ["attention", "layer", "encoder", "padded encoder"])
def test_attention_takes_its_fused_path_while_it_is_watched(kind):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    encoder, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 3, 8)
    padding = torch.tensor([[False, False, True], [False, False, False]])
    call = {
        "attention": lambda: layer.self_attn(x, x, x)[0],
        "layer": lambda: layer(x),
        "encoder": lambda: encoder(x),
        "padded encoder": lambda: encoder(x, src_key_padding_mask=padding),
    }[kind]
    with torch.no_grad():
        plain = call()
        with tensor_explorer.trace() as t:
            watched = call()
            watched + 1
    assert torch.equal(watched, plain) and watched.stride() == plain.stride()
    *_, attending, adding = steps(t)
    assert adding.operation == "add" and attending.inputs[0].tensor.shape == (2, 3, 8)
    assert all(attending.links) or kind == "padded encoder"


def test_gradients_are_steps_and_a_doubled_one_is_a_trap():
    with tensor_explorer.trace() as t:
        w = torch.ones(2, requires_grad=True)
        for _ in range(2):
            (3 * w).sum().backward()
    shown = [x.output.tensor.array().tolist() for x in steps(t) if x.output.name == "w.grad"]
    assert shown == [[3, 3], [6, 6]] and "backward added to w.grad" in notes(t)


UNUSUAL = {
    "meta": lambda: (torch.empty(10**6, 10**6, device="meta").t() * 2).reshape(-1),
    "sparse": lambda: torch.eye(3).to_sparse() @ torch.ones(3, 2),
    "bfloat16": lambda: torch.ones(2, dtype=torch.bfloat16) / 3,
    "float8": lambda: torch.ones(2).to(torch.float8_e4m3fn),
    "conjugate": lambda: torch.tensor([1 + 2j]).conj(),
    "vmap": lambda: torch.vmap(lambda row: row * 2)(torch.ones(2, 3)) + 1,
    "inference": torch.inference_mode()(lambda: torch.ones(2).add_(1)),
    "empty": lambda: torch.ones(0, 3).sum(0),
    "out": lambda: torch.add(torch.ones(2), 1, out=torch.empty(0)),
    "subclass": lambda: torch.ones(2).as_subclass(type("Own", (torch.Tensor,), {})) + 1,
    "compiled": lambda: torch.compile(lambda x: x.sin() + 1, backend="eager")(torch.ones(2)),
}


@pytest.mark.parametrize("make", UNUSUAL.values(), ids=UNUSUAL)
def test_unusual_tensors_are_traced_and_shown(make):
    plain = make()
    with tensor_explorer.trace() as t:
        result = make()
    assert repr(result) == repr(plain) and "could not be recorded" not in notes(t)
    assert steps(t)[-1].output.tensor.shape == result.shape
    for shown in (t, tensor_explorer.show(result)):
        assert "<img" in shown._repr_mimebundle_()[0]["text/html"]


def test_a_warning_comes_once_and_another_thread_is_not_watched():
    with (
        warnings.catch_warnings(record=True, action="always") as heard,
        tensor_explorer.trace() as t,
    ):
        nn.functional.dropout2d(torch.ones(2, 2, 2))
        other = threading.Thread(target=lambda: nn.ReLU()(torch.ones(7)))
        other.start()
        other.join()
    assert len(heard) == 1 and len(steps(t)) == 2 and not t._trace.layer_calls


def test_one_trace_cannot_hold_another_and_the_first_goes_on():
    with tensor_explorer.trace() as t:
        with pytest.raises(RuntimeError, match="already"), tensor_explorer.trace():
            pass
        torch.ones(1)
    assert len(steps(t)) == 1


def test_show_finds_what_shares_memory_across_the_libraries():
    array, own = np.arange(6.0), torch.arange(4)
    part, seen = torch.from_numpy(array[2:]), own.numpy()[::-1]
    text = repr(tensor_explorer.show(part, array, own[1:], seen))
    assert "part (4,), strides (1,), float64, storage 1, offset 2" in text
    assert "part and array share storage 1. own[1:] and seen share storage 2." in text
    assert "also at array[2]" in text


def test_without_panel_the_output_is_a_still_picture_and_says_how_to_get_the_live_one():
    html = tensor_explorer.show(**{"<b>x": torch.ones(2)})._repr_mimebundle_()[0]["text/html"]
    assert "tensor-explorer[notebook]" in html and "<b>x" not in html and "<script" not in html


def test_explain_real_has_no_limits_and_reports_the_same_fields(tmp_path):
    (tmp_path / "helper.py").write_text("def twice(x):\n    return x * 2\n")
    code = (
        "from helper import twice\nn = 5000\nx = twice(torch.ones(n, n))\nprint(x.sum())\nx.t()\n"
    )
    (tmp_path / "big.py").write_text(code)
    command = [Path(sys.executable).with_name("tensor-explorer"), "explain", "--real", "--json"]
    report = json.loads(subprocess.check_output([*command, tmp_path / "big.py"]))
    assert (report["stdout"], report["axes"]) == ("tensor(50000000.)\n", ["n", "n"])
    assert [step["span"]["line"] for step in report["steps"]] == [3, 2, 4, 5]
    assert (report["strides"], report["shares_storage_with"]) == ([1, 5000], ["x"])
