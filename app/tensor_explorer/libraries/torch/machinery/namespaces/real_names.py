"""The names that the real PyTorch has. tests/fidelity/torch_names.py writes the JSON file.

It is read on import, so that no run has to open a file.
"""

import json
import pkgutil

_DATA = json.loads(pkgutil.get_data(__name__, "real_names.json") or b"")

PYTORCH_NAMES: dict[str, list[str]] = _DATA["names"]
"""The attributes of each module or class, such as "torch.nn" or "torch.Tensor"."""
LAYERS_BY_FILE: dict[str, list[str]] = _DATA["layers"]
"""The layers that each file of `torch.nn.modules` defines."""
