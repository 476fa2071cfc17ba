"""Takes modes off PyTorch's two stacks of them for a while: ours, or all."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_PACKAGE = __name__.partition(".")[0]


def is_own(value: object) -> bool:
    """Whether a mode or a hook is the recorder's."""
    return str(getattr(value, "__module__", "")).partition(".")[0] == _PACKAGE


class ModeStack(NamedTuple):
    """The current thread's stack of function modes, or of dispatch modes."""

    kind: str

    def take_all(self) -> list[Any]:
        native, key = sys.modules["torch"]._C, (None,) if self.kind == "dispatch" else ()
        count = getattr(native, f"_len_torch_{self.kind}_stack")()
        return [getattr(native, f"_pop_torch_{self.kind}_stack")(*key) for _ in range(count)][::-1]

    def put_back(self, modes: list[Any]) -> None:
        for mode in modes:
            getattr(sys.modules["torch"]._C, f"_push_on_torch_{self.kind}_stack")(mode)

    def take_own(self) -> list[tuple[int, Any]]:
        """Take our modes off, wherever they are, and give them with their places."""
        modes = self.take_all()
        self.put_back([mode for mode in modes if not is_own(mode)])
        return [(place, mode) for place, mode in enumerate(modes) if is_own(mode)]

    @contextmanager
    def without_own(self) -> Iterator[None]:
        own = self.take_own()
        try:
            yield
        finally:
            modes = self.take_all()
            for place, mode in own:
                modes.insert(place, mode)
            self.put_back(modes)


FUNCTION_MODES, DISPATCH_MODES = ModeStack("function"), ModeStack("dispatch")
