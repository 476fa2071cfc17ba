"""Basic indexing: integers, slices, `...` and None. The result is always a view."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType

from .errors import TensorError, counted
from .layout import Index, Layout

KeyItem = int | slice | EllipsisType | None


@dataclass(frozen=True)
class AxisChoice:
    """What a key does with one axis: an integer drops it, a range keeps it, None adds one."""

    source_axis: int | None
    entries: int | range

    @property
    def is_old(self) -> bool:
        return self.source_axis is not None

    @property
    def taken(self) -> range:
        entries = self.entries
        return range(entries, entries + 1) if isinstance(entries, int) else entries

    @property
    def fate(self) -> str:
        if not self.is_old:
            return "added"
        return "dropped" if isinstance(self.entries, int) else "kept"


def resolve_key(layout: Layout, key: Sequence[KeyItem]) -> list[AxisChoice]:
    """Expand a key into one choice for every existing axis and every new one."""
    if sum(item is Ellipsis for item in key) > 1:
        raise TensorError("An index can hold only one ..., or it is unclear which axes each means.")
    used = sum(item is not None and item is not Ellipsis for item in key)
    if used > layout.ndim:
        raise TensorError(
            f"That indexes {counted(used, 'axis', 'axes')}, but shape {layout.shape} has only "
            f"{layout.ndim}."
        )
    items = list(key)
    gap = items.index(Ellipsis) if Ellipsis in items else len(items)
    items[gap : gap + 1] = [slice(None)] * (layout.ndim - used)

    choices = []
    axis = 0
    for item in items:
        if item is None:
            choices.append(AxisChoice(None, range(1)))
            continue
        if isinstance(item, slice):
            if item.step == 0:
                raise TensorError("A step of 0 never moves: use 1 for every entry, or -1 to flip.")
            choices.append(AxisChoice(axis, range(layout.shape[axis])[item]))
        elif isinstance(item, int):
            choices.append(AxisChoice(axis, layout.checked_entry(axis, item)))
        axis += 1
    return choices


def taken_entries(layout: Layout, key: Sequence[KeyItem]) -> list[range]:
    """For each axis of `layout`, the entries that a key takes."""
    return [choice.taken for choice in resolve_key(layout, key) if choice.is_old]


def is_taken(index: Index, entries: Sequence[range]) -> bool:
    return all(map(range.__contains__, entries, index))


def index_layout(layout: Layout, key: Sequence[KeyItem]) -> Layout:
    """The layout of `tensor[key]`. Empty slices and new axes get NumPy's strides."""
    shape, strides, names = [], [], []
    offset = layout.offset
    for choice in resolve_key(layout, key):
        axis, entries = choice.source_axis, choice.entries
        stride = 0 if axis is None else layout.strides[axis]
        if isinstance(entries, int):
            offset += entries * stride
            continue
        entries = entries or range(0)
        offset += entries.start * stride
        # Not len(), which stops at 2**31 in WebAssembly.
        shape.append(-((entries.start - entries.stop) // entries.step))
        strides.append(stride * entries.step)
        names.append("" if axis is None else layout.names[axis])
    return Layout(tuple(shape), tuple(strides), offset, tuple(names))
