"""Element types that NumPy has no dtype for, such as bfloat16.

Each is stored as the NumPy dtype of the same size and kind, with a `Coding` in its metadata. So
strides, sizes and sharing are exact, and only the values need converting.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class Coding(NamedTuple):
    """How to convert stored elements to values and back. `name`, if given, is the dtype's name.

    A `form`, such as "sparse_coo", says that the elements are not stored one by one at all.
    """

    decode: Callable[[NDArray[Any]], Any]
    encode: Callable[[NDArray[Any]], Any]
    name: str = ""
    form: str = ""

    def on(self, dtype: DTypeLike) -> np.dtype[Any]:
        """Return `dtype` marked with this coding."""
        return np.dtype(np.dtype(dtype).str, metadata={"coding": self})


def coding_of(dtype: np.dtype[Any]) -> Coding | None:
    return dtype.metadata.get("coding") if dtype.metadata else None


def _from_upper_half(stored: NDArray[Any]) -> Any:
    return (stored.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def _to_upper_half(values: NDArray[Any]) -> Any:
    """Round to bfloat16: to the nearest value, and in a tie to the even one."""
    single = np.where(np.isnan(values), np.nan, values).astype(np.float32)
    bits = single.view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16).view(np.float16)


def _conjugated(values: NDArray[Any]) -> Any:
    return np.conjugate(values)


def _negated(values: NDArray[Any]) -> Any:
    return np.negative(values)


BFLOAT16 = Coding(_from_upper_half, _to_upper_half, "bfloat16")
"""The upper half of a float32: the same range, with 8 binary digits instead of 24."""

CONJUGATED = Coding(_conjugated, _conjugated)
NEGATED = Coding(_negated, _negated)
