"""Compares a learner's value with the wanted one. docs/authoring.md gives the rules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import MAX_ELEMENTS, TensorError
from ...traces.recorder import is_traced

Array = NDArray[Any]

_MAX_DEPTH = 32
_KINDS = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats", "c": "complex numbers"}
_WRONG_TYPE = "That is not the right sort of value."
_WRONG_VALUE = "That is not the right value."


class TooLarge(TensorError):
    """Raised if two tensors have the same shape, but too many elements to compare."""


def describe_difference(given: Any, wanted: Any, is_typed: bool = False) -> str:
    """Say how `given` differs without revealing `wanted`, or return "" if they count as the same.

    Both are results of `runner.unwrap_tensors`. Decimals that the learner typed may be rounded
    further than computed ones.
    """
    if is_traced(wanted):  # It holds no values, so its shape is all there is to compare.
        has_shape = is_traced(given) or isinstance(given, np.ndarray)
        return _shape_difference(given, wanted) if has_shape else _WRONG_TYPE
    if (wanted_values := as_numeric_array(wanted)) is None:
        return _item_difference(given, wanted, is_typed)
    if is_traced(given):
        return (
            _shape_difference(given, wanted_values)
            or "That has the right shape, but holds no values."
        )
    if (given_values := as_numeric_array(given)) is None:
        if isinstance(given, list | tuple) and any(isinstance(x, list | tuple) for x in given):
            return f"{_WRONG_TYPE} Look at its brackets, and its rows’ lengths."
        return _WRONG_TYPE
    if fault := _shape_difference(given_values, wanted_values):
        return fault
    if _has_dtype(given) and _has_dtype(wanted):
        kind = _KINDS[wanted_values.dtype.kind]
        if _KINDS[given_values.dtype.kind] != kind:
            return f"That has dtype {given_values.dtype}, and it should hold {kind}."
    return _element_difference(given_values, wanted_values, is_typed)


def dtype_difference(given: Any, wanted: Any) -> str:
    """Say how the exact dtypes differ, even float64 from float32, or return ""."""
    if _has_dtype(given) and _has_dtype(wanted) and given.dtype != wanted.dtype:
        return f"That has dtype {given.dtype}, and it should have dtype {wanted.dtype}."
    return ""


def _has_dtype(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic)


def as_numeric_array(value: Any) -> Array | None:
    """Convert an array, a number or evenly nested lists to an array of numbers, or return None."""
    try:
        if not isinstance(value, np.ndarray) and _count_elements(value, _MAX_DEPTH) > MAX_ELEMENTS:
            return None
        array = np.asarray(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return array if array.dtype.kind in _KINDS else None


def _count_elements(value: Any, depth_left: int) -> int:
    """Count the numbers in nested lists.

    Raises TypeError for what NumPy should not see, such as a list that contains itself.
    """
    if isinstance(value, list | tuple) and depth_left:
        return sum(_count_elements(item, depth_left - 1) for item in value)
    if isinstance(value, int | float | complex | np.generic | np.ndarray):
        return getattr(value, "size", 1)
    raise TypeError


def _item_difference(given: Any, wanted: Any, is_typed: bool) -> str:
    """Compare values that are no array of numbers: strings, None, dicts and uneven lists."""
    given, wanted = (
        each.tolist() if _is_non_numeric_array(each) else each for each in (given, wanted)
    )
    if isinstance(wanted, dict) and isinstance(given, dict) and given.keys() == wanted.keys():
        pairs = [(given[key], wanted[key]) for key in wanted]
    elif isinstance(wanted, list | tuple) and isinstance(given, list | tuple):
        if len(given) != len(wanted):
            return f"That has length {len(given)}, and it should have length {len(wanted)}."
        pairs = [*zip(given, wanted, strict=True)]
    elif type(given) is type(wanted):
        return _WRONG_VALUE if isinstance(wanted, dict) or given != wanted else ""
    else:
        return _WRONG_TYPE
    return next(filter(None, (describe_difference(*pair, is_typed) for pair in pairs)), "")


def _is_non_numeric_array(value: Any) -> bool:
    return _has_dtype(value) and value.dtype.kind not in _KINDS


def _shape_difference(given: Any, wanted: Any) -> str:
    shape, wanted_shape = tuple(given.shape), tuple(wanted.shape)
    if shape == wanted_shape:
        return ""
    return f"That has shape {shape}, and it should have shape {wanted_shape}."


def _element_difference(given: Array, wanted: Array, is_typed: bool) -> str:
    if not wanted.size:
        return ""
    # Along an axis that both only repeat, one entry stands for all.
    strides = zip(given.strides, wanted.strides, strict=True)
    distinct = (*(slice(None if any(pair) else 1) for pair in strides), ...)
    given_values, wanted_values = given[distinct], wanted[distinct]
    if wanted_values.size > MAX_ELEMENTS:
        raise TooLarge(
            f"That has the right shape, but {wanted.size:,} elements cannot be compared."
        )
    wrong, is_shuffled = find_mismatches(given_values, wanted_values, is_typed)
    if not wrong.any():
        return ""
    if not wanted.shape:
        return f"That is {given.item():.10g}, which is not the right value."
    count = int(np.count_nonzero(wrong)) * (wanted.size // wanted_values.size)
    first = [int(entry) for entry in np.unravel_index(wrong.argmax(), wanted_values.shape)]
    return (
        f"The shape is right, but {count:,} of {wanted.size:,} elements "
        f"{'is' if count == 1 else 'are'} {'in the wrong place' if is_shuffled else 'wrong'}, "
        f"starting at {first}."
    )


def find_mismatches(given: Array, wanted: Array, is_typed: bool = False) -> tuple[Any, bool]:
    """Return a mask of the wrong elements, and whether they are the right ones in other places."""
    wrong = (given != wanted) & ((given == given) | (wanted == wanted))  # NaN counts as NaN.
    if not wrong.any():
        return wrong, False
    is_shuffled = np.array_equal(np.sort(given, None), np.sort(wanted, None), equal_nan=True)
    if wanted.dtype.kind in "fc":
        wrong &= ~_is_rounding(given, wanted, is_typed, is_shuffled)
    return wrong, is_shuffled


def _is_rounding(given: Array, wanted: Array, is_typed: bool, is_shuffled: bool) -> Any:
    """For each element, whether rounding explains how it differs."""
    epsilon = float(np.finfo(wanted.dtype).eps)
    sizes = np.where(np.isfinite(wanted), np.abs(wanted), 0)
    # A small result may be what is left of larger terms. The cap is for masks such as -1e9.
    scale = np.maximum(sizes, min(float(sizes.max()), 100))
    tolerance: Any
    if is_shuffled:  # The very same values in other places are hardly chance.
        tolerance = 2 * epsilon * scale
    elif is_typed:
        tolerance = 1e-3 * sizes + 1e-6
    else:  # A double may have been a float32 before.
        tolerance = max(epsilon, float(np.finfo(np.float32).eps)) ** 0.75 * np.maximum(scale, 1)
    with np.errstate(all="ignore"):
        is_close = np.abs(given - wanted) <= tolerance
        # Rounding does not turn one whole number into another, while floats can hold them all.
        are_whole = (given.real % 1 == 0) & (wanted.real % 1 == 0) & (sizes <= 2 / epsilon)
    return is_close & ~(are_whole & (given.real != wanted.real))
