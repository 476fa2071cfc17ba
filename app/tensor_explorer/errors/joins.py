"""Explains which of the tensors in a cat, a stack or a batch does not fit the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from ..core import Shape
from ..core.errors import counted
from ..traces.model import Clash, Note
from ..traces.note_tables import shape_table

_MAX_ROWS = 6


def failed_join(
    shapes: Mapping[int, Shape], axis: int | None = None, noun: str = "tensor"
) -> list[Note]:
    """Explain why these numbered shapes cannot be joined. They may differ only on `axis`, if given.

    The commonest shape counts as right, and in a tie the first. `noun` is what has these shapes.
    """

    def fixed(shape: Shape) -> tuple[int | None, ...]:
        return tuple(None if own == axis else size for own, size in enumerate(shape))

    kinds = Counter(map(fixed, shapes.values()))
    if len(kinds) < 2:
        return []
    ((usual, count),) = kinds.most_common(1)
    model = next(number for number, shape in shapes.items() if fixed(shape) == usual)
    misfits = [number for number, shape in shapes.items() if fixed(shape) != usual]
    odd, right = shapes[misfits[0]], shapes[model]
    subject = f"{noun.capitalize()} {misfits[0]} (counting from 0)"
    verdict = "is the odd one" if len(misfits) == 1 < count else f"does not fit {noun} {model}"
    others = f"{noun} {model} has" if count == 1 or misfits[1:] else "the others have"
    clashes = []
    if len(odd) != len(right):
        difference = f"{len(odd)} {'axis' if len(odd) == 1 else 'axes'}, and {others} {len(right)}"
    else:
        clashes = [a for a, size in enumerate(fixed(odd)) if size != usual[a]]
        first = clashes[0]
        difference = f"size {odd[first]} on axis {first}, and {others} {right[first]}"
    sentences = [f"{subject} {verdict}: its shape {odd} has {difference}."]
    if misfits[1:]:
        sentences.append(f"In all, {len(misfits)} of the {len(shapes)} do not fit.")
    if axis is not None and clashes:
        sentences.append(f"Sizes may differ only on axis {axis}, along which they are joined.")
    if noun != "item":  # A DataLoader does the joining itself.
        sentences += _remedies(list(shapes.values()), odd, right, axis)
    shown = sorted({model, *misfits[: _MAX_ROWS - 1]})
    table = shape_table({f"{noun} {number}": shapes[number] for number in shown}, clashes)
    marks = [Clash.of_sizes(misfits[0], odd, own, right[own]) for own in clashes]
    marks += [Clash.of_sizes(model, right, own, odd[own]) for own in clashes]
    uneven = Clash(misfits[0], odd, None, f"{counted(len(odd), 'axis', 'axes')} ≠ {len(right)}")
    return [Note("why", " ".join(sentences), table, clashes=marks or [uneven])]


def failed_batch(shapes: Sequence[Shape], indices: Sequence[object] | None) -> list[Note]:
    """Explain why a DataLoader cannot stack a batch. `indices` are its items' in the data set."""
    usual = Counter(shapes).most_common(1)[0][0]
    odd = next(number for number, shape in enumerate(shapes) if shape != usual)
    place = f"Item {odd} of this batch is dataset[{indices[odd]}]. " if indices else ""
    advice = "Give every item one shape in __getitem__, or pad them in a collate_fn."
    return [*failed_join(dict(enumerate(shapes)), noun="item"), Note("why", place + advice)]


def _remedies(shapes: list[Shape], odd: Shape, right: Shape, axis: int | None) -> list[str]:
    if len(odd) != len(right):
        short, long = sorted((odd, right), key=len)
        for added in range(len(long)):
            if short == long[:added] + long[added + 1 :] and (added == axis or long[added] == 1):
                return [f"unsqueeze({added}) would give shape {short} the axis that it lacks."]
        return []
    if len(set(map(len, shapes))) > 1:
        return []
    varied = [a for a, sizes in enumerate(zip(*shapes, strict=True)) if len(set(sizes)) > 1]
    if varied[1:]:
        return []
    return [f"They agree on every other axis, so torch.cat along axis {varied[0]} would join them."]
