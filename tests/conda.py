"""Installs programs from conda-forge into .cache/, when a test first needs them."""

import shutil
import subprocess

from filelock import FileLock

from tensor_explorer.locations import CACHE


def conda_environment(*packages):
    """The folder of an environment with these packages. It needs micromamba, once."""
    folder = CACHE / "conda" / "-".join(packages).replace("=", "-")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            assert shutil.which("micromamba"), f"Install micromamba, which fetches {packages}."
            shutil.rmtree(folder, ignore_errors=True)
            options = ["--quiet", "--yes", "--channel", "conda-forge", "--prefix", folder]
            subprocess.run(["micromamba", "create", *options, *packages], check=True)
            (folder / "installed").touch()
    return folder
