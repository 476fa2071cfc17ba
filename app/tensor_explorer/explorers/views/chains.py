"""Reads chains such as `t.t().reshape(4, 1)`, and works out their layouts without any values."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core import Index, Layout, TensorError
from ...core.indexing import index_layout
from ...core.reshaping import resolve_shape, view_layout
from ..shared.arithmetic import syntax_tree
from ..shared.parsing import parse_key, quoted, tidied, whole_arguments
from ..shared.sizes import countable

MAX_LENGTH = 80
_ARGUMENT_COUNTS = {
    "view": None,
    "reshape": None,
    "permute": None,
    "transpose": 2,
    "t": 0,
    "flatten": 0,
    "contiguous": 0,
    "clone": 0,
}
_ATTRIBUTES = ("T", "mT")


class Call(NamedTuple):
    """A method with its `numbers`, an attribute, or with the method "[]" a `key`."""

    method: str
    numbers: tuple[int, ...] = ()
    key: str = ""

    def __str__(self) -> str:
        if self.key:
            return f"[{self.key}]"
        if self.method in _ATTRIBUTES:
            return f".{self.method}"
        none = "()" if _ARGUMENT_COUNTS[self.method] is None else ""
        return f".{self.method}({', '.join(map(str, self.numbers)) or none})"


class Chain(NamedTuple):
    start: str
    calls: tuple[Call, ...] = ()

    def __str__(self) -> str:
        return self.start + "".join(map(str, self.calls))

    def reshaped(self, shape: tuple[int, ...]) -> Chain:
        """With this shape in its final view or reshape, or else with a reshape added."""
        match self.calls:
            case (*earlier, Call("view" | "reshape" as method)):
                return Chain(self.start, (*earlier, Call(method, shape)))
        return Chain(self.start, (*self.calls, Call("reshape", shape)))


def parse_chain(text: str) -> Chain:
    if (node := syntax_tree(tidied(text))) is None:
        raise TensorError(f"{quoted(text)} cannot be read: write it like t.t().view(4).")
    chain = _chain(node)
    if len(str(chain)) > MAX_LENGTH:
        raise TensorError(f"Keep it within {MAX_LENGTH} characters, or use the playground.")
    return chain


def _chain(node: ast.expr) -> Chain:
    match node:
        case ast.Name(name):
            return Chain(name)
        case ast.Attribute(inner, attribute) if attribute in _ATTRIBUTES:
            call = Call(attribute)
        case ast.Subscript(inner):
            key = ast.unparse(ast.Subscript(ast.Name("_"), node.slice))[2:-1]
            if None in parse_key(f"_[{key}]")[1]:
                raise TensorError("To add an axis here, use view with a size of 1.")
            call = Call("[]", key=key)
        case ast.Call(ast.Attribute(inner, method), arguments, []) if method in _ARGUMENT_COUNTS:
            call = Call(method, whole_arguments(arguments))
            if (count := _ARGUMENT_COUNTS[method]) not in (None, len(call.numbers)):
                raise TensorError(f"Here {method} takes {count or 'no'} numbers.")
        case _:
            known = ", ".join([*_ARGUMENT_COUNTS, *_ATTRIBUTES])
            raise TensorError(f"This explorer knows slices and these methods: {known}.")
    start, calls = _chain(inner)
    return Chain(start, (*calls, call))


@dataclass(frozen=True)
class Derived:
    """A layout on the storage that was made for the tensor `owner`.

    That storage is a copy of the elements of `copied`, or else is the first storage. `why` says
    what made it a view or a copy, and `numpy` is the same chain as NumPy code.
    """

    layout: Layout
    owner: str
    numpy: str
    copied: Derived | None = None
    why: str = ""

    def origin(self, position: int) -> int:
        """The position in the first storage from which one of this storage was filled."""
        if not (source := self.copied):
            return position
        return source.origin(source.layout.position(source.layout.index_at(position)))

    def position_of(self, origin: int) -> int | None:
        """The reverse of `origin`, or None if this storage has no copy of that element."""
        if not self.copied:
            return origin
        index = self.copied.index_of(origin)
        return None if index is None else self.copied.layout.logical_offset(index)

    def index_of(self, origin: int) -> Index | None:
        position = self.position_of(origin)
        return None if position is None else next(self.layout.indices_at(position), None)


def derive(name: str, chain: Chain, earlier: Mapping[str, Derived]) -> Derived:
    """The tensor `name = chain`. Where PyTorch would raise an error, so does this."""
    if chain.start not in earlier:
        raise TensorError(f"There is no tensor {quoted(chain.start)} to start from.")
    tensor = replace(earlier[chain.start], numpy=chain.start, why="It is the very same tensor.")
    for call in chain.calls:
        layout, copied, why = _applied(call, tensor.layout)
        numpy = _as_numpy(call, tensor.numpy, layout)
        if copied is not None:
            tensor = Derived(layout, name, numpy, replace(tensor, layout=copied), why)
        else:
            why = tensor.why if tensor.owner == name else why
            tensor = replace(tensor, layout=layout, numpy=numpy, why=why)
    return tensor


def _applied(call: Call, layout: Layout) -> tuple[Layout, Layout | None, str]:
    """The new layout; for a copy, the old elements in the order that they are stored; and why."""
    if call.key:
        _, key = parse_key(f"_[{call.key}]")
        if any(isinstance(item, slice) and (item.step or 0) < 0 for item in key):
            raise TensorError("PyTorch has no negative steps.")
        return index_layout(layout, key), None, "A slice needs only a new offset and strides."
    if call.method == "contiguous":
        if layout.is_contiguous:
            return layout, None, "It is contiguous already, so there is nothing to do."
        return Layout.contiguous(layout.shape), layout, "Its elements had to be put in order."
    if call.method == "clone":
        why = "A clone always has its own storage, filled in the old one’s order."
        return *_cloned(layout), why
    if call.method in ("view", "reshape", "flatten"):
        wanted = (layout.size,) if call.method == "flatten" else call.numbers
        shape = countable(resolve_shape(layout.size, wanted))
        viewed = view_layout(layout, shape)
        if isinstance(viewed, Layout):
            return viewed, None, f"Strides {viewed.strides} keep the logical order."
        if call.method == "view":
            raise TensorError(str(viewed))
        return Layout.contiguous(shape), layout, str(viewed)
    why = "The strides change places."
    if call.method == "T" and layout.order > 2:
        why = "T reverses all the axes. PyTorch warns against it beyond two: prefer permute."
    return layout.permute(_permutation(call, layout.order)), None, why


def _cloned(layout: Layout) -> tuple[Layout, Layout]:
    """A clone closes the gaps, but its axes keep their order in memory."""
    axes = range(layout.order)
    slowest_first = sorted(axes, key=lambda axis: (-layout.strides[axis], -layout.shape[axis]))
    stored = layout.permute(slowest_first)
    if stored.is_contiguous:
        return replace(layout, offset=0), stored
    return Layout.contiguous(stored.shape).permute([*map(slowest_first.index, axes)]), stored


def _permutation(call: Call, order: int) -> list[int]:
    axes = list(range(order))
    if call.method == "permute":
        return list(call.numbers)
    if call.method == "t" and order > 2:
        raise TensorError(f"t() is for matrices, and this has {order} axes: use permute.")
    if call.method == "mT" and order == 1:
        raise TensorError("mT swaps the last two axes, and this has only one.")
    if call.method in ("t", "T"):
        return axes[::-1]
    if call.method == "mT":
        return axes[:-2] + axes[-2:][::-1]
    places = max(order, 1)  # PyTorch lets a scalar swap axis 0 with itself.
    for axis in call.numbers:
        if not -places <= axis < places:
            raise TensorError(f"A tensor of order {order} has no axis {axis}.")
    first, second = (axis % places for axis in call.numbers)
    return [{first: second, second: first}.get(axis, axis) for axis in axes]


def _as_numpy(call: Call, so_far: str, result: Layout) -> str:
    if call.key:
        # Without the dots, NumPy gives one element as a scalar, which is a copy.
        dots = not result.order and "..." not in call.key
        key = call.key.rstrip(",")
        key = "..." if key == "()" else f"{key}, ..." if dots else key
        return f"{so_far}[{key}]"
    if not result.order and call.method in ("transpose", "mT"):
        return so_far  # NumPy refuses these for a scalar.
    return {
        "view": f"{so_far}.reshape({call.numbers}, copy=False)",
        "reshape": f"{so_far}.reshape({call.numbers})",
        "permute": f"{so_far}.transpose({call.numbers})",
        "transpose": f"{so_far}.swapaxes{call.numbers}",
        "t": f"{so_far}.T",
        "T": f"{so_far}.T",
        "mT": f"{so_far}.swapaxes(-2, -1)",
        "flatten": f"{so_far}.reshape(-1)",
        "clone": f"{so_far}.copy(order='K')",
        "contiguous": f"np.asarray({so_far}, order='C')",
    }[call.method]
