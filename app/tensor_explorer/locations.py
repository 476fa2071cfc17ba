"""Paths of the project's static files, lessons and cache, in a checkout and once installed."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_BUNDLED = PACKAGE / "bundled"
INSTALLED = _BUNDLED.is_dir()

PROJECT = _BUNDLED if INSTALLED else PACKAGE.parent.parent
STATIC = PROJECT / "static"
LESSONS = PROJECT / "lesson"
PREPACKED = _BUNDLED / "assets"
"""The packed assets. Only a wheel from `make dist` has them, and it needs no Node or network."""

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = _USER_CACHE / "tensor-explorer" if INSTALLED else PROJECT / ".cache"
NPM_PROJECT = CACHE / "npm" if INSTALLED else PROJECT
