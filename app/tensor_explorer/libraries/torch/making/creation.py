"""New tensors: from data or from a shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ....core import Layout, Shape
from ....traces import recorder
from ....traces.model import Kind, Note
from ...limits import NotSimulated
from ..machinery import arguments, devices, dtypes, modes, strides
from ..machinery.allocating import allocate, check_fits, promise
from ..machinery.budget import NotHeld, Unknown
from ..machinery.devices import Device
from ..machinery.dtypes import BOOL, DType, Number
from ..machinery.operations import operation
from ..machinery.strides import PRESERVE, MemoryFormat
from ..machinery.tensors import Tensor
from ..machinery.types import Ints
from ..memory.copying import clone, convert
from ..memory.sharing import as_proxy, from_numpy

Filler = Callable[[Shape, DType], Any]


def new(
    layout: Layout | Shape, dtype: DType, device: Device | None, requires_grad: bool, fill: Filler
) -> Tensor:
    shape = layout.shape if isinstance(layout, Layout) else layout
    result = allocate(layout, dtype, devices.is_meta(device), lambda: fill(shape, dtype))
    return result.requires_grad_(requires_grad)._from(Kind.NEW, [])


def promised(
    layout: Layout | Shape, dtype: DType, device: Device | None, requires_grad: bool, fill: Filler
) -> Tensor:
    """Like `new`, for a `fill` that always gives the same. It waits until the values are read."""
    shape = layout.shape if isinstance(layout, Layout) else layout
    result = allocate(layout, dtype, devices.is_meta(device), _not_yet)
    promise(result, lambda: fill(shape, dtype))
    return result.requires_grad_(requires_grad)._from(Kind.NEW, [])


def _not_yet() -> None:
    raise NotHeld


def is_nested(data: Any) -> bool:
    return isinstance(data, Sequence) or (arguments.is_array(data) and data.ndim > 0)


def _leaves(data: Any, shape: Shape) -> list[Any]:
    if not shape:
        return [data]
    if not is_nested(data):
        raise TypeError(f"Every row must be a list, but one is {data!r}.")
    if len(data) != shape[0]:
        raise ValueError(f"Rows must have one length, but there are {shape[0]} and {len(data)}.")
    rows = np.asarray(data) if arguments.is_array(data) else data
    return [leaf for row in rows for leaf in _leaves(row, shape[1:])]


def _typed_leaf(leaf: Any) -> tuple[Number, DType]:
    if isinstance(leaf, Tensor):
        if leaf.numel() != 1:
            error = ValueError if leaf.is_floating_point() else TypeError
            raise error("A list of tensors does not make a tensor. Join them with torch.stack.")
        return arguments.number(leaf.item()), leaf.dtype
    if isinstance(leaf, np.generic) or arguments.is_array(leaf):
        return leaf.item(), dtypes.of_numpy(leaf.dtype)
    if is_nested(leaf):
        raise TypeError(f"Numbers and lists cannot stand side by side, as {leaf!r} does here.")
    if not isinstance(leaf, int | float | complex | Unknown):
        raise RuntimeError(f"A tensor holds numbers, so it cannot hold {leaf!r}.")
    return arguments.number(leaf), dtypes.of_number(arguments.number(leaf))


@operation(on=["torch"], gradient=False, complex=True)
def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    if arguments.is_array(data):
        copy = tensor(from_numpy(data), dtype=dtype, device=device, requires_grad=requires_grad)
        return copy._from(Kind.COPY, [as_proxy(data)], copy._links)
    if isinstance(data, Tensor):
        with modes.no_grad():
            return convert(data, dtype, device, copy=True).requires_grad_(requires_grad)
    shape: list[int] = []
    first = data
    while is_nested(first):
        if isinstance(first, str):
            raise (ValueError if shape else TypeError)("A tensor holds numbers, not strings.")
        shape.append(len(first))
        first = (np.asarray(first) if arguments.is_array(first) else first)[0] if shape[-1] else 0
    check_fits(tuple(shape))
    leaves = [_typed_leaf(leaf) for leaf in _leaves(data, tuple(shape))]
    dtype = dtype or reduce(dtypes.promote_types, {own for _, own in leaves} or {dtypes.default()})
    numbers = [number for number, _ in leaves]
    if not dtype.is_complex and any(isinstance(number, complex) for number in numbers):
        raise TypeError(f"A tensor of {dtype} cannot hold complex numbers.")
    if not dtype.has_gradients:
        for number in numbers:
            dtypes.check_range(number, dtype)
    wide = np.float64 if dtype is BOOL else dtypes.widest(dtype).numpy
    values = np.array(numbers, wide).reshape(shape)
    return new(tuple(shape), dtype, device, requires_grad, lambda *_: values)


@operation(on=["torch"], complex=True)
def as_tensor(data: Any, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    if isinstance(data, Tensor):
        return convert(data, dtype, device)
    if arguments.is_array(data):
        shared = from_numpy(data)
        if convert(shared, dtype, device) is shared:
            return shared
    return tensor(data, dtype=dtype, device=device)


@operation(on=["torch"], gradient=False, complex=True)
def asarray(
    obj: Any,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    is_shareable = isinstance(obj, Tensor) or arguments.is_array(obj)
    if isinstance(obj, bytes | bytearray | memoryview) or (copy is False and not is_shareable):
        raise NotSimulated("asarray is simulated here for tensors, arrays, lists and numbers.")
    source = as_tensor(obj) if is_shareable else tensor(obj, dtype=dtype, device=device)
    result = convert(source, dtype, device)
    if result is source and copy and is_shareable:
        result = clone(source)
    if copy is False and result is not source:
        raise ValueError("Another type or device needs a copy, and copy=False forbids one.")
    if result is not source and source is not obj:
        result._from(Kind.COPY, [as_proxy(obj)], result._links)
    if requires_grad is False and result.requires_grad:
        raise NotSimulated("asarray is not simulated for dropping gradients. Use detach().")
    return result.requires_grad_() if requires_grad else result


@operation(on=["method"], gradient=False, complex=True, mixes_devices=True)
def new_tensor(
    input: Tensor,
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    dtype, device = dtype or input.dtype, device or input.device
    return tensor(data, dtype=dtype, device=device, requires_grad=requires_grad)


def unset(
    layout: Layout | Shape, dtype: DType, device: Device | None, requires_grad: bool
) -> Tensor:
    result = promised(layout, dtype, device, requires_grad, lambda *_: 0)
    if result.numel() and not result.is_meta and modes.run.depth < 2:
        text = "empty gives zeros here. In PyTorch it holds whatever was in that memory before."
        recorder.remark(Note("simulation", text))
    return result


Maker = Callable[[Layout | Shape, DType, Device | None, bool], Tensor]


def _constant(value: Any) -> Maker:
    return partial(promised, fill=lambda *_: value)


def _offer_filled(name: str, make: Maker) -> None:
    """`name(*size)`, `name_like(x)` and `x.new_name(*size)`."""

    @operation(name, on=["torch"], spread=["torch"], complex=True)
    def of_size(
        size: Ints | Layout,
        *,
        dtype: DType | None = None,
        device: Device | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        return make(size, dtype or dtypes.default(), device, requires_grad)

    @operation(f"{name}_like", on=["torch"], complex=True)
    def like(
        input: Tensor,
        *,
        dtype: DType | None = None,
        device: Device | None = None,
        requires_grad: bool = False,
        memory_format: MemoryFormat = PRESERVE,
    ) -> Tensor:
        layout = strides.like(input._layout, memory_format)
        dtype, device = dtype or input.dtype, device or input.device
        return make(layout, dtype, device, requires_grad)

    @operation(f"new_{name}", on=["method"], spread=["method"], complex=True)
    def of_same_type(
        input: Tensor,
        size: Ints,
        *,
        dtype: DType | None = None,
        device: Device | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        return make(size, dtype or input.dtype, device or input.device, requires_grad)


_offer_filled("zeros", _constant(0))
_offer_filled("ones", _constant(1))
_offer_filled("empty", unset)


@operation(on=["torch"], complex=True)
def full(
    size: Ints | Layout,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    dtype = dtype or dtypes.of_number(fill_value)
    return _constant(dtypes.fitted(fill_value, dtype))(size, dtype, device, requires_grad)


@operation(on=["torch"], complex=True)
def full_like(
    input: Tensor,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
    memory_format: MemoryFormat = PRESERVE,
) -> Tensor:
    layout = strides.like(input._layout, memory_format)
    dtype, device = dtype or input.dtype, device or input.device
    return full(layout, fill_value, dtype=dtype, device=device, requires_grad=requires_grad)


@operation(on=["method"], complex=True)
def new_full(
    input: Tensor,
    size: Ints,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    dtype, device = dtype or input.dtype, device or input.device
    return full(size, fill_value, dtype=dtype, device=device, requires_grad=requires_grad)


@operation(on=["torch"], complex=True)
def scalar_tensor(
    s: Number,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    dtype = dtype or dtypes.default()
    return _constant(dtypes.constant(s, dtype))((), dtype, device, requires_grad)


@operation(on=["torch"])
def empty_strided(
    size: Ints,
    stride: Ints,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    if len(size) != len(stride) or min((0, *size, *stride)) < 0:
        raise RuntimeError(f"Shape {size} needs a stride for each axis, and none may be negative.")
    layout = Layout(size, stride)
    room = unset(
        (layout.reach.stop if layout.size else 0,), dtype or dtypes.default(), device, False
    )
    return room._view(layout).requires_grad_(requires_grad)._from(Kind.NEW, [])


@operation(on=["method"])
def new_empty_strided(
    input: Tensor,
    size: Ints,
    stride: Ints,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    dtype, device = dtype or input.dtype, device or input.device
    return empty_strided(size, stride, dtype=dtype, device=device, requires_grad=requires_grad)


@operation(on=["torch"], complex=True, forms=[lambda n, m=..., **options: m is not None])
def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    requires_grad: bool = False,
) -> Tensor:
    shape = (n, n if m is None else m)
    return new(shape, dtype or dtypes.default(), device, requires_grad, lambda *_: np.eye(*shape))
