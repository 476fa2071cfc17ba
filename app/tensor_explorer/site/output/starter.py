"""Copies the starter lesson into a new course, for `tensor-explorer new`."""

import shutil
from pathlib import Path

from ...locations import STATIC
from ..errors import BuildError


def write_starter(folder: Path) -> list[Path]:
    copies = {source: folder / source.name for source in sorted((STATIC / "starter").iterdir())}
    for target in copies.values():
        if target.exists():
            raise BuildError(f"{target} is there already, so nothing was written.")
    folder.mkdir(parents=True, exist_ok=True)
    return [shutil.copyfile(source, target) for source, target in copies.items()]
