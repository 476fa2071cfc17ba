"""Warns of a `squeeze()` that also removes a batch axis of size 1, which is a likely mistake."""

from ...traces.links import same_order
from ...traces.model import MisplacedElements, Step, Trap
from ...traces.properties import Squeezes
from ...traces.syntax import ancestors, last_name
from .fixes import Rewrite, call_of, method_call, replace_call
from .formatting import shape_of, table
from .history import History, is_elementwise, only_moves


def squeeze_trap(step: Step, history: History) -> Trap | None:
    squeezes, source = step.fact(Squeezes), step.inputs[0]
    old, new = source.tensor.shape, step.output.tensor.shape
    others = [axis - len(old) for axis, size in enumerate(old) if axis and size == 1]
    # Without other axes of size 1, only the first could be meant.
    if not squeezes or squeezes.names_axes or old[:1] != (1,) or not others:
        return None
    if 0 in old or _is_one_on_purpose(step, history):
        return None
    text = (
        f"Was axis 0 a batch of one? squeeze removed every axis of size 1, the first one too: "
        f"{shape_of(source)} became {shape_of(step.output)}. Name the axes to remove."
    )
    axes = others[0] if len(others) == 1 else tuple(others)
    meant, edit = Rewrite()
    if call := call_of(step):
        meant, edit = replace_call(step, call, method_call(step.operation, [axes]))
    elements = tuple(dict.fromkeys([(0,) * len(old), tuple(size - 1 for size in old)]))
    landings = [next(same_order(old, new).targets(element)) for element in elements]
    rows = [(x, landing, (0, *landing)) for x, landing in zip(elements, landings, strict=True)]
    figure = table(("element", "lands at", "belongs at"), rows)
    kept = (1, *new)
    misplaced = MisplacedElements(
        0, elements, same_order(old, kept), kept, (source.axes[0], *step.output.axes)
    )
    return Trap(
        text,
        figure,
        kind="squeezed-batch",
        title="This squeeze removes the first axis too",
        meant=meant,
        fix=edit,
        misplaced=misplaced,
    )


def _is_one_on_purpose(step: Step, history: History) -> bool:
    """Whether the code added the first axis itself, or only shows the result or takes its value."""
    for earlier in history.ancestors(step.inputs[0]):
        if not earlier.inputs or earlier.output.tensor.shape[:1] != (1,):
            break
        before, after = earlier.inputs[0].tensor.layout, earlier.output.tensor.layout
        if before.size == after.size and before.ndim < after.ndim and before.shape[:1] != (1,):
            return True
    ends = [end for end, _ in history.ahead(step, lambda x: only_moves(x) or is_elementwise(x))]
    is_read = not step.output.tensor.shape and not step.place.site.assigned_name
    return all(map(_is_drawn, ends)) if ends else is_read or _is_drawn(step)


def _is_drawn(step: Step) -> bool:
    """Whether a result goes into a picture. Real matplotlib makes no step, so its call tells."""
    site = step.place.site
    calls = map(last_name, (site.node, *ancestors(site.node, site.syntax)))
    return bool(step.paint) or any(name in ("imshow", "matshow") for name in calls)
