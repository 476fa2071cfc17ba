"""The forms of call that PyTorch takes, for the operations that have several.

Here each operation is one function, which would accept a mix of two forms, such as
`x.sum(keepdim=True)`. A form is written as a lambda with PyTorch's parameters, which says whether
the arguments are of the kinds that it takes. A default of `...` means that None is not taken.
A name may say whether it means the function in `torch` or the `method`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .tensors import Tensor

Form = Callable[..., bool]


def _is_tensor(value: object) -> bool:
    return isinstance(value, Tensor)


def _given(*values: object) -> bool:
    return all(value is not None for value in values)


def _is_axes(value: object) -> bool:
    return not value.ndim if isinstance(value, Tensor) else not isinstance(value, bool)


_FORMS: dict[str, list[Form]] = {
    "sum mean": [
        lambda input, *, dtype=None: True,
        lambda input, dim, keepdim=False, *, dtype=None: True,
    ],
    "prod": [
        lambda input, *, dtype=None: True,
        lambda input, dim, keepdim=False, *, dtype=None: _given(dim),
    ],
    "median nanmedian": [lambda input: True, lambda input, dim, keepdim=False: _given(dim)],
    "max min": [
        lambda input: True,
        lambda input, other: _is_tensor(other),
        lambda input, dim, keepdim=False: _given(dim) and _is_axes(dim),
    ],
    "std var std_mean var_mean": [
        lambda input, unbiased=True: isinstance(unbiased, bool),
        lambda input, dim, unbiased=True, keepdim=False: _is_axes(dim),
        lambda input, dim=None, *, correction=None, keepdim=False: _is_axes(dim),
    ],
    "eq ne ge gt le lt greater greater_equal less less_equal not_equal fmod": [
        lambda input, other: _is_tensor(input)
    ],
    "remainder xlogy bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift": [
        lambda input, other: _is_tensor(input) or _is_tensor(other)
    ],
    "pow float_power": [lambda input, exponent: _is_tensor(input) or _is_tensor(exponent)],
    "add add_ sub sub_ subtract subtract_": [
        lambda input, other, *, alpha=1: True,
        lambda input, alpha, other, /: _is_tensor(input) and _is_tensor(other),
    ],
    "addcmul addcmul_ addcdiv addcdiv_": [
        lambda input, tensor1, tensor2, *, value=1: True,
        lambda input, value, tensor1, tensor2, /: _is_tensor(tensor2),
    ],
    "round round_": [lambda input, *, decimals=...: _given(decimals)],
    "sort argsort": [
        lambda input, dim=-1, descending=False: True,
        lambda input, *, stable, dim=-1, descending=False: True,
    ],
    "scatter scatter_": [
        lambda input, dim, index, src, *, reduce=...: _is_tensor(src) and _given(reduce),
        lambda input, dim, index, value, *, reduce=...: _given(value, reduce),
    ],
    "trapezoid trapz cumulative_trapezoid": [
        lambda y, x, *, dim=-1: _is_tensor(x),
        lambda y, *, dx=1, dim=-1: not isinstance(dx, bool),
    ],
    "eye": [lambda n, m=..., **options: _given(m)],
    "arange": [
        lambda end, **options: _given(end) and not options.keys() & {"start", "step"},
        lambda start, end, step=1, **options: _given(start, end),
    ],
    "randint": [
        lambda high, size, **options: _given(high, size) and "low" not in options,
        lambda low, high, size, **options: _given(low, high, size),
    ],
    "randint_like": [
        lambda input, high, **options: _given(high) and "low" not in options,
        lambda input, low, high, **options: _given(low, high),
    ],
    "bernoulli": [lambda input, p=..., *, generator=None: _given(p)],
    "normal": [
        lambda mean, std=1, *, generator=None: True,
        lambda mean, std, size, **options: _given(size),
    ],
    "torch.split": [lambda tensor, split_size_or_sections, dim=0: True],
    "method.split": [lambda input, split_size, dim=0: True],
    "tensor_split": [
        lambda input, sections, dim=0: True,
        lambda input, indices, dim=0: True,
    ],
    "hsplit vsplit dsplit": [lambda input, sections: True],
    "swapaxes": [lambda input, axis0, axis1: True],
    "avg_pool1d": [
        lambda input, kernel_size, stride=(), padding=0, ceil_mode=False, count_include_pad=True: (
            True
        )
    ],
}
OVERLOADS = {name: forms for names, forms in _FORMS.items() for name in names.split()}


def check_form(name: str, forms: list[Form], args: Any, kwargs: dict[str, Any]) -> None:
    for form in forms:
        with suppress(TypeError):
            if form(*args, **kwargs):
                return
    usages = " or ".join(f"{name}{inspect.signature(form)}" for form in forms)
    kinds = [type(each).__name__ for each in args]
    kinds += [f"{keyword}={type(each).__name__}" for keyword, each in kwargs.items()]
    raise TypeError(
        f"PyTorch has no {name}({', '.join(kinds)}). It has {usages.replace('Ellipsis', '...')}."
    )
