"""The shared code of in-place operations, such as `add_`, `scatter_` and `copy_`.

Most compute an out-of-place result, and then overwrite their input with it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ....errors import shape_mismatches
from ....traces import links, recorder
from ..machinery import NotSimulated, allocate, current_operation, dtypes, modes, on_meta, strides
from ..machinery.allocating import set_lazy_values
from ..machinery.budget import LARGE, NotHeld, values_not_held_error
from ..machinery.composing import tensors_in
from ..machinery.devices import MetaStorage
from ..machinery.gradients import Input, connect_inputs, rewrite_history
from ..machinery.tensors import Origin
from ..machinery.types import DType, Kind, Tensor, Tensors
from . import overlaps
from .pointwise import Kernel, result_type
from .views import check_writable, common_shape

Operation = Callable[..., Tensor]


def store(target: Tensor, values: Callable[[], Any], key: Callable[[], Any] = lambda: ...) -> None:
    """Write values into a tensor. If they are unavailable (NotHeld), its storage drops its own."""
    storage = target._core.storage
    if target._layout.size and type(storage) is not MetaStorage:
        try:
            place = key()
            if storage.held is None and storage.source is None:
                raise NotHeld
            new = dtypes.convert(values(), target.dtype)
            elements = target._array()
            if coding := target._core.coding:
                elements, new = target._core.memory(), coding.encode(new)
            recorder.before_write(target)
            elements[place] = new
        except NotHeld:
            if storage.is_shared_externally:
                raise values_not_held_error("This write to memory that NumPy shares") from None
            recorder.before_write(target)
            storage.held = storage.source = None
    target._writes.bump()


def store_lazily(target: Tensor, values: Callable[[], Any]) -> None:
    """Like `store`, but compute the values only when read. They must be the same every time."""
    storage = target._core.storage
    is_whole = target.nbytes == storage.nbytes and strides.is_dense(target._layout)
    if storage.held is not None or not is_whole or target._core.coding is not target.dtype.coding:
        store(target, values)
        return
    recorder.before_write(target)
    set_lazy_values(target, values)
    target._writes.bump()


def write(target: Tensor, *sources: Input) -> Tensor:
    """Record, for the trace and autograd, that `store` has replaced all of a tensor's values."""
    return connect_inputs(target, Kind.WRITE, [Input(target, None, np.zeros_like), *sources])


def _old_values(input: Tensor, is_tracked: bool) -> Tensor:
    """Copy the input if a gradient may need what is about to be overwritten, or else view it."""
    if not is_tracked:
        return input._view(input._layout)
    copy = allocate(strides.copy_layout(input._layout), input.dtype, input.is_meta, input._array)
    link = links.same_order(input._shape, input._shape)
    return connect_inputs(copy, Kind.COPY, [Input(input, link, np.positive)])


def _replace_with(
    target: Tensor, before: Tensor, result: Tensor, written: links.Link | None = None
) -> Tensor:
    """Give a tensor the values, autograd node and lineage of a result made from `before`."""
    store(target, result._array)
    if result._node is not None:
        if result._alias is not None:  # A rule that needs the result now finds it in the target.
            result._alias._set_memory(target)
        rewrite_history(target, result._node)
    assert result._origin is not None
    inputs = [target if each is before else each for each in result._origin.inputs]
    return target._set_origin(Kind.WRITE, inputs, result._links, written)


