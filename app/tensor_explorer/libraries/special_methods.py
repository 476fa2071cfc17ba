"""Makes a placeholder class refuse every operator, so that it can never pass for a real value."""

from collections.abc import Callable
from typing import NoReturn

_USES = (
    *("call", "setattr", "getitem", "setitem", "iter", "contains", "len", "bool", "str", "format"),
    *("enter", "exit", "mro_entries", "instancecheck", "subclasscheck", "array", "index", "float"),
    *("eq", "lt", "le", "gt", "ge", "neg", "abs"),
    *(side + sign for side in ("", "r") for sign in ("add", "sub", "mul", "truediv", "pow")),
    *(side + sign for side in ("", "r") for sign in ("floordiv", "mod", "matmul", "and", "or")),
)


def refuse_other_uses(kind: type, refuse: Callable[..., NoReturn]) -> None:
    """Set `refuse` as each special method that the class does not define itself."""
    for use in _USES:
        if f"__{use}__" not in vars(kind):
            setattr(kind, f"__{use}__", refuse)
