"""A project of several files, checked by `explain --real` and by `trace()`."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
import torch._dynamo  # An optimizer imports this, which is slow while it is watched.

import tensor_explorer
from tensor_explorer.cli import main

PROJECT = Path(__file__).with_name("project")
MODEL = str(Path("net/model.py"))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROJECT, tmp_path / "project"))
    yield
    for name in ("net", "net.model"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("engine", [[], ["--real"]], ids=["simulated", "real"])
@pytest.mark.parametrize(
    ("bug", "start"),
    [
        ("", ""),
        ("ignored", ""),
        ("scramble", f"{MODEL}:19:28: reshape-scramble"),
        ("leak", f"{MODEL}:25:32: future-leak"),
        ("stale", "train.py:18:53: gradient-not-cleared"),
    ],
)
def test_the_gate_finds_each_bug(capfd, engine, bug, start):
    words = ["--traps", *(engine or ["--seconds", "60"]), "train.py", "--", "--bug", bug]
    status = main(["explain", *words])
    out, err = capfd.readouterr()
    assert (status, out[: len(start) or None], err) == (3 if start else 0, start, "")


@pytest.fixture
def installed(monkeypatch):
    Path("site-packages").mkdir()
    Path("net").rename("site-packages/net")
    monkeypatch.syspath_prepend("site-packages")
    return __import__("net.model").model


def test_an_installed_package_is_followed_only_if_it_is_included(installed):
    files = {}
    for include in ((), "net", ["einops", "net.model"]):
        with tensor_explorer.trace(include=include) as traced:
            installed.Attention("leak")(torch.randn(2, 5, 12))
        files[len(include)] = "model.py" in repr(traced)
    assert files == {0: False, 3: True, 2: True}
    [trap] = traced.traps
    assert (trap.file, trap["line"]) == (str(Path("site-packages", MODEL)), 25)
    assert [*json.loads(json.dumps(trap))] == ["file", "line", "kind", "text", "fix"]


def test_bad_uses_are_explained():
    with pytest.raises(ValueError, match="Cannot include 'no_such_package'"):
        tensor_explorer.trace(include="no_such_package")
    with tensor_explorer.trace() as traced, pytest.raises(RuntimeError, match="after the `with`"):
        _ = traced.traps
    assert traced.traps == []


def test_the_results_of_a_librarys_function_are_not_guessed():
    source = (
        "def f(x):\n    out = x.t()\n    loss = out.sum()\n    x.unsqueeze(0)\n    return out, loss"
    )
    source += "\nimport torch\nclass Net(torch.nn.Module):\n    forward = staticmethod(f)"
    exec(compile(source, "<library>", "exec"), library := {})
    with tensor_explorer.trace() as traced:
        out, loss = library["f"](torch.ones(2, 3))
        both = library["f"](out)
        library["Net"]()(both[1] + loss)
    first, second, third = repr(traced).split("\n")[1:4]
    assert first.endswith("  out (3, 2), loss ()")
    assert second.endswith("(out)")
    assert third.endswith("  2 × ()")


def test_annotations_name_axes_under_a_type_checker():
    from jaxtyping import Float, jaxtyped

    @jaxtyped(typechecker=None)
    def pool(x: Float[torch.Tensor, "rows cols"]) -> Float[torch.Tensor, " kept"]:
        y = x.t()
        return y.sum(1)

    with tensor_explorer.trace() as traced:
        pool(torch.ones(2, 3))
    assert "(cols=3, rows=2)" in repr(traced)
