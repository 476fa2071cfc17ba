"""A patch on a third-party package that no longer fits stops the build, and is named."""

import os
import shutil
import sys
from contextlib import nullcontext

import pytest
from einops import _backends
from param.parameterized import Parameters

from tensor_explorer.cli import main
from tensor_explorer.explorers import open_explorer
from tensor_explorer.live import loading
from tensor_explorer.running.limits import memory
from tensor_explorer.site.packing import archives, cache, downloads, patch_checks
from tensor_explorer.site.packing.numpy_patches import patch_numpy
from tensor_explorer.site.packing.patches import BOKEH_SCRIPT, PatchError


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """A copy of the browser's packages, which the build packs into an empty cache."""
    copy = tmp_path / "packages"
    shutil.copytree(downloads.site_packages(), copy / "wheels", copy_function=link_or_copy)
    shutil.copytree(downloads.node_modules() / "pyodide", copy / "pyodide")
    monkeypatch.setattr(archives, "site_packages", lambda: copy / "wheels")
    monkeypatch.setattr(archives, "node_modules", lambda: copy)
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    return copy


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:  # The cache is on another disk.
        shutil.copy(source, target)


def edit(paths, old, new):
    matching = {path: content for path in paths if old.encode() in (content := path.read_bytes())}
    assert matching
    for path, content in matching.items():
        path.unlink()  # It may be a hard link into the real cache.
        path.write_bytes(content.replace(old.encode(), new.encode()))


@pytest.fixture
def build_error(tmp_path, capsys):
    def build():
        (tmp_path / "course").mkdir()
        (tmp_path / "course/one.md").write_text("# One\n\n## Step\n\n```explorer slicing\n```\n")
        assert main(["build", str(tmp_path / "out"), "--lessons", str(tmp_path / "course")]) == 1
        assert not (tmp_path / "out").exists()
        return capsys.readouterr().err

    return build


@pytest.mark.parametrize(
    ("files", "old", "new", "patch"),
    [
        (f"wheels/{BOKEH_SCRIPT}", '], 0, {"main":', '],0,{"main":', "Bokeh's entry point"),
        (f"wheels/{BOKEH_SCRIPT}", '"models/tools/index"', '"tools/index"', "Bokeh's bundle"),
        ("pyodide/pyodide.asm.mjs", "export default _create", "void _create", "Pyodide's scripts"),
        pytest.param(
            *("pyodide/pyodide.js", "_loadSnapshot", "_restore", "restoring Pyodide's snapshot"),
            marks=pytest.mark.sweep,
        ),
        pytest.param(
            *("wheels/panel/**/*.py", "_process_param_change", "_translate", "Panel's stylesheets"),
            marks=pytest.mark.sweep,
        ),
    ],
)
def test_a_changed_package_stops_the_build(packages, build_error, files, old, new, patch):
    edit(packages.glob(files), old, new)
    assert f"The patch for {patch}" in build_error()


def test_a_stub_for_a_module_that_has_gone_stops_the_build(packages, build_error):
    (packages / "wheels/panel/pipeline.py").unlink()
    assert "The patch for panel.pipeline no longer fits" in build_error()


def test_numpy_is_not_patched_twice(packages):
    with pytest.raises(PatchError, match="NumPy's discover_descriptor_from_pylong no longer fits"):
        patch_numpy(packages / "wheels")


def import_panel_early(monkeypatch):
    monkeypatch.setattr(loading, "imported_too_early", ["panel"])


def use_params_own_update(monkeypatch):
    monkeypatch.setattr(type(open_explorer("slicing", {}).param), "update", Parameters.update)


def hide_our_backends_from_einops(monkeypatch):
    monkeypatch.setattr("einops.einops.get_backend", lambda tensor: _backends.NumpyBackend())


def rename_a_method_of_einops_layers(monkeypatch):
    monkeypatch.delattr("einops.layers.RearrangeMixin._apply_recipe")


def ignore_the_memory_limit(monkeypatch):
    monkeypatch.setattr(memory, "limited", nullcontext)


@pytest.mark.parametrize(
    ("name", "breakage"),
    [
        ("the import order", import_panel_early),
        ("param's `update`", use_params_own_update),
        ("einops' backends", hide_our_backends_from_einops),
        ("einops' layers", rename_a_method_of_einops_layers),
        pytest.param(
            *("Pyodide's allocator", ignore_the_memory_limit),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has such a limit"),
        ),
    ],
)
def test_a_check_passes_until_its_patch_has_no_effect(monkeypatch, name, breakage):
    [patch] = (each for each in patch_checks.CHECKS if each.startswith(name))
    patch_checks.check_patch(patch)
    breakage(monkeypatch)
    with pytest.raises(PatchError, match=f"The patch for {name}"):
        patch_checks.check_patch(patch)
