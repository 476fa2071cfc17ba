"""Changes one line of an installed function, in memory only."""

import gc
import inspect
import linecache
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple
from unittest.mock import patch


class Patch(NamedTuple):
    file: Path
    line: int
    function_lines: range


@contextmanager
def patched(name, old, new):
    """Replace `old` with `new` in the function "MODULE:NAME", in its code and in its text."""
    module, qualified = name.split(":")
    file = import_module(module).__file__
    # A decorator may have put something else under the function's name.
    functions = (each for each in gc.get_objects() if type(each) is FunctionType)
    [function] = [x for x in functions if _is_code_of(x.__code__, file, qualified)]
    original = function.__code__
    own, start = inspect.getsourcelines(original)
    before, after = "".join(own).split(old)  # It must occur once.
    lines = [*linecache.getlines(file)]
    lines[start - 1 : start - 1 + len(own)] = (before + new + after).splitlines(keepends=True)
    codes = _codes_in(compile("".join(lines), file, "exec", dont_inherit=True))
    [function.__code__] = [each for each in codes if _is_code_of(each, file, qualified)]
    try:
        # An entry without a time of change is never read again from the disk.
        with patch.dict(linecache.cache, {file: (0, None, lines, file)}):
            yield Patch(
                Path(file).resolve(), start + before.count("\n"), range(start, start + len(own))
            )
    finally:
        function.__code__ = original


def _is_code_of(code, file, name):
    return code.co_qualname == name and code.co_filename == file


def _codes_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)
