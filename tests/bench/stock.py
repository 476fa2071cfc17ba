"""Packs the baseline the stock way: the same Pyodide, and whole packages as source."""

import re
import shutil
import zipfile
from pathlib import Path

from tensor_explorer.site.packing.downloads import node_modules, site_packages

# The wheels that `panel convert` installs have no scripts or tests in them either.
_LEFT_OUT = re.compile(r"^bokeh/server/static/|^panel/dist/(?!css/)|/tests/|\.data/|^einops")


def build_baseline(folder):
    shutil.copytree(Path(__file__).with_name("baseline"), folder)
    shutil.copytree(node_modules() / "pyodide", folder, dirs_exist_ok=True)
    wheels = site_packages()
    for name in ("bokeh.min.js", "bokeh-widgets.min.js"):
        shutil.copy(wheels / "bokeh/server/static/js" / name, folder)
    shutil.copy(wheels / "panel/dist/panel.min.js", folder)
    [version] = (path.stem.removeprefix("panel-") for path in wheels.glob("panel-*.dist-info"))
    for styles in ("css", "bundled/theme"):
        shutil.copytree(wheels / "panel/dist" / styles, folder / "cdn" / version / "dist" / styles)
    with zipfile.ZipFile(folder / "packages.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in wheels.rglob("*"):
            name = path.relative_to(wheels).as_posix()
            if path.is_file() and not _LEFT_OUT.search(name):
                archive.write(path, name)
    return folder
