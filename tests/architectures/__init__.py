"""Checks the watcher on models that we did not write. Importing this makes timm importable."""

import os
import sys
from pathlib import Path
from types import ModuleType

os.environ |= {"HF_HUB_OFFLINE": "1", "TRANSFORMERS_VERBOSITY": "error"}
# The Makefile says why timm and torchvision are here. timm needs none of torchvision's compiled
# operators, and this is the module that fails where they do not load.
sys.path.append(str(Path(sys.prefix, "vision")))
sys.modules["torchvision._meta_registrations"] = ModuleType("torchvision._meta_registrations")
