"""Where the project's own files and its cache are, in a checkout and once installed."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_BUNDLED = PACKAGE / "bundled"
INSTALLED = _BUNDLED.is_dir()

PROJECT = _BUNDLED if INSTALLED else PACKAGE.parent.parent
STATIC = PROJECT / "static"
LESSONS = PROJECT / "lesson"
PREPACKED = _BUNDLED / "assets"
"""Present in a wheel from `make dist`, which therefore needs neither Node nor a network."""

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = _USER_CACHE / "tensor-explorer" if INSTALLED else PROJECT / ".cache"
NPM_PROJECT = CACHE / "npm" if INSTALLED else PROJECT
