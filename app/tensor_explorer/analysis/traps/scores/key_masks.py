"""Finds masks that hide the wrong keys or none, such as those given to an attention layer."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....traces import properties as facts
from ....traces.model import Operand, Step, Trap
from ..arguments import rewrite_input
from ..fixes import Rewrite
from ..formatting import axis_of, shape_of
from ..history import Found, History, is_elementwise, main_input, only_moves
from .tensors import HIDING, Cells, cells_of, compact_values, hides_zeros, is_mask, varies


def weak_mask_trap(text: str, rewrite: Rewrite) -> Trap:
    title = "This mask hides nothing"
    return Trap(text, kind="weak-mask", title=title, meant=rewrite.meant, fix=rewrite.edit)


def misdirected_mask_trap(
    step: Step,
    mask: Operand,
    hidden: Cells,
    lane: int,
    others: Sequence[Cells | None],
    history: History,
) -> Trap | None:
    """Flag a mask that hides whole rows and no keys, or the real keys in place of the padding."""
    if not hidden.any():
        return _empty_triangle(mask, history)
    if hidden.all() and mask.tensor.layout.size > 1 and not any(x is None for x in others):
        text = "Is this mask the wrong way round? It hides every entry, so no score counts."
        return Trap(text, kind="inverted-mask", title="This mask hides everything")
    if lane == -1 and hidden[..., -1].all() and _triangle_behind(mask, history):
        attends = step.fact(facts.Attends)
        scores = None if attends else main_input(step)
        given = (attends.key, attends.time) if attends else (scores or step.output, -1)
        rows, columns = (1, 1, *mask.tensor.shape)[-2:]
        if trap := _unseen_keys(rows, columns, *given):
            return trap
    along = [axis for axis in range(-hidden.ndim, 0) if varies(hidden, axis)]
    if lane in along:
        return _inverted(step, mask, np.moveaxis(hidden, lane, -1), history)
    rank = max(len(step.output.axes), hidden.ndim) if is_elementwise(step) else hidden.ndim
    queries = [axis for axis in along if axis > -rank]
    if not queries or any(x is None or not varies(x, queries[-1]) for x in others):
        return None
    text = (
        f"Was this mask meant to hide keys? It is {shape_of(mask)} and the same all along the axis "
        f"of the softmax, so it hides whole rows, along {axis_of(mask, hidden.ndim + queries[-1])}."
        " Every other row still sees every key."
    )
    meant, edit = Rewrite()
    if {queries[-1], lane} == {-1, -2}:
        meant, edit = rewrite_input(step, mask, "{}.swapaxes(-1, -2)")
    return Trap(
        text, kind="query-mask", title="This mask hides rows, not keys", meant=meant, fix=edit
    )


def _empty_triangle(mask: Operand, history: History) -> Trap | None:
    """Flag a mask that was made from a triangle, and yet hides no entry."""
    triangle, sides = _triangle_behind(mask, history), mask.tensor.shape[-2:]
    if not triangle or len(sides) < 2:
        return None
    rows, columns = sides
    if 1 < rows < columns == triangle.diagonal + (not triangle.is_upper):
        text = (
            f"Was this mask meant to hide later keys? Its triangle is offset by all {columns} "
            f"keys, so the {rows} new tokens see each other. Offset it by the {columns - rows} "
            "keys that were in the cache."
        )
        return weak_mask_trap(text, Rewrite())
    if abs(triangle.diagonal) > 1 or not rows == columns > 2:
        return None
    text = (
        "Was this mask meant to hide a triangle? It is made from one, but by now all its entries "
        "are alike, so it hides none. Check what it is filled with, cast to and compared with."
    )
    return weak_mask_trap(text, Rewrite())


def _unseen_keys(queries: int, keys: int, given: Operand, time: int) -> Trap | None:
    """Flag a causal mask that hides the last keys from all, unless these are still empty."""
    values = compact_values(given)
    if queries >= keys or values is None or not values.take(-1, time).any():
        return None
    text = (
        f"Were the last keys meant to be seen? There are {keys} keys and only {queries} of them "
        "have a query. The causal mask lines the first query up with the first key, so none sees "
        "the last. With a cache, the mask must be offset by its length."
    )
    return Trap(text, kind="unseen-keys", title="A causal mask hides the newest keys")


def _triangle_behind(mask: Operand, history: History) -> facts.Triangle | None:
    made = history.behind(mask, lambda x: not x.fact(facts.Triangle) and _is_plain(x))
    return made.fact(facts.Triangle) if made else None


def _is_plain(step: Step) -> bool:
    """Whether a step changes a mask without joining it with another."""
    return only_moves(step) or bool(
        is_elementwise(step) and (len(step.inputs) == 1 or step.fact(facts.Fills))
    )


def _inverted(step: Step, mask: Operand, hidden: Cells, history: History) -> Trap | None:
    """Flag a mask that hides the start of each sequence, where that is surely not the padding."""
    if any(varies(hidden, axis) for axis in range(1 - hidden.ndim, -1)):
        return None
    rows = hidden.reshape(-1, hidden.shape[-1])
    counts = rows.sum(1)
    is_triangle = (
        len(rows) > 2 and (np.abs(np.diff(counts)) == 1).all() and len(rows) == rows.shape[1]
    )
    if is_triangle or not counts.all() or (rows[:, 1:] > rows[:, :-1]).any():
        return None
    if not rows.all(1).any() and not _shows_one_id(mask, rows, history):
        return None
    text = (
        "Is this mask the wrong way round? It hides the start of every sequence and shows only "
        "the end, which looks like the padding."
    )
    if attends := step.fact(facts.Attends):
        text += f" Here True {'hides a key' if attends.true_hides else 'lets a key be seen'}."
    meant, edit = rewrite_input(step, mask, "~{}") if mask.tensor.dtype.kind == "b" else Rewrite()
    title = "This mask hides the real entries"
    return Trap(text, kind="inverted-mask", title=title, meant=meant, fix=edit)


def _shows_one_id(mask: Operand, hidden: Cells, history: History) -> bool:
    """Whether a mask was made from tokens, and shows the one token that it compares them with."""
    for step in history.trail(mask):
        source = main_input(step)
        if source is None or not (only_moves(step) or is_elementwise(step)):
            break
        ids = compact_values(source) if step.fact(facts.Compares) else None
        if ids is not None and ids.dtype.kind in "iu" and ids.size == hidden.size:
            ids = ids.reshape(hidden.shape)
            if len(np.unique(ids[~hidden])) == 1 < len(np.unique(ids[hidden])):
                return True
    return False


def attention_mask_traps(history: History) -> Iterator[Found]:
    """Check the masks that are given to an attention layer or function."""
    judged: dict[object, Trap | None] = {}
    for step in history.steps:
        for attends in (each for each in step.properties if isinstance(each, facts.Attends)):
            sizes = (each.tensor.shape[attends.time] for each in (attends.query, attends.key))
            is_implied = attends.is_causal and not attends.mask
            if is_implied and (
                trap := _unseen_keys(next(sizes), next(sizes), attends.key, attends.time)
            ):
                yield step, trap
            for mask in filter(None, (attends.mask, attends.padding)):
                if (key := (step.span, mask.key)) not in judged:
                    judged[key] = _given_mask_trap(step, attends, mask, history)
                if trap := judged[key]:
                    yield step, trap


def _given_mask_trap(
    step: Step, attends: facts.Attends[Operand], mask: Operand, history: History
) -> Trap | None:
    if mask.tensor.dtype.kind == "b":
        hidden = cells_of(mask, attends.true_hides)
    elif is_mask(mask, history) and not ((zeros := cells_of(mask, 0)) is not None and zeros.all()):
        text = (
            "Was this mask meant to hide keys? It holds 0 and 1 as floats, which are added to the "
            "scores, so every key still gets weight. Give booleans, or 0 and -inf."
        )
        if (zeros_hide := hides_zeros(mask)) is None:
            return weak_mask_trap(text, Rewrite())
        template = "{} == 0" if zeros_hide == attends.true_hides else "{}.bool()"
        return weak_mask_trap(text, rewrite_input(step, mask, template))
    else:
        hidden = None if (values := compact_values(mask)) is None else values <= HIDING
    if hidden is None or not hidden.ndim:
        return None
    return misdirected_mask_trap(step, mask, hidden, -1, [None] if attends.padding else [], history)
