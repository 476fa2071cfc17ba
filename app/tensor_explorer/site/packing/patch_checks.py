"""Checks at build time that our uses of third-party packages' private APIs (patches) still work.

inside_pyodide.py calls `check_patches` once it has loaded the app with the browser's pinned wheels.
Each check returns whether it holds. A patch that raises when it no longer fits needs no check if
loading the app already runs it.
"""

import json
from collections.abc import Callable

import numpy as np

from ...explorers import open_explorer
from ...explorers.playground.runs import run_code
from ...live import loading
from ...live.bridge import Bridge
from ...running.limits import memory
from .patches import PatchError


def _packages_load_in_chunks() -> bool:
    return not loading.imported_too_early


def _panel_fetches_no_stylesheets() -> bool:

    return "stylesheets" not in json.dumps(json.loads(Bridge().render(with_view=True))["readout"])


def _param_updates_values_together() -> bool:
    explorer, calls = open_explorer("image-batch", {}), list[object]()
    explorer.param.watch(lambda *events: calls.append(events), ["index", "n"])
    explorer.param.update(index=(4, 0, 0, 0), n=5)  # This index is valid only with this n.
    return len(calls) == 1 and explorer.settings()["index"] == "(4, 0, 0, 0)"


def _operations(code: str) -> list[str]:
    trace = run_code(code, seconds=60)
    if trace.error:
        raise RuntimeError(trace.error.message)
    return [step.operation for step in trace.steps]


def _einops_calls_are_steps() -> bool:
    tensors = ("np.ones((2, 3))", "torch.ones(2, 3)", "torch.nn.Parameter(torch.ones(2, 3))")
    runs = (_operations(f"rearrange({tensor}, 'a b -> (b a)')") for tensor in tensors)
    return all(operations[-1] == "reshape" for operations in runs)


def _einops_layers_run() -> bool:
    code = """
from einops.layers.torch import EinMix, Rearrange, Reduce
mix = EinMix('b (i j) -> b o', weight_shape='i j o', bias_shape='o', i=1, j=2, o=4)
model = torch.nn.Sequential(Rearrange('a b -> b a'), mix, Reduce('b o -> o', 'sum'))
assert model(torch.ones(2, 3)).shape == (4,) and len([*model.parameters()]) == 2
"""
    return len(_operations(code)) > 1


def _memory_limit_holds() -> bool:
    size = memory.HEADROOM * 3 // 5

    def can_allocate(count: int) -> bool:
        try:
            np.empty(count, np.uint8)
        except MemoryError:
            return False
        return True

    # The limit has to start from what is in use. Memory that is never written to costs nothing.
    _in_use = np.empty(size, np.uint8)
    with memory.limited():
        return can_allocate(size) and not can_allocate(2 * size)


CHECKS: dict[str, Callable[[], bool]] = {
    "the import order of Bokeh and Panel, in live/loading.py": _packages_load_in_chunks,
    "Panel's stylesheets, in live/panel_view.py": _panel_fetches_no_stylesheets,
    "param's `update`, in explorers/shared/": _param_updates_values_together,
    "einops' backends, in running/ and libraries/torch/": _einops_calls_are_steps,
    "einops' layers, in libraries/torch/": _einops_layers_run,
    "Pyodide's allocator, in running/limits/memory.py": _memory_limit_holds,
}


def check_patch(patch: str) -> None:
    try:
        holds = CHECKS[patch]()
    except Exception as error:
        raise PatchError(f"{patch},", f"its check raised {error!r}.") from error
    if not holds:
        raise PatchError(f"{patch},", "it has no effect.")


def check_patches() -> None:
    for patch in CHECKS:
        check_patch(patch)
