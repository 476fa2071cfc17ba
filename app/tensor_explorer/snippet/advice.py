"""Says why: why a reshape copied, why an operation failed, and what may have gone wrong silently.

The recorder calls `for_step` on every step, so a library gets those notes by naming its
operations as users do ("reshape", "view", "squeeze", "T", "sub", ...), with "index" for `x[key]`
and "assign" for `x[key] = value`. A library calls only the functions for failures. Each returns
a list, which is empty if that is not what went wrong:

    raise explained(RuntimeError(message), *advice.failed_view(layout, shape))
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from ..core import MAX_ELEMENTS, Layout, Shape, TensorError
from ..core.broadcasting import aligned, broadcast_shapes, broadcast_size
from ..core.reshaping import Unmergeable, view_layout
from .differences import difference
from .sites import parsed
from .trace import Kind, Library, Note, NotSimulated, Step

_RESHAPES = {"reshape", "reshape_as", "view", "view_as"}
_FLATTENS = {"flatten", "ravel"}
_QUIET_COPIES = _RESHAPES | _FLATTENS | {"index", "take", "flip", "contiguous"}
_MEANT_TO_PAIR = {"matmul", "einsum", "dot", "outer", "where", "index", "gather", "meshgrid"}


def too_large(elements: int) -> NotSimulated:
    """The error to raise instead of allocating more than `MAX_ELEMENTS` values."""
    count = f"{elements:,}" if elements < 10**30 else "over 10**30"
    return NotSimulated(
        f"That is too large: it takes {count} values, and the limit here is {MAX_ELEMENTS:,}. To "
        'study shapes and strides at this size, use torch\'s expand or device="meta", which hold '
        "no values."
    )


def failed_view(layout: Layout, wanted: Sequence[int], library: Library = "torch") -> list[Note]:
    """For a view or reshape: a wrong element count, a bad -1, or axes that cannot merge."""
    try:
        obstacle = view_layout(layout, wanted)
    except TensorError as error:
        return [Note("why", str(error))]
    if isinstance(obstacle, Layout):
        return []
    remedy = (
        "Use .reshape(...), which copies when it must, or call .contiguous() first."
        if library == "torch"
        else "Use .reshape(...) and let it copy, or call np.ascontiguousarray first."
    )
    return [Note("why", f"No view has this shape. {obstacle} {remedy}", _stride_table(obstacle))]


def failed_broadcast(*shapes: Shape) -> list[Note]:
    """For operands whose shapes clash."""
    try:
        broadcast_shapes(*shapes)
    except TensorError as error:
        clashes = [broadcast_size(sizes) is None for sizes in zip(*aligned(*shapes), strict=True)]
        text = f"Shapes are aligned from the right. {error}{_broadcast_remedy(shapes)}"
        return [Note("why", text, _alignment(shapes, clashes))]
    return []


def failed_stretch(shape: Shape, target: Shape) -> list[Note]:
    """For a shape that must fit a fixed one: expand, an assignment, or an in-place operation."""
    own, fixed = aligned(shape, target)
    clashes = [size not in (1, wanted) for size, wanted in zip(own, fixed, strict=True)]
    clashes[: len(own) - len(target)] = [True] * (len(own) - len(target))
    if not any(clashes):
        return []
    text = (
        f"Shape {shape} has to stretch to {target}, which cannot grow. Aligned from the right, "
        "each of its sizes must be 1 or equal to the target's, with no axis left over."
    )
    if len(shape) < len(target):
        text += _broadcast_remedy([shape, target])
    return [Note("why", text, _alignment([shape, target], clashes))]


def failed_matmul(left: Shape, right: Shape) -> list[Note]:
    """For `left @ right`."""
    if not left or not right:
        return [Note("why", "A matrix product needs an axis on both sides; use * to scale.")]
    axis, shared = ("only", right[0]) if len(right) == 1 else ("second-to-last", right[-2])
    if left[-1] == shared:
        return failed_broadcast(left[:-2], right[:-2])
    text = (
        f"{left} @ {right} sums over the last axis on the left (size {left[-1]}) and the {axis} "
        f"axis on the right (size {shared}), so these must be equal."
    )
    if left[-1] == right[-1]:
        text += (
            " The last axis on the right would fit: swap its last two axes with .mT, or, if it is "
            "a batch of vectors, make each a column with [..., None]."
        )
    return [Note("why", text)]


def for_step(step: Step) -> list[Note]:
    """Every note that follows from the step alone."""
    if not step.inputs:
        return []
    notes = [*_reshape_copied(step), *_reshaped_for_permute(step), *_lost_batch(step)]
    return [*notes, *_every_pair(step), *difference(step)]


def wrote_into_copy(origin: Step, is_temporary: bool) -> list[Note]:
    """For a write into the storage that `origin` made."""
    if origin.kind is not Kind.COPY or origin.operation not in _QUIET_COPIES:
        return []
    if origin.operation == "contiguous" and not is_temporary:
        return []
    original = origin.inputs[0].name or "the original"
    copy = "a temporary copy" if is_temporary else "a copy"
    text = (
        f"This writes into {copy}, made by {origin.source or origin.operation}, so {original} "
        "does not change. To change it, assign to it with a single pair of brackets."
    )
    return [Note("trap", text)]


def _reshape_copied(step: Step) -> Iterator[Note]:
    source = step.inputs[0]
    if step.kind is not Kind.COPY or step.operation not in _RESHAPES | _FLATTENS:
        return
    has_other_order = re.search(r"""["'][FAK]["']""", step.source)
    if (source.library, step.operation) == ("numpy", "flatten") or has_other_order:
        return
    if source.tensor.layout.size != step.output.tensor.layout.size:
        return  # It was given a list of arrays.
    obstacle = view_layout(source.tensor.layout, step.output.tensor.shape)
    if isinstance(obstacle, Unmergeable):
        unit = " Strides here count elements, not bytes." if source.library == "numpy" else ""
        text = (
            f"This had to copy. {obstacle}{unit} A shape that keeps these axes apart needs no "
            "copy, and neither does a contiguous input."
        )
        yield Note("why", text, _stride_table(obstacle))
    elif step.operation == "ravel":
        text = "ravel copies whatever is not contiguous. Here reshape(-1) would give a view."
        yield Note("why", text)


def _reshaped_for_permute(step: Step) -> Iterator[Note]:
    old, new = step.inputs[0].tensor.shape, step.output.tensor.shape
    is_einops = "->" in step.source
    if step.operation not in _RESHAPES or sorted(old) != sorted(new) or 0 in old or is_einops:
        return
    if [size for size in old if size != 1] == [size for size in new if size != 1]:
        return
    axes: list[int] = []
    for size in new:
        axes.append(next(a for a, own in enumerate(old) if own == size and a not in axes))
    verb = "permute" if step.output.library == "torch" else "transpose"
    yield Note(
        "trap",
        f"{new} has the sizes of {old} in another order, but a reshape does not move axes: it "
        f"deals the same sequence of elements into new rows. To move axes, use {verb}, as in "
        f".{verb}{tuple(axes)}.",
    )


def _lost_batch(step: Step) -> Iterator[Note]:
    old, new = step.inputs[0].tensor.shape, step.output.tensor.shape
    if step.operation.rstrip("_") != "squeeze" or old[:1] != (1,) or 1 in new:
        return
    call = parsed(step.source)
    if not isinstance(call, ast.Call):
        return
    is_function = re.fullmatch(r"((np|numpy|torch)\.)?squeeze", ast.unparse(call.func)) is not None
    # Whoever names the axis means it.
    if len(call.args) + len(call.keywords) == is_function:
        yield Note(
            "trap",
            f"squeeze removed every axis of size 1, the first one too: {old} became {new}. If "
            "that was a batch of one, name the axis to remove, as in squeeze(-1).",
        )


def _every_pair(step: Step) -> Iterator[Note]:
    if step.kind is not Kind.COMPUTED or step.operation in _MEANT_TO_PAIR:
        return
    shapes = sorted((operand.tensor.shape for operand in step.inputs), key=len)
    for vector, column in combinations(shapes, 2):
        size = vector[0] if len(vector) == 1 else 1
        if size > 1 and column == (size, 1) and step.output.tensor.shape == (size, size):
            yield Note(
                "trap",
                f"{column} with {vector} broadcasts to {(size, size)}: every element meets every "
                "other. To pair them one to one, give both the same shape, with squeeze(-1) on "
                "the column or [:, None] on the vector.",
                _alignment([column, vector], [False, False]),
            )
            return


def _broadcast_remedy(shapes: Sequence[Shape]) -> str:
    """Suggest trailing axes of size 1, where those would make two shapes fit."""
    short, long = min(shapes, key=len), max(shapes, key=len)
    for added in range(1, len(long) - len(short) + 1):
        columns = zip(*aligned(short + (1,) * added, long), strict=True)
        if all(size in (1, wanted) for size, wanted in columns):
            return (
                f" Shape {short + (1,) * added} would fit: index with [...{', None' * added}], "
                "or keep the reduced axis if it came from a reduction."
            )
    return ""


def _alignment(shapes: Sequence[Shape], clashes: Sequence[bool]) -> tuple[str, ...]:
    rows = [[str(shape), *[""] * (len(clashes) - len(shape)), *map(str, shape)] for shape in shapes]
    if any(clashes):
        rows.append(["", *("^" if clash else "" for clash in clashes)])
    return _columns(rows)


def _stride_table(obstacle: Unmergeable) -> tuple[str, ...]:
    layout, axes = obstacle.layout, range(obstacle.layout.order)
    marks = ("^" if axis in (obstacle.outer, obstacle.inner) else "" for axis in axes)
    return _columns(
        [
            ["axis", *map(str, axes)],
            ["size", *map(str, layout.shape)],
            ["stride", *map(str, layout.strides)],
            ["", *marks],
        ]
    )


def _columns(rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return tuple("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)
