"""Makes int64 the default integer of the browser's NumPy, as it is on a 64-bit computer.

NumPy takes its default integer from the size of a pointer, which is 32 bits in WebAssembly. No
wrapper can reach every use of it: NumPy's own Python code makes arrays from lists, and a snippet
holds real scalars and dtypes. So the few places that choose it are changed in the unpacked wheel.
Indices stay 32 bits wide, and `libraries/numpy/int64_indices.py` deals with those.

The patches fit one wheel. For another, find the same places with `wasm-objdump -d`, and check the
result with `python -m tests.fidelity.numpy_integers`.
"""

import re
from pathlib import Path

from .patches import replace_once

_CORE = "numpy/_core/_multiarray_umath.cpython-314-wasm32-emscripten.so"
_ALIASES = "numpy/_core/_type_aliases.py"
_CHANGE = re.compile(r"\[(.*?)>(.*?)\]")

# Each patch is a run of bytes in which `[old>new]` changes. Its key is its place in NumPy's C code.
# `41 n` is the constant n. Type numbers are 5 and 6 for C's int and its unsigned twin, 7 and 8 for
# long, and 9 and 10 for long long. `23 8e02` is IntpDType, `23 9002` Int64DType and `23 ac02`
# UInt64DType.
_CORE_PATCHES = {
    # np.array([1]), np.add(1, 1), np.True_ * 2
    "discover_descriptor_from_pylong": "41[07>09] 4109 2002 428080808008",
    "discover_descriptor_from_pylong, for -1": "45 0440 41[07>09] 2100",
    "int_default_descriptor": "0700 41[07>09] 109805 0b",
    "int_common_dtype": "2000 0d01 23[8e02>9002] 280200",
    # A shortcut for np.square(1) that computes in a long. It is never taken.
    "try_trivial_scalar_call": "[230b>4100] 2006 46 0440 417e",
    # What stands in for a Python integer while the loop of a ufunc such as power is chosen.
    "zero_pyint_like_arr": "2023 4100 4100 41[07>09] 109805 4100 10b51e",
    "PyArray_ArangeObj": "2000 41[07>09] 109805 2204 10af1e",
    # Sums and products of booleans, and of integers under 8 bytes. Signed types have odd numbers.
    "reducelike_promote_and_resolve, for booleans": "027f 23[8e02>9002] 200c 45 0d00",
    "reducelike_promote_and_resolve, for integers": (
        "2002 280220 41[03>07] 4d 0440"
        "[238e02 200c 4102 6b 2202 4109 4f 0d01 1a 2300 41d0841b 6a 2002 4102 74 6a 280200>"
        " 239002 23ac02 200c 4101 71 1b 01010101 01010101 01010101 01010101 01010101] 0c01"
    ),
    # np.dtype(int), and the letters l, n, p, L, N and P
    "_convert_from_type": "230b 2000 46 0440 41[07>09] 109805",
    "_letter_to_num, for l and p": "41[07>09] 3b01fa15 2002 41[87>89]8024 36018216",
    "_letter_to_num, for n, L, N and P": (
        "419680[1c>24] 3602fc15 2002 41[88>8a]80d400 3601ba15 2002 42[88>8a]80c480[80>a0]818005"
    ),
    # "i4" and "u4" become C's int, so that a long is always an index.
    "PyArray_TypestrConvert": (
        "[07>05]000000 09000000 02000000 04000000 [08>06]000000 0a000000 17000000"
    ),
    "from_dlpack": "ffffffff 01000000 03000000 [07>05]000000 09000000 02000000 04000000 [08>06]",
}
_ALIAS_PATCH = (
    b'    "int_": "intp",\n    "uint": "uintp",\n',
    b'    "int_": "int64",\n    "uint": "uint64",\n    "int32": "intc",\n    "uint32": "uintc",\n',
)
# These change only the names as strings. NumPy's compiled code needs C's np.long and np.intp.
_NAME_PATCH = (
    b'    "int": "int_",\n',
    b'    "int": "int_",\n    "long": "int_",\n    "intp": "int_",\n'
    b'    "ulong": "uint",\n    "uintp": "uint",\n',
)


def patch_numpy(site_packages: Path) -> None:
    for place, patch in _CORE_PATCHES.items():
        old, new = (bytes.fromhex(_CHANGE.sub(side, patch)) for side in (r"\1", r"\2"))
        _replace(site_packages / _CORE, old, new, place)
    _replace(site_packages / _ALIASES, *_ALIAS_PATCH, "_aliases")
    _replace(site_packages / _ALIASES, *_NAME_PATCH, "_extra_aliases")


def _replace(file: Path, old: bytes, new: bytes, place: str) -> None:
    file.write_bytes(replace_once(file.read_bytes(), old, new, f"NumPy's {place}"))
