"""Gives a library's warnings the place in the program that they would have without watching.

A warning names the caller of the operation, which is one of our hooks. Filters, and the rule of
one warning for each line, must go by the program's own line.
"""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from .patching import patched
from .sources import PACKAGE

_FROM_HOOKS = ("always", None, Warning, re.compile(re.escape(f"{__package__}.")), 0)


@contextmanager
def relocating_warnings() -> Iterator[None]:
    module: Any = warnings
    show, filters = module._showwarnmsg, module.filters

    def relocate(warning: warnings.WarningMessage) -> None:
        __tracebackhide__ = True
        if not warning.filename.startswith(PACKAGE) or not (frames := _hook_and_caller()):
            show(warning)
            return
        hook, caller = frames
        hook.f_globals.get("__warningregistry__", {}).clear()
        place = caller.f_code.co_filename, caller.f_lineno, caller.f_globals.get("__name__", "")
        registry = caller.f_globals.setdefault("__warningregistry__", {})
        warnings.warn_explicit(warning.message, warning.category, *place, registry)

    # `filterwarnings` would make Python forget which warnings it has shown.
    filters.insert(0, _FROM_HOOKS)
    try:
        with patched(warnings, "_showwarnmsg", relocate):
            yield
    finally:
        with suppress(ValueError):  # The program has reset them.
            filters.remove(_FROM_HOOKS)


def _hook_and_caller() -> tuple[FrameType, FrameType] | None:
    """Our innermost frame, and the frame that asked for the operation that it runs."""
    hook, frame = None, sys._getframe(2)
    while frame.f_back:
        if frame.f_code.co_filename.startswith(PACKAGE):
            hook = hook or frame
        elif hook and frame.f_code.co_name == "handle_torch_function":
            return hook, frame.f_back.f_back or frame  # The operation itself called that.
        elif hook:
            break
        frame = frame.f_back
    return (hook, frame) if hook and not frame.f_code.co_filename.startswith(PACKAGE) else None
