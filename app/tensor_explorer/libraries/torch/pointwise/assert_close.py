"""`torch.testing.assert_close`, whose error says where two tensors differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..machinery import arguments, dtypes
from ..machinery.budget import NotHeld, Unknown, values_not_held_error
from ..machinery.namespaces.missing_names import Namespace
from ..machinery.types import Tensor

# Relative and absolute, by the binary digits of a float. Integers must be equal.
_TOLERANCES = {8: (1.6e-2, 1e-5), 11: (1e-3, 1e-5), 24: (1.3e-6, 1e-5), 53: (1e-7, 1e-7)}
_NUMBER = int | float | complex


def _pairs(actual: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the tensors, arrays or numbers at the same places in two nested containers."""
    both = (actual, expected)
    if any(isinstance(each, Unknown) for each in both):
        raise NotHeld
    if all(isinstance(each, Mapping) for each in both):
        if actual.keys() != expected.keys():
            raise AssertionError(f"The keys differ: {list(actual)} and {list(expected)}.")
        for key in actual:
            yield from _pairs(actual[key], expected[key])
    elif all(isinstance(each, Sequence) and not isinstance(each, str) for each in both):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths differ: {len(actual)} and {len(expected)}.")
        for pair in zip(actual, expected, strict=True):
            yield from _pairs(*pair)
    elif actual is not None or expected is not None:
        if _kind(actual) is None or _kind(actual) != _kind(expected):
            names = " and ".join(type(each).__name__ for each in both)
            raise TypeError(f"{names} cannot be compared. Make them both tensors.")
        yield both


def _kind(value: object) -> str | None:
    if isinstance(value, _NUMBER | np.generic):
        return "boolean" if isinstance(value, bool | np.bool_) else "number"
    return "tensor" if isinstance(value, Tensor) else "array" if arguments.is_array(value) else None


def _dtype(value: Any) -> dtypes.DType:
    return value.dtype if isinstance(value, Tensor) else dtypes.of_numpy(np.asarray(value).dtype)


def _default_tolerances(*pair: Any) -> tuple[float, float]:
    floats = [_dtype(each).real for each in pair if _dtype(each).has_gradients]
    return max((_TOLERANCES[each.digits] for each in floats), default=(0, 0))


def _value_difference(
    actual: Any, expected: Any, rtol: float, atol: float, equal_nan: bool
) -> str | None:
    ours, theirs = (
        dtypes.widen(x._array() if isinstance(x, Tensor) else x, _dtype(x))
        for x in (actual, expected)
    )
    with np.errstate(all="ignore"):
        apart = ~np.isclose(ours, theirs, rtol, atol, equal_nan) if rtol or atol else ours != theirs
        apart &= ~(np.isnan(ours) & np.isnan(theirs) & equal_nan)
        gaps = np.where(apart, np.abs(ours - theirs), 0)
    if not apart.any():
        return None
    worst = tuple(int(entry) for entry in np.unravel_index(gaps.argmax(), gaps.shape))
    return (
        f"{apart.sum():,} of {apart.size:,} elements differ by more than atol={atol:g} and "
        f"rtol={rtol:g} allow. The furthest apart are {ours[worst]:g} and {theirs[worst]:g}"
        f"{f', at index {worst}' if worst else ''}."
    )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    if (rtol is None) != (atol is None):
        raise ValueError("Give both rtol and atol, or neither.")

    def difference(*pair: Any) -> str | None:
        are_tensors = isinstance(pair[0], Tensor)
        facts: dict[str, list[Any]] = {
            "shapes": [tuple(getattr(each, "shape", ())) for each in pair],
            "types": [_dtype(each) for each in pair if check_dtype],
            "devices": [each.device for each in pair if are_tensors and check_device],
            "strides": [each.stride() for each in pair if are_tensors and check_stride],
        }
        for name, found in facts.items():
            if found[:1] != found[1:]:
                return f"The {name} differ: {found[0]} and {found[1]}."
        if are_tensors and any(each.is_meta for each in pair):
            return None
        tolerances = _default_tolerances(*pair) if rtol is None or atol is None else (rtol, atol)
        return _value_difference(pair[0], pair[1], *tolerances, equal_nan)

    try:
        for pair in list(_pairs(actual, expected)):
            if text := difference(*pair):
                raise AssertionError(msg(text) if callable(msg) else msg or text)
    except NotHeld:
        raise values_not_held_error("assert_close()") from None


NAMESPACE = Namespace("torch.testing", assert_close=assert_close)
