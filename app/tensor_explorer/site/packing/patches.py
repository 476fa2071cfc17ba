"""Edits third-party files as they are packed, and stops the build if an edit no longer fits.

Every use of a private part of Bokeh, Panel, param, einops, NumPy or Pyodide is checked whenever the
runtime is packed: here if the files can tell, in patch_checks.py if Python has to run, and in
check-start.mjs for the way that Pyodide is started.
"""

import json
from pathlib import Path

from ...live.module_stubs import NUMPY_DOCSTRING_MODULES, UNUSED_PANEL_MODULES
from ..errors import BuildError

BOKEH_SCRIPT = "bokeh/server/static/js/bokeh.min.js"
_PLUGIN_SCRIPTS = ("bokeh/server/static/js/bokeh-widgets.min.js", "panel/dist/panel.min.js")
_BOKEH_MODULES = ("index", "models/annotations/index", "models/glyphs/index", "models/tools/index")
"""BokehJS's largest modules, in the order in which its main module would load them."""
_BOKEH_INTERNALS = (
    "main.require =",
    "main.register_plugin =",
    "apply_json_patch(",
    "get_model_by_name(",
    '"ColumnsPatched"',
)
"""What runtime/scripts.js and the scripts in explorer/ use of BokehJS, as its bundle spells it."""
_CANVASES = (
    b"prepare(){const{ctx:t,hidpi:e,pixel_ratio:i}=this;",
    b'text_width=(()=>{const t=document.createElement("canvas").getContext("2d");',
)
"""Where BokehJS has the canvas that it draws text on, and the one that it measures text on."""
_EXACT_TEXT = b't.textRendering="geometricPrecision";'
"""Linux rounds each letter's width on a canvas, and words that are placed one by one then touch."""


class PatchError(BuildError):
    """A patch on a third-party package does not fit the pinned version of that package."""

    def __init__(self, patch: str, reason: str) -> None:
        super().__init__(f"The patch for {patch} no longer fits: {reason}")


def replace_once(content: bytes, old: bytes, new: bytes, patch: str) -> bytes:
    """Replace `old`, which must occur exactly once. `patch` names the edit in the error."""
    if (count := content.count(old)) != 1:
        raise PatchError(patch, f"{old!r} occurs {count} times, and should occur once.")
    return content.replace(old, new)


def check_stubbed_modules(site_packages: Path) -> None:
    """Require each stubbed module to exist, since a stub for a renamed one would save nothing."""
    for name in (*UNUSED_PANEL_MODULES, *NUMPY_DOCSTRING_MODULES):
        path = site_packages.joinpath(*name.split("."))
        if not (path.is_dir() or path.with_suffix(".py").is_file()):
            raise PatchError(name, "live/module_stubs.py lists it, but there is no such module.")


def view_scripts(site_packages: Path) -> dict[str, bytes]:
    """The files of the "view" archive, in the order in which runtime/scripts.js takes them.

    Bokeh's script would load all its 600 modules at once, and hold up a click for as long. So its
    entry point is changed to a tiny module, and the page loads the large ones one by one.
    """
    original = (site_packages / BOKEH_SCRIPT).read_bytes()
    entry, tiny_entry = b'], 0, {"main":', b'], "version", {"main":'
    bokeh = replace_once(original, entry, tiny_entry, "Bokeh's entry point")
    for canvas in _CANVASES:
        bokeh = replace_once(bokeh, canvas, canvas + _EXACT_TEXT, "the width of Bokeh's letters")
    for text in (*(f'"{name}":' for name in ("version", *_BOKEH_MODULES)), *_BOKEH_INTERNALS):
        if text.encode() not in bokeh:
            raise PatchError("Bokeh's bundle", f"{text} is not in {BOKEH_SCRIPT}.")
    plugins = ((site_packages / path).read_bytes() for path in _PLUGIN_SCRIPTS)
    scripts = {f"{number}.js": script for number, script in enumerate([bokeh, *plugins], 1)}
    return {"0.json": json.dumps(_BOKEH_MODULES).encode(), **scripts}
