"""Puts into a wheel the files that live beside the package in a checkout.

app/tensor_explorer/locations.py finds them there.
"""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = "tensor_explorer/bundled"
SOURCES = ("static", "lesson", "package.json", "package-lock.json", "LICENSE")


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        included = build_data["force_include"]
        included |= {name: f"{BUNDLED}/{name}" for name in SOURCES}
        # `make dist` names the packed files here. Without them, the first build packs its own.
        packed = os.environ.get("TENSOR_EXPLORER_ASSETS", "").splitlines()
        included |= {path: f"{BUNDLED}/assets/{Path(path).name}" for path in packed}
