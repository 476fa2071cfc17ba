"""Copies the nested arguments of a call, such as with a record in place of each tensor."""

from collections.abc import Callable
from functools import partial
from typing import Any

_PLAIN = {int, float, bool, str, type(None)}


def mapped(
    change: Callable[[Any], Any],
    value: Any,
    is_layer: Callable[[object], bool] = lambda value: False,
) -> Any:
    """A copy of a value, with `change` applied to each part. A layer's parts are its attributes."""
    if type(value) in _PLAIN:
        return value
    kind = type(value := change(value))
    if issubclass(kind, list | tuple):
        items = [mapped(change, item, is_layer) for item in value]
        if issubclass(kind, list):
            return items
        return tuple(items) if kind is tuple else tuple.__new__(kind, items)
    if kind is dict:
        return {key: mapped(change, item, is_layer) for key, item in value.items()}
    if kind is slice:
        return slice(*mapped(change, [value.start, value.stop, value.step]))
    if kind is partial:
        function, args, keywords = mapped(
            change, [value.func, value.args, value.keywords], is_layer
        )
        return partial(function, *args, **keywords)
    if is_layer(value):
        copy = object.__new__(kind)
        vars(copy).update(mapped(change, vars(value), is_layer))
        return copy
    return value
