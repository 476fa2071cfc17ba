"""Fetches the pinned third-party packages, with pip and npm."""

import shutil
import sys
import zipfile
from pathlib import Path

from ...locations import CACHE, NPM_PROJECT, PROJECT
from ..checksums import is_intact, save_checksum
from ..locking import locked
from .cache import cached, fingerprint, run_tool
from .numpy_patches import patch_numpy

REQUIREMENTS = Path(__file__).with_name("browser-requirements.txt")
WHEEL_SOURCES = [REQUIREMENTS, Path(__file__).with_name("numpy_patches.py")]
"""The files that decide the content of `site_packages()`."""
NPM_LOCK = PROJECT / "package-lock.json"
_PIP_DOWNLOAD = (
    "-m pip download --no-deps --only-binary=:all: --require-hashes --python-version=3.14 "
    "--platform=pyemscripten_2026_0_wasm32 --platform=manylinux2014_x86_64"
)


def site_packages() -> Path:
    """Return a folder with the browser's wheels unpacked in it."""

    def download(folder: Path) -> None:
        wheels = folder.with_name("downloaded")
        run_tool([sys.executable, *_PIP_DOWNLOAD.split(), "-r", REQUIREMENTS, "-d", wheels])
        for wheel in wheels.iterdir():
            with zipfile.ZipFile(wheel) as archive:
                names = [name for name in archive.namelist() if not name.endswith("linux-gnu.so")]
                archive.extractall(folder, names)
        patch_numpy(folder)

    return cached("wheels", WHEEL_SOURCES, "Downloading NumPy, Panel and Bokeh", download)


def node_modules() -> Path:
    """The folder of npm packages, which are installed first if need be."""
    folder = NPM_PROJECT / "node_modules"
    stamp = f".installed-{fingerprint([NPM_LOCK])}"
    with locked(CACHE / "npm.lock"):
        if NPM_PROJECT == PROJECT:
            # A developer's tools write to a checkout's folder, so it has no checksum.
            if not (folder / stamp).exists():
                _install_modules()
                (folder / stamp).touch()
        elif not is_intact(folder, NPM_PROJECT / stamp):
            NPM_PROJECT.mkdir(parents=True, exist_ok=True)
            for name in ("package.json", NPM_LOCK.name):
                shutil.copyfile(PROJECT / name, NPM_PROJECT / name)
            _install_modules()
            save_checksum(folder, NPM_PROJECT / stamp)
    return folder


def _install_modules() -> None:
    print("Downloading Pyodide and the JavaScript tools ...", file=sys.stderr, flush=True)
    run_tool(["npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit"], NPM_PROJECT)
