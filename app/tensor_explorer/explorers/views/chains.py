"""Parses chains of calls such as `t.t().reshape(4, 1)`, and works out their layouts."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core import Index, Layout, TensorError
from ...core.indexing import index_layout
from ...core.reshaping import resolve_shape, view_layout
from ..shared.arithmetic import parse_expression
from ..shared.parsing import integer_arguments, normalise_text, parse_key, quote_text
from ..shared.sizes import check_size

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


class ChainCall(NamedTuple):
    """One call in a chain: a method with its `numbers`, an attribute, or "[]" with a `key`."""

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
    """The name of a tensor, and the calls that are applied to it in turn."""

    start: str
    calls: tuple[ChainCall, ...] = ()

    def __str__(self) -> str:
        return self.start + "".join(map(str, self.calls))

    def reshaped(self, shape: tuple[int, ...]) -> Chain:
        """The chain with this shape in its final view or reshape, or else with a reshape added."""
        match self.calls:
            case (*earlier, ChainCall("view" | "reshape" as method)):
                return Chain(self.start, (*earlier, ChainCall(method, shape)))
        return Chain(self.start, (*self.calls, ChainCall("reshape", shape)))


def parse_chain(text: str) -> Chain:
    if (node := parse_expression(normalise_text(text))) is None:
        raise TensorError(f"{quote_text(text)} cannot be read: write it like t.t().view(4).")
    chain = _chain(node)
    if len(str(chain)) > MAX_LENGTH:
        raise TensorError(f"Keep it within {MAX_LENGTH} characters, or use the playground.")
    return chain


def _chain(node: ast.expr) -> Chain:
    match node:
        case ast.Name(name):
            return Chain(name)
        case ast.Attribute(inner, attribute) if attribute in _ATTRIBUTES:
            call = ChainCall(attribute)
        case ast.Subscript(inner):
            key = ast.unparse(ast.Subscript(ast.Name("_"), node.slice))[2:-1]
            if None in parse_key(f"_[{key}]")[1]:
                raise TensorError("To add an axis here, use view with a size of 1.")
            call = ChainCall("[]", key=key)
        case ast.Call(ast.Attribute(inner, method), arguments, []) if method in _ARGUMENT_COUNTS:
            call = ChainCall(method, integer_arguments(arguments))
            if (count := _ARGUMENT_COUNTS[method]) not in (None, len(call.numbers)):
                raise TensorError(f"Here {method} takes {count or 'no'} numbers.")
        case _:
            known = ", ".join([*_ARGUMENT_COUNTS, *_ATTRIBUTES])
            raise TensorError(f"This explorer knows slices and these methods: {known}.")
    start, calls = _chain(inner)
    return Chain(start, (*calls, call))


@dataclass(frozen=True)
class ChainResult:
    """The tensor that a chain gives: a layout on the storage that was made for the tensor `owner`.

    That storage is a copy of the elements of `copied`, or is the original storage if that is None.
    `why` explains what made it a view or a copy, and `numpy` is the same chain as NumPy code.
    """

    layout: Layout
    owner: str
    numpy: str
    copied: ChainResult | None = None
    why: str = ""

    def origin(self, position: int) -> int:
        """The position in the original storage from which a position of this one was copied."""
        if not (source := self.copied):
            return position
        return source.origin(source.layout.position(source.layout.index_at(position)))

    def position_of(self, origin: int) -> int | None:
        """The inverse of `origin`, or None if this storage has no copy of that element."""
        if not self.copied:
            return origin
        index = self.copied.index_of(origin)
        return None if index is None else self.copied.layout.logical_offset(index)

    def index_of(self, origin: int) -> Index | None:
        position = self.position_of(origin)
        return None if position is None else next(self.layout.indices_at(position), None)


def evaluate_chain(name: str, chain: Chain, earlier: Mapping[str, ChainResult]) -> ChainResult:
    """Work out `name = chain`, raising TensorError where PyTorch would raise."""
    if chain.start not in earlier:
        raise TensorError(f"There is no tensor {quote_text(chain.start)} to start from.")
    tensor = replace(earlier[chain.start], numpy=chain.start, why="It is the very same tensor.")
    for call in chain.calls:
        layout, copied, why = _apply_call(call, tensor.layout)
        numpy = _as_numpy(call, tensor.numpy, layout)
        if copied is not None:
            tensor = ChainResult(layout, name, numpy, replace(tensor, layout=copied), why)
        else:
            why = tensor.why if tensor.owner == name else why
            tensor = replace(tensor, layout=layout, numpy=numpy, why=why)
    return tensor


def _apply_call(call: ChainCall, layout: Layout) -> tuple[Layout, Layout | None, str]:
    """Apply one call to a layout.

    Returns the new layout, the old elements in their new storage order (or None for a view), and a
    sentence that explains it.
    """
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
        return *_clone_layouts(layout), why
    if call.method in ("view", "reshape", "flatten"):
        wanted = (layout.size,) if call.method == "flatten" else call.numbers
        shape = check_size(resolve_shape(layout.size, wanted))
        viewed = view_layout(layout, shape)
        if isinstance(viewed, Layout):
            return viewed, None, f"Strides {viewed.strides} keep the logical order."
        if call.method == "view":
            raise TensorError(str(viewed))
        return Layout.contiguous(shape), layout, str(viewed)
    why = "The strides change places."
    if call.method == "T" and layout.ndim > 2:
        why = "T reverses all the axes. PyTorch warns against it beyond two: prefer permute."
    return layout.permute(_permutation(call, layout.ndim)), None, why


def _clone_layouts(layout: Layout) -> tuple[Layout, Layout]:
    """A clone's layout, and the old elements in its storage order.

    A clone closes the gaps, but its axes keep their order in memory.
    """
    axes = range(layout.ndim)
    slowest_first = sorted(axes, key=lambda axis: (-layout.strides[axis], -layout.shape[axis]))
    stored = layout.permute(slowest_first)
    if stored.is_contiguous:
        return replace(layout, offset=0), stored
    return Layout.contiguous(stored.shape).permute([*map(slowest_first.index, axes)]), stored


def _permutation(call: ChainCall, ndim: int) -> list[int]:
    axes = list(range(ndim))
    if call.method == "permute":
        return list(call.numbers)
    if call.method == "t" and ndim > 2:
        raise TensorError(f"t() is for matrices, and this has {ndim} axes: use permute.")
    if call.method == "mT" and ndim == 1:
        raise TensorError("mT swaps the last two axes, and this has only one.")
    if call.method in ("t", "T"):
        return axes[::-1]
    if call.method == "mT":
        return axes[:-2] + axes[-2:][::-1]
    places = max(ndim, 1)  # PyTorch lets a scalar swap axis 0 with itself.
    for axis in call.numbers:
        if not -places <= axis < places:
            raise TensorError(f"A tensor of order {ndim} has no axis {axis}.")
    first, second = (axis % places for axis in call.numbers)
    return [{first: second, second: first}.get(axis, axis) for axis in axes]


def _as_numpy(call: ChainCall, so_far: str, result: Layout) -> str:
    if call.key:
        # Without the dots, NumPy gives one element as a scalar, which is a copy.
        dots = not result.ndim and "..." not in call.key
        key = call.key.rstrip(",")
        key = "..." if key == "()" else f"{key}, ..." if dots else key
        return f"{so_far}[{key}]"
    if not result.ndim and call.method in ("transpose", "mT"):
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
