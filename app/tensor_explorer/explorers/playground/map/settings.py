"""Keeps the playground's settings `map` and `box` in step with the others."""

from collections.abc import Collection, Mapping
from typing import Any

from ....running.checks import Checks
from ....traces.model import Trace
from .boxes import boxes_of, parts_of
from .view import MapView, Settings, scopes_around

_OF_A_STEP = {"operation", "anchor", "operand", "index", "trap", "view", "tensors"}
"""The settings that lead from the map to a step."""
_CLOSED_BY_THE_MAP: Settings = {"trap": 0, "dependence": 0, "view": "steps"}


def adapted_to_map(checks: Checks, state: Mapping[str, Any], given: Collection[str]) -> Settings:
    """The changes that open a run on its map, and that close one view for another."""
    trace, panels, address, box = checks.trace, state["panels"], state["map"], state["box"]
    model, changes = parts_of(trace), Settings()
    if not model.root:
        return {"map": "auto", "box": ""}
    # A link's part may not be reached, as when time runs out.
    if address == "auto" or (trace.error and address not in ("none", *model.by_address)):
        names_a_step = any(state[name] for name in ("operation", "anchor", "trap", "tensors"))
        is_asked = names_a_step or state["seen"] == "yes" or "index" in given
        is_closed = (is_asked and address == "auto" and "trace" in given) or "layers" not in panels
        address, box = ("none", "") if is_closed else _opening_place(trace, panels)
    elif "map" not in given:
        address = address if _OF_A_STEP.isdisjoint(given) else "none"
    elif "trace" not in given and "trap" not in given:
        changes = {name: x for name, x in _CLOSED_BY_THE_MAP.items() if name not in given}
    _keep_steps(trace, {state["operation"], state["anchor"]}, address)
    if address == "none":
        return changes | {"map": address, "box": ""}
    view = MapView(
        checks, address, "" if trace.error and box not in model.by_address else box, panels
    )
    return changes | {
        "map": view.scope.address,
        "box": (view.selected and view.selected.address) or "",
    }


def _opening_place(trace: Trace, panels: Collection[str]) -> tuple[str, str]:
    """The whole model, with any error selected, unless that happens outside the call."""
    boxes = boxes_of(trace, "traps" in panels)
    root = boxes.parts[0]
    for failed in (pin.part for pin in boxes.pins.get(root, ()) if pin.word == "error"):
        if trace.failed_step not in boxes.model.at_step:
            break  # The map is of an earlier call, whose shapes would mislead.
        return [*scopes_around(failed), failed][0].address, failed.address
    return "none" if trace.failed_step else root.address, ""


def _keep_steps(trace: Trace, numbers: Collection[int], address: str) -> None:
    """Keep the steps of each model's call that has one of these steps, or this part.

    Those of a later call may be only on the tape.
    """
    model = parts_of(trace)
    missing = [number for number in numbers if number and not trace.step(number)]
    parts = [x for step, x in model.at_step.items() if step.number in missing] if missing else []
    for part in filter(None, [*parts, model.by_address.get(address)]):
        call = [*scopes_around(part), part][0]
        for step in () if call.sort == "fold" else {*call.steps}.difference(trace.steps):
            trace.keep(step)
