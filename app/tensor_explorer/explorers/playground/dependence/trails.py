"""Shows a *trail*: the steps by which a cell's position of the input reaches that of the result."""

from ....analysis.dependence.model import Trail
from ....core.errors import counted
from ....scene.model import Choice, Remark
from ....scene.text import RichText, TextRun, plain_text
from ....traces.model import Step
from ..controls.cards import PAGE, card_label
from ..defaults import default_index


def with_cause(trail: Trail) -> Trail:
    """A trail that has its cause among its steps, as it may not if that only makes a mask."""
    if any(step is trail.cause for step, _ in trail.hops):
        return trail
    hops = [*trail.hops, (trail.cause, default_index(trail.cause))]
    return trail._replace(hops=sorted(hops, key=lambda hop: hop[0].number))


def trail_cards(trail: Trail, hop: int) -> Choice:
    """A card for the grids, and one for each step near `hop`, which is 0 for the grids."""
    steps = [step for step, _ in trail.hops]
    cause = steps.index(trail.cause)
    # Beside the grids, the cause comes first, so that it is in view on a phone.
    start = max(hop - 1 - PAGE // 2, 0) if hop else cause * (cause > 1)
    stop = min(start + PAGE, len(steps))
    cards, marks = {"0": "Grids"}, {}
    if start:
        cards[str(start)], marks[str(start)] = counted(start, "step"), "fold"
    cards |= {str(place + 1): card_label(steps[place]) for place in range(start, stop)}
    if rest := len(steps) - stop:
        cards[str(stop + 1)], marks[str(stop + 1)] = counted(rest, "step"), "fold"
    captions = {str(cause + 1): [TextRun("cause", "wrong", True)]} if start <= cause < stop else {}
    return Choice("hop", "Steps on the way", str(hop), cards, "cards", marks, captions)


def cause_remark(trail: Trail, is_marked: bool) -> Remark:
    """A sentence on where the change passes from one position to the other."""
    what = "The leak starts" if is_marked else "The two positions meet"
    text: RichText = [what, _place(trail.cause), ". The cards show each step."]
    return Remark(text, "warning" if is_marked else "note", is_first=True)


def hop_remark(trail: Trail, hop: int, cell: RichText) -> Remark:
    """A sentence on one step of the way, whose selected element is one that the change moved."""
    step, cause = trail.hops[hop - 1][0], trail.cause
    if step is cause:
        state = "This step is the cause."
    elif step.number < cause.number:
        state = (
            f"The change has reached the selected element. The cause comes later{_place(cause)}."
        )
    else:
        state = f"The change has reached the selected element. The cause was{_place(cause)}."
    article = "The " if plain_text(cell).startswith("result") else ""
    return Remark([article, *cell, f". {state}"], "note", is_first=True)


def _place(step: Step) -> str:
    line = f" on line {step.span.line}" if step.span else ""
    return f"{line}, in {step.source or step.operation}"