def overwrite(
    function: Operation,
    input: Tensor,
    *args: Any,
    is_indexed: bool = False,
    may_be_expanded: bool = False,
    **kwargs: Any,
) -> Tensor:
    """The in-place form of an operation whose result has the shape and the type of its input.

    `is_indexed` says that it changes only the places that an index names.
    """
    others = tensors_in([*args, *kwargs.values()])
    is_tracked = check_writable(input, *others)
    if not may_be_expanded:
        overlaps.check_not_expanded(input)
    for other in others if is_indexed else ():
        overlaps.check_no_partial_overlap(input, other, same_is_fine=False)
    before = _old_values(input, is_tracked)
    result = function(before, *args, **kwargs)
    if result._shape != input._shape or result.dtype is not input.dtype:
        raise RuntimeError(
            f"The result, {result.dtype} of shape {result._shape}, does not fit in place of "
            f"{input.dtype} of shape {input._shape}."
        )
    overlaps.check_order_is_irrelevant(input, *others, aligned=False)
    # The index and the values both lead to just the places that were written.
    reaches = next(iter(result._links[1:]), None) if is_indexed else None
    return _replace_with(input, before, result, reaches and links.Inverse(reaches))


overwrite_indexed = partial(overwrite, is_indexed=True)


def overwrite_pointwise(
    function: Operation,
    input: Tensor,
    *args: Any,
    shortcut: Kernel | None = None,
    has_gradient: bool = True,
    **kwargs: Any,
) -> Tensor:
    """The in-place form of an element-wise operation.

    `shortcut` is its kernel for two plain operands, which avoids an intermediate tensor.
    """
    given = (*args, *kwargs.values()) if kwargs else args
    others = [each for each in given if isinstance(each, Tensor)]
    is_tracked = check_writable(input, *others)
    if is_tracked and not has_gradient:
        raise NotSimulated(f"{current_operation()} is not simulated here with gradients.")
    if may_overlap := not input._layout.is_contiguous:
        overlaps.check_not_expanded(input)
    for other in others:
        if other._core.storage is input._core.storage:
            may_overlap = True
            overlaps.check_no_partial_overlap(input, other)
        if other._shape != input._shape:
            _check_no_growth(input, others)
    if shortcut and len(args) == 1 and not (kwargs or is_tracked or may_overlap):
        return _update_directly(shortcut, (input, args[0]), (input, *others))
    before = _old_values(input, is_tracked)
    try:
        result = function(before, *args, **kwargs)
    except NotImplementedError:
        # PyTorch checks the cast before it looks for a kernel.
        _check_cast(result_type(input, *args, *others), input)
        raise
    _check_cast(result.dtype, input)
    overlaps.check_order_is_irrelevant(input, *others)
    _replace_with(input, before, result)
    if result.dtype.has_gradients or not is_tracked:
        return input
    # A comparison in place leaves floats, whose gradient is zero.
    sources = zip([input, *others], input._links, strict=True)
    return connect_inputs(input, Kind.WRITE, [Input(*source, np.zeros_like) for source in sources])


def _update_directly(kernel: Kernel, operands: Sequence[Any], tensors: Tensors) -> Tensor:
    """Do arithmetic in place on the first operand, without a gradient, as in `w -= step`."""
    target = tensors[0]
    common, layout, traced = kernel.plan(operands)
    on_meta(*tensors)
    if common is not target.dtype:
        _check_cast(common, target)

    def values() -> Any:
        if is_large := layout.size >= LARGE:
            modes.run.budget.check(layout.size, common.itemsize)
        computed = kernel.values(operands, common, layout.size)
        if is_large:
            modes.run.budget.charge(layout.size)
        # `store` rounds to the target's type.
        return computed if common is target.dtype else dtypes.convert(computed, common)

    store(target, values)
    target._origin = Origin(Kind.WRITE, tensors, traced)
    return target


def _check_cast(dtype: DType, target: Tensor) -> None:
    if dtype.category > target.dtype.category:
        raise RuntimeError(
            f"The result is {dtype}, which cannot be written into {target.dtype}. Convert the "
            "target first, or leave out the in-place form."
        ) from None


def _check_no_growth(target: Tensor, others: list[Tensor]) -> None:
    if (shape := common_shape(target, *others)) != target._shape:
        error = RuntimeError(
            f"The result has shape {shape}, and an in-place target of {target._shape} cannot "
            "grow. Write it without the in-place form, as in x = x + y."
        )
        raise recorder.attach_notes(error, *shape_mismatches.failed_stretch(shape, target._shape))
