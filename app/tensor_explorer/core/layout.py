"""`Layout`: the shape, strides and offset that say where each element of a tensor is stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import gcd, prod

from .errors import TensorError, counted

Shape = tuple[int, ...]
Index = tuple[int, ...]


class VaryingSize(int):
    """The size of an axis that is no one number. It prints as `text`, and equals no true size."""

    text: str

    def __new__(cls, text: str) -> VaryingSize:
        size = super().__new__(cls, 2)  # Neither empty nor able to broadcast.
        size.text = text
        return size

    def __repr__(self) -> str:
        return self.text

    def __format__(self, _: str) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VaryingSize) and other.text == self.text

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.text)


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    """Row-major strides: each is the product of the sizes to its right, with 0 counted as 1."""
    return tuple(prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True, slots=True)
class Layout:
    """Maps a tensor's indices to storage positions. It holds no data.

    Strides and offset count elements. An axis without a name has the name "".
    """

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0
    names: tuple[str, ...] = ()
    # Worked out once, since every operation asks for them.
    size: int = field(init=False, repr=False, compare=False)
    is_contiguous: bool = field(init=False, repr=False, compare=False)
    """Whether reading order walks storage one position at a time."""
    _hash: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.names:
            object.__setattr__(self, "names", ("",) * self.ndim)
        if self.shape and min(self.shape) < 0:
            raise TensorError(f"A size cannot be negative, but the shape is {self.shape}.")
        for noun, given in (("stride", self.strides), ("name", self.names)):
            if len(given) != len(self.shape):
                raise TensorError(
                    f"Shape {self.shape} needs {counted(self.ndim, noun)}, one for each axis, "
                    f"not {len(given)}."
                )
        object.__setattr__(self, "size", prod(self.shape))
        object.__setattr__(self, "is_contiguous", self.size == 0 or self._has_no_jumps())
        object.__setattr__(self, "_hash", hash((self.shape, self.strides, self.offset)))

    def __hash__(self) -> int:
        return self._hash

    def _has_no_jumps(self) -> bool:
        expected = 1
        for size, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if size != 1 and stride != expected:
                return False
            expected *= size
        return True

    @staticmethod
    def contiguous(shape: Sequence[int], names: Sequence[str] = ()) -> Layout:
        return _contiguous(tuple(shape), tuple(names))

    @property
    def ndim(self) -> int:
        """The number of axes, which the lessons call the order."""
        return len(self.shape)

    @property
    def reach(self) -> range:
        """The storage positions from the lowest one read to the highest."""
        if self.size == 0:
            return range(self.offset, self.offset)
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low = self.offset + sum(span for span in spans if span < 0)
        return range(low, self.offset + sum(span for span in spans if span > 0) + 1)

    def describe_axis(self, axis: int) -> str:
        return f"axis {axis} ({self.names[axis]})" if self.names[axis] else f"axis {axis}"

    def checked_entry(self, axis: int, entry: int) -> int:
        """Check one entry of an index against its axis, and make a negative one positive."""
        size = self.shape[axis]
        if not -size <= entry < size:
            valid = f"so use 0 to {size - 1}" if size else "so no index fits it"
            raise TensorError(
                f"Index {entry} is out of range: {self.describe_axis(axis)} has size {size}, "
                f"{valid}."
            )
        return entry % size

    def checked_index(self, index: Sequence[int]) -> Index:
        if len(index) != self.ndim:
            raise TensorError(
                f"One element of shape {self.shape} takes {counted(self.ndim, 'number')}, "
                f"one for each axis, not {len(index)}."
            )
        return tuple(self.checked_entry(axis, entry) for axis, entry in enumerate(index))

    def logical_offset(self, index: Index) -> int:
        offset = 0
        for entry, size in zip(index, self.shape, strict=True):
            offset = offset * size + entry
        return offset

    def index_at(self, logical_offset: int) -> Index:
        if not 0 <= logical_offset < self.size:
            raise TensorError(
                f"Logical offset {logical_offset} is out of range for "
                f"{counted(self.size, 'element')}."
            )
        entries = []
        for size in reversed(self.shape):
            logical_offset, entry = divmod(logical_offset, size)
            entries.append(entry)
        return tuple(reversed(entries))

    def position(self, index: Index) -> int:
        return self.offset + sum(i * stride for i, stride in zip(index, self.strides, strict=True))

    def indices_at(self, position: int) -> Iterator[Index]:
        """Every index that reads a storage position: none, one, or many if strides overlap.

        Lazy, and it never walks the whole tensor: the longest stride goes first, and takes only
        entries that leave a distance which the other axes can still cover.
        """
        if self.size == 0:
            return
        if self.is_contiguous:  # The usual case needs no search.
            if 0 <= position - self.offset < self.size:
                yield self.index_at(position - self.offset)
            return
        axes = sorted(range(self.ndim), key=lambda axis: -abs(self.strides[axis]))
        index = [0] * self.ndim

        def search(depth: int, distance: int) -> Iterator[Index]:
            if depth == self.ndim:
                if distance == 0:
                    yield tuple(index)
                return
            if distance % (gcd(*(self.strides[axis] for axis in axes[depth:])) or distance + 1):
                return
            axis = axes[depth]
            size, stride = self.shape[axis], abs(self.strides[axis])
            slack = sum((self.shape[a] - 1) * abs(self.strides[a]) for a in axes[depth + 1 :])
            steps = range(size)
            if stride:
                steps = steps[max(0, -((slack - distance) // stride)) : distance // stride + 1]
            for step in steps:
                index[axis] = size - 1 - step if self.strides[axis] < 0 else step
                yield from search(depth + 1, distance - step * stride)

        if position in self.reach:
            yield from search(0, position - self.reach.start)

    def permute(self, axes: Sequence[int]) -> Layout:
        """Axis `i` of the result is axis `axes[i]` of this layout. No value moves."""
        axes = checked_permutation(axes, self.ndim)
        return Layout(
            tuple(self.shape[axis] for axis in axes),
            tuple(self.strides[axis] for axis in axes),
            self.offset,
            tuple(self.names[axis] for axis in axes),
        )


@lru_cache(maxsize=1024)
def _contiguous(shape: Shape, names: tuple[str, ...]) -> Layout:
    shape = tuple(map(int, shape))  # The cache takes a NumPy integer for the equal Python one.
    return Layout(shape, contiguous_strides(shape), 0, names)


def checked_permutation(axes: Sequence[int], ndim: int) -> tuple[int, ...]:
    if len(axes) != ndim:
        raise TensorError(
            f"A permutation lists every axis once, so it needs {counted(ndim, 'number')} here, "
            f"not {len(axes)}."
        )
    for axis in axes:
        if not -ndim <= axis < ndim:
            raise TensorError(f"There is no axis {axis}: the axes are numbered 0 to {ndim - 1}.")
    resolved = tuple(axis % ndim for axis in axes)
    for axis in resolved:
        if resolved.count(axis) > 1:
            missing = min(set(range(ndim)) - set(resolved))
            raise TensorError(
                f"Axis {axis} is repeated and axis {missing} is missing: list each axis once."
            )
    return resolved
