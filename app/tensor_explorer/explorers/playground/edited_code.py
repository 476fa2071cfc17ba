"""Applies a button in a lesson's text to the learner's version of the lesson's code."""

from collections.abc import Mapping

from ...core import TensorError
from ..shared.parsing import normalise_text
from .drawing.side_by_side import SideBySide, TensorSpec
from .explorer import Playground


def apply_to_edited_code(playground: Playground, changes: Mapping[str, str]) -> Playground:
    """Apply a button's settings, or raise a TensorError that says why they do not fit the code."""
    if playground.run == "no":
        raise TensorError("Your code has not been run. Run it, and press the button again.")
    others = {name: text for name, text in changes.items() if name != "show"}
    try:
        playground = playground.apply_settings(others)
        if "show" in changes:
            _show(playground, changes["show"])
    except TensorError as error:
        raise TensorError(f"This button does not fit your code. {error}") from error
    return playground


def _show(playground: Playground, expression: str) -> None:
    """Select an element such as `y[1]`, in whichever step the edited code has that tensor."""
    name, bracket, rest = (part.strip() for part in normalise_text(expression).partition("["))
    if not name.replace(".", "").isidentifier():
        return playground.show(expression)  # A bare index is one of the selected tensor.
    trace = playground.trace
    found = next(iter(SideBySide(trace, [TensorSpec("", name, ())]).found.values()), None)
    if found is None:
        verb = "fails before it makes" if trace.error else "has no tensor"
        raise TensorError(f"It {verb} {name}.")
    is_listed = any(spec.name == name for spec in playground.tensors)
    place = {"operation": found.step.number, "anchor": found.step.number, "operand": found.key}
    playground.change({**place, "view": playground.view if is_listed else "steps"})
    return playground.show(bracket + rest or "[()]")
