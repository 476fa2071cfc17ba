"""NumPy's broadcasting rule: align shapes from the right, and stretch size 1 with stride 0."""

from collections.abc import Sequence

from .errors import TensorError
from .layout import Index, Layout, Shape


def aligned(*shapes: Shape) -> list[Shape]:
    """Pad the shapes on the left with ones, until all have the same number of axes."""
    order = max(map(len, shapes), default=0)
    return [(1,) * (order - len(shape)) + shape for shape in shapes]


def broadcast_size(sizes: Sequence[int]) -> int | None:
    """The size that one aligned axis ends up with, or None if its sizes are incompatible."""
    others = set(sizes) - {1}
    return None if len(others) > 1 else max(others, default=1)


def broadcast_shapes(*shapes: Shape) -> Shape:
    result = []
    columns = list(zip(*aligned(*shapes), strict=True))
    for axis, sizes in enumerate(columns, start=-len(columns)):
        size = broadcast_size(sizes)
        if size is None:
            clash = " and ".join(str(size) for size in dict.fromkeys(sizes) if size != 1)
            raise TensorError(
                f"Shapes {' and '.join(map(str, shapes))} do not broadcast: axis {axis} has sizes "
                f"{clash}, which must be equal or 1."
            )
        result.append(size)
    return tuple(result)


def broadcast_layout(layout: Layout, shape: Shape) -> Layout:
    """A view of `layout` stretched to `shape`."""
    if broadcast_shapes(layout.shape, shape) != shape:
        raise TensorError(f"Shape {layout.shape} cannot stretch to the smaller shape {shape}.")
    added = len(shape) - layout.ndim
    kept = tuple(
        stride if size == wanted else 0
        for size, stride, wanted in zip(layout.shape, layout.strides, shape[added:], strict=True)
    )
    return Layout(shape, (0,) * added + kept, layout.offset, ("",) * added + layout.names)


def operand_index(shape: Shape, result_index: Index) -> Index:
    """Which element of an operand is used for one element of a broadcast result."""
    entries = result_index[len(result_index) - len(shape) :]
    return tuple(0 if size == 1 else entry for size, entry in zip(shape, entries, strict=True))
