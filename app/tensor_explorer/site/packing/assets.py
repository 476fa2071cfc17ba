"""Collects the files that every site has: scripts, styles, fonts, archives and licences."""

import json
import shutil
from pathlib import Path

from ...locations import PREPACKED, PROJECT, STATIC
from .archives import app_archives, runtime_archives, write_archives
from .cache import cached, fingerprint, run_tool
from .downloads import NPM_LOCK, REQUIREMENTS, node_modules, site_packages

_BUNDLER = Path(__file__).with_name("bundle.mjs")
_FONTS = {
    "Inter": "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2",
    "JetBrains Mono": (
        "@fontsource-variable/jetbrains-mono/files/jetbrains-mono-latin-wght-normal.woff2"
    ),
    # A browser fetches a font only for text that uses it, so this costs nothing without formulas.
    "STIX Two Math": "@fontsource/stix-two-math/files/stix-two-math-latin-400-normal.woff2",
}
_INLINED = (
    "early.js",
    "site.css",
    "readout.css",
    "embed.css",
    "contents.css",
    "prose.css",
    "playground.css",
    "reload.js",
    "service-worker.js",
)
ELEMENT = "tensor-explorer.js"
"""The script of <tensor-explorer>. Other sites load it, so its address never changes."""
_PYODIDE_NOTICE = """\
Pyodide is under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/
Its source is at https://github.com/pyodide/pyodide, and it is shipped here unchanged.
It includes CPython and its standard library, copyright the Python Software Foundation, under the
PSF License Agreement. That and the notices of the libraries within CPython are at
https://docs.python.org/3.14/license.html. Part of the library is shipped as bytecode.
"""


def asset_sources() -> list[Path]:
    """Pack all assets, and return their paths. A wheel from `make dist` has them ready."""
    folders = (
        [PREPACKED] if PREPACKED.is_dir() else [runtime_archives(), app_archives(), _bundles()]
    )
    return [path for folder in folders for path in sorted(folder.iterdir())]


class Assets:
    """The assets and their addresses in a site, which hold a hash so that browsers can cache them.

    `files` maps each address to its source. Pages inline the other assets, with `text`.
    """

    def __init__(self) -> None:
        self._sources = {path.name: path for path in asset_sources()}
        addresses = {
            name: f"assets/{path.stem}-{fingerprint([path])}{path.suffix}"
            for name, path in self._sources.items()
            if name not in _INLINED
        } | {"element.js": ELEMENT}
        self.files = {address: self._sources[name] for name, address in addresses.items()}
        self.script, self.licences = addresses["main.js"], addresses["licences.txt"]
        self.fonts = {family: addresses[Path(file).name] for family, file in _FONTS.items()}
        self.archives = {
            path.stem: {"path": address, "bytes": path.stat().st_size}
            for address, path in self.files.items()
            if path.suffix == ".bin"
        }
        self.icon = (STATIC / "icon.svg").read_text("utf-8").strip()

    def text(self, name: str) -> str:
        return self._sources[name].read_text("utf-8").strip()


def _bundles() -> Path:
    """The folder of bundled scripts and styles, with the fonts and the licences."""

    def bundle(folder: Path) -> None:
        modules = node_modules()
        run_tool(["node", _BUNDLER, modules, STATIC, folder])
        editor = folder / "editor.js"
        write_archives(folder, editor={editor.name: editor.read_bytes()})
        editor.unlink()
        for file in _FONTS.values():
            shutil.copy(modules / file, folder)
        (folder / "licences.txt").write_text(_licences(modules), "utf-8-sig")

    sources = sorted([*STATIC.glob("js/**/*.js"), *STATIC.glob("css/**/*.css")])
    inputs = [
        Path(__file__),
        Path(__file__).with_name("archives.py"),
        _BUNDLER,
        NPM_LOCK,
        REQUIREMENTS,
        *sources,
    ]
    return cached("bundles", inputs, "Bundling scripts and styles", bundle)


def _licences(modules: Path) -> str:
    """The notices of everything that a visitor downloads."""
    locked = json.loads(NPM_LOCK.read_bytes())["packages"]
    folders = sorted(site_packages().glob("*.dist-info")) + [
        modules.parent / name
        for name, entry in locked.items()
        if name and not entry.get("dev") and "esbuild" not in name
    ]
    notices = {
        "Tensor Explorer": (PROJECT / "LICENSE").read_text("utf-8"),
        "Pyodide": _PYODIDE_NOTICE,
        "Changes to NumPy": "This copy is patched so that its default integer has 64 bits.\n",
        "Changes to Bokeh": "Its script is patched so that its modules can be loaded in parts.\n",
    }
    for folder in folders:
        files = sorted({*folder.glob("LICEN[CS]E*"), *folder.glob("licenses/**/*")})
        texts = [path.read_text("utf-8", "replace") for path in files if path.is_file()]
        if texts:
            name = (
                folder.as_posix().rpartition("node_modules/")[2]
                if modules in folder.parents
                else folder.stem
            )
            notices[name] = "\n\n".join(texts)
    return "\n\n".join(
        f"{'=' * 79}\n{name}\n{'=' * 79}\n\n{text}" for name, text in notices.items()
    )
