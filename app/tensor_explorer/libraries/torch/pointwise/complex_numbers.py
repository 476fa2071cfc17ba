"""Operations that make complex tensors, conjugate them and view their parts.

As in PyTorch, a complex gradient holds those of the real and of the imaginary part.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....core.codings import CONJUGATED, NEGATED, Coding
from ....traces import links
from ..families import Input, Kernel, attach_to_base, axes, primitive
from ..machinery import NotSimulated, dtypes, needs_gradient, operation, strides
from ..machinery.dtypes import FLOAT32, FLOAT64
from ..machinery.graph import Rule
from ..machinery.types import Array, DType, Layout, Tensor


def _complex_array(real: Array, imaginary: Array) -> Array:
    """`real + 1j * imaginary`, except that an infinity in one part stays out of the other."""
    result = np.empty(np.broadcast_shapes(real.shape, imaginary.shape), np.complex128)
    result.real, result.imag = real, imaginary
    return result


def _complex_type(first: Tensor, second: Tensor) -> DType:
    if first.dtype is not second.dtype or first.dtype not in (dtypes.FLOAT16, FLOAT32, FLOAT64):
        raise RuntimeError(
            f"A complex tensor is made of two float32 or two float64 ones, not {first.dtype} and "
            f"{second.dtype}. Convert with .float() first."
        )
    return first.dtype.complex


@operation("complex", on=["torch"], complex=True)
def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    gradients = [lambda g, x: g.real, lambda g, y: g.imag]
    return Kernel(_complex_array, gradients, gives=_complex_type(real, imag))(real, imag)


@operation(on=["torch"], complex=True)
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    def compute(length: Array, turn: Array) -> Array:
        turn = turn.astype(np.float64)
        return _complex_array(length * np.cos(turn), length * np.sin(turn))

    gradients = [
        lambda g, out: (g * np.conj(np.sign(out))).real,
        lambda g, out: (g * np.conj(out)).imag,
    ]
    return Kernel(compute, gradients, gives=_complex_type(abs, angle))(abs, angle)


@operation(complex=True)
def angle(input: Tensor) -> Tensor:
    if input.dtype.is_complex:
        gradients = [lambda g, x: np.where(x == 0, 0, 1j * g / x)]
        return Kernel(np.angle, gradients, gives=input.dtype.real)(input)

    def angle_of_real(x: Array) -> Array:
        return np.where(np.isnan(x), x, np.pi * (x < 0))

    return Kernel(angle_of_real, [lambda g, x: np.zeros_like(g)], floats=True)(input)


def _attach_reinterpreted(input: Tensor, view: Tensor, gradient: Rule) -> Tensor:
    """Connect a view that reads the input's bytes as other values to the input, for autograd."""
    link = links.by_labels(input._shape, range(input.ndim), view._shape, range(view.ndim))
    return attach_to_base(view, input, link, gradient)


def _with_coding(view: Tensor, coding: Coding | None) -> Tensor:
    dtype = coding.on(view.dtype.numpy) if coding else view.dtype.numpy
    view._core = replace(view._core, dtype=dtype)
    return view


@operation("view_as_real", on=())
def _parts(input: Tensor) -> Tensor:
    """The stored real and imaginary parts, along a new last axis."""
    steps = (*(2 * stride for stride in input._layout.strides), 1)
    layout = Layout((*input._shape, 2), steps, 2 * input._layout.offset)
    view = input._view(layout, input.dtype.real)
    return _attach_reinterpreted(input, view, lambda g: _complex_array(g[..., 0], g[..., 1]))


@operation(on=["torch"], complex=True)
def view_as_real(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        raise RuntimeError(f"view_as_real takes a complex tensor, and this is {input.dtype}.")
    if input.is_conj():
        raise RuntimeError("conj() only marks a view, so call resolve_conj() on it first.")
    return _parts(input)


@operation(on=["torch"], complex=True)
def view_as_complex(input: Tensor) -> Tensor:
    dtype, layout = _complex_type(input, input), input._layout
    if layout.shape[-1:] != (2,):
        raise RuntimeError(
            "view_as_complex reads the last axis as a real and an imaginary part, so it must have "
            f"size 2, but the shape is {layout.shape}. Reshape it to (..., -1, 2) first."
        )
    *outer, (_, last) = axes(input)
    if last != 1 or input.storage_offset() % 2 or any(n != 1 and step % 2 for n, step in outer):
        raise RuntimeError(
            "Each pair must lie side by side in storage, starting at an even position, but the "
            f"strides are {layout.strides} and the offset {input.storage_offset()}. Use "
            "contiguous() or clone() first."
        )
    if input._first_byte % dtype.itemsize or input.is_neg():
        raise NotSimulated("view_as_complex is not simulated for this memory: clone it.")
    halved = Layout(layout.shape[:-1], tuple(step // 2 for _, step in outer), layout.offset // 2)
    view = input._view(halved, dtype)
    return _attach_reinterpreted(input, view, lambda g: np.stack([g.real, g.imag], -1))


@operation(on=["torch", "property"], complex=True)
def real(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return input
    return _parts(conj(input) if input.is_conj() else input).select(-1, 0)


@operation(on=["torch", "property"], complex=True)
def imag(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        raise RuntimeError(f"Only a complex tensor has imaginary parts, and this is {input.dtype}.")
    if not input.is_conj():
        return _parts(input).select(-1, 1)
    if needs_gradient([input]):
        raise NotSimulated("imag of conj() is not simulated with gradients. Use resolve_conj().")
    return _with_coding(_parts(input).select(-1, 1), NEGATED)


def _with_setter(part: property) -> property:
    return part.setter(lambda tensor, value: part.__get__(tensor).copy_(value))


for _name in ("real", "imag"):
    setattr(Tensor, _name, _with_setter(getattr(Tensor, _name)))


@operation(complex=True)
def conj(input: Tensor) -> Tensor:
    """The conjugate. As in PyTorch, it is a view with a bit set, and no storage changes."""
    if not input.dtype.is_complex:
        return input
    view = _with_coding(input._view(input._layout), None if input.is_conj() else CONJUGATED)
    return _attach_reinterpreted(input, view, np.conj)


@operation(complex=True)
def conj_physical(input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return input
    source = Input(input, links.elementwise(input._shape, input._shape), np.conj)
    layout = strides.copy_layout(input._layout)
    return primitive(layout, input.dtype, lambda: input._array().conj(), source)


@operation(variants={"is_conj": CONJUGATED, "is_neg": NEGATED}, complex=True)
def has_lazy_bit(bit: Coding, input: Tensor) -> bool:
    return input._core.coding is bit


@operation(variants={"resolve_conj": CONJUGATED, "resolve_neg": NEGATED}, complex=True)
def resolve(bit: Coding, input: Tensor) -> Tensor:
    return input.clone() if has_lazy_bit(bit, input) else input
