"""The cache hands out only what was put into it."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tensor_explorer.locations import STATIC
from tensor_explorer.site.packing import assets, cache, downloads


@pytest.fixture
def made(tmp_path, monkeypatch):
    """A list that grows each time that `result` has to do its work, in a cache of its own."""
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    return []


def result(made, seconds=0):
    def make(folder):
        made.append(folder)
        time.sleep(seconds)
        (folder / "wasm.bin").write_bytes(b"whole")

    folder = cache.cached("runtime", [b"input"], "Packing", make)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"wasm.bin": b"whole"}
    return folder


DAMAGE = {
    "emptied": lambda folder: (folder / "wasm.bin").write_bytes(b""),
    "altered": lambda folder: (folder / "wasm.bin").write_bytes(b"whale"),
    "removed": lambda folder: (folder / "wasm.bin").unlink(),
    "renamed": lambda folder: (folder / "wasm.bin").rename(folder / "other.bin"),
    "added to": lambda folder: (folder / "stray.bin").write_bytes(b"stray"),
    "without checksums": lambda folder: shutil.rmtree(folder.parents[1] / "checksums"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_result_is_made_again_once(made, damage, capsys):
    DAMAGE[damage](result(made))
    assert result(made) == result(made)
    assert len(made) == 2
    assert "does not match its checksum" in capsys.readouterr().err


def test_builds_at_once_make_a_result_once(made):
    with ThreadPoolExecutor() as pool:
        assert len({*pool.map(lambda _: result(made, 0.05), range(3))}) == 1
    assert len(made) == 1


def test_damaged_npm_packages_in_the_cache_are_installed_again(tmp_path, monkeypatch):
    script, installs = tmp_path / "npm/node_modules/pyodide.mjs", []

    def install(*command):
        installs.append(command)
        script.parent.mkdir(exist_ok=True)
        script.write_text("whole")

    monkeypatch.setattr(downloads, "CACHE", tmp_path)
    monkeypatch.setattr(downloads, "NPM_PROJECT", tmp_path / "npm")
    monkeypatch.setattr(downloads, "run_tool", install)
    assert downloads.node_modules() == downloads.node_modules()
    script.write_text("")
    downloads.node_modules()
    assert (script.read_text(), len(installs)) == ("whole", 2)


def test_a_change_to_any_script_or_style_bundles_them_again(monkeypatch):
    monkeypatch.setattr(assets, "cached", lambda name, inputs, doing, make: inputs)
    assert {*STATIC.rglob("*.css"), *STATIC.rglob("*.js")} <= {*assets._bundles()}
