"""Builds a wheel that carries the packed assets. `make dist` runs it; see hatch_build.py too."""

import os
import subprocess
import sys

from ...locations import PROJECT
from .assets import asset_sources

if __name__ == "__main__":
    packed = {"TENSOR_EXPLORER_ASSETS": "\n".join(map(str, asset_sources()))}
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", sys.argv[1], str(PROJECT)]
    sys.exit(subprocess.run(command, env=os.environ | packed).returncode)
