"""Reads an untrusted .npy file, with a clear message for each way in which it can be wrong."""

from __future__ import annotations

import io
import math
import warnings
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ..core import MAX_ELEMENTS, Shape, TensorError

MAX_BYTES = 64 * 2**20
_LIMIT = f"the limit is {MAX_BYTES // 2**20} MB"
_MAGIC = b"\x93NUMPY"
_OTHER_FILES = {
    b"PK": "This is a zip archive, such as .npz or .pt: save one array with np.save.",
    b"\x80": "This is a pickle, which could run code and is never loaded: use np.save.",
}


def read_npy(data: bytes) -> NDArray[Any]:
    """The array, in its own order and byte order. Raises `TensorError` to say why not."""
    if len(data) > MAX_BYTES:
        raise TensorError(f"This file has {_megabytes(len(data))}, and {_LIMIT}.")
    _check_magic(data)
    file = io.BytesIO(data)
    shape, is_fortran, dtype = _header(file)
    if dtype.hasobject:
        raise TensorError(
            "This file holds pickled objects, which could run code and are never loaded."
        )
    # A long double means something else on every platform.
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise TensorError(
            f"This file holds {dtype}, but only ordinary numbers and booleans can be shown."
        )
    size = math.prod(shape)
    nbytes = size * dtype.itemsize
    if nbytes > MAX_BYTES:
        raise TensorError(f"This file's header claims {_megabytes(nbytes)}, and {_LIMIT}.")
    if size > MAX_ELEMENTS:
        raise TensorError(f"This array has {size:,} elements, and the limit is {MAX_ELEMENTS:,}.")
    if nbytes > (present := len(data) - file.tell()):
        raise TensorError(
            f"This file is truncated: shape {shape} needs {nbytes:,} bytes, and it has {present:,}."
        )
    try:
        array = np.empty(shape, dtype, "F" if is_fortran else "C")
    except (ValueError, OverflowError, TypeError):
        raise TensorError("This file's header is damaged: no array has that shape.") from None
    array.ravel("K")[:] = np.frombuffer(data, dtype, size, file.tell())
    return array


def _check_magic(data: bytes) -> None:
    if data.startswith(_MAGIC):
        return
    if not data:
        raise TensorError("This file is empty.")
    known = (message for start, message in _OTHER_FILES.items() if data.startswith(start))
    raise TensorError(next(known, "This is not a .npy file: save the array with np.save."))


def _header(file: io.BytesIO) -> tuple[Shape, bool, np.dtype[Any]]:
    try:
        major, minor = npy_format.read_magic(file)
        # Version 3 differs from 2 only in how it encodes the names of fields.
        read = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):
            header = read(file) if 1 <= major <= 3 else None
    except (
        ValueError,
        TypeError,
        SyntaxError,
        TokenError,
        LookupError,
        RecursionError,
        MemoryError,
        OverflowError,
    ):
        raise TensorError("This file is truncated or damaged: its header cannot be read.") from None
    if header is None:
        raise TensorError(f"This file has .npy version {major}.{minor}, and only 1 to 3 are known.")
    if any(size < 0 for size in header[0]):
        raise TensorError("This file's header is damaged: no array has that shape.")
    return header


def _megabytes(count: int) -> str:
    return f"{-(-count // 2**20):,} MB" if count < 2**80 else "more than any disk holds"
