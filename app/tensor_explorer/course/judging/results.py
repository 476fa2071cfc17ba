"""Says what sort of thing a learner's code gave, where that is not the sort that was wanted."""

import ast
from typing import Any

import numpy as np

from ...core.errors import counted
from ...explorers.playground.runs import run_code
from ...running.paste import Paste
from ...running.runner import unwrap_tensors
from ...traces.recorder import is_traced
from .comparing import as_numeric_array, describe_difference

_MAX_SHOWN = 60
_REACHED_THE_END = "reached the end of "


def sort_difference(given: Any, wanted: Any) -> str:
    """Say "a list of 3 tensors, and not a tensor…", or "" if it is the contents that differ.

    Both values are as the code left them, before `unwrap_tensors`.
    """
    if _is_tensor(given) and _is_tensor(wanted):
        return ""
    if _fields(wanted) or not _fields(given):
        ours, theirs = (as_numeric_array(unwrap_tensors(each)) for each in (given, wanted))
        if ours is not None and theirs is not None and ours.shape == theirs.shape:
            return ""
    if describe_value(given, hides=True) == (should := describe_value(wanted, hides=True)):
        return ""
    return f"{describe_value(given)}, and not {should}.{_way_out(given, wanted)}"


def wrong_part(given: Any, wanted: Any) -> tuple[str, Any, Any]:
    """Where two tuples of tensors first differ, as ".values" or "[1]", with those two parts.

    Other values are their own part, at "".
    """
    are_sequences = isinstance(given, list | tuple) and isinstance(wanted, list | tuple)
    if are_sequences and len(given) == len(wanted) and any(map(_is_tensor, wanted)):
        for at, pair in enumerate(zip(given, wanted, strict=True)):
            if describe_difference(*map(unwrap_tensors, pair)):
                return f".{_fields(given)[at]}" if _fields(given) else f"[{at}]", *pair
    return "", given, wanted


def _is_tensor(value: Any) -> bool:
    return is_traced(value) or isinstance(value, np.ndarray)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | complex | np.number | np.bool_)


def _fields(value: Any) -> tuple[str, ...]:
    """The names in a named tuple, such as the `values` and `indices` that `max` gives."""
    return getattr(type(value), "__match_args__", ()) if isinstance(value, tuple) else ()


def _is_function(value: Any) -> bool:
    return callable(value) and hasattr(value, "__name__") and not isinstance(value, type)


def describe_value(value: Any, hides: bool = False) -> str:
    """Name a value in a few words. With `hides`, they do not give its contents away."""
    kind = type(value).__name__
    if value is None:
        return "None"
    if _is_tensor(value):
        is_array = type(value).__module__ == "numpy"
        return f"{'an array' if is_array else 'a tensor'} of shape {tuple(value.shape)}"
    if isinstance(value, bool | np.bool_):
        return "True or False" if hides else str(value)
    if _is_number(value):
        is_short = not isinstance(value, int) or abs(value) < 10**_MAX_SHOWN
        return f"the number {value}" if is_short and not hides else "a number"
    if isinstance(value, str):
        return "a string" if hides or len(value) > _MAX_SHOWN else f"the string {value!r}"
    if fields := _fields(value):
        return f"{'a pair' if len(fields) == 2 else 'a tuple'} ({', '.join(fields)})"
    if isinstance(value, tuple) and kind == "Size":
        return (
            f"a shape with {counted(len(value), 'axis', 'axes')}"
            if hides
            else f"the shape {tuple(value)}"
        )
    if isinstance(value, list | tuple):
        return f"a {'list' if isinstance(value, list) else 'tuple'} of {_items(value)}"
    if _is_function(value):
        return f"the {'method' if hasattr(value, '__self__') else 'function'} {value.__name__}"
    if isinstance(value, type):
        return f"the class {value.__name__}"
    return f"an object of type {kind}"


def _items(values: list[Any] | tuple[Any, ...]) -> str:
    if values and all(map(_is_tensor, values)):
        shapes = {tuple(each.shape) for each in values}
        size = f"shape {shapes.pop()}" if len(shapes) == 1 else "different shapes"
        return f"{counted(len(values), 'tensor')} of {size}"
    if values and all(isinstance(each, list | tuple) for each in values):
        array = as_numeric_array(unwrap_tensors(values))
        if array is not None:
            return f"rows, with the shape {array.shape} in all"
        if len({*map(len, values)}) > 1:
            return f"{len(values)} rows of different lengths"
    return counted(len(values), "number" if values and all(map(_is_number, values)) else "item")


def _way_out(given: Any, wanted: Any) -> str:
    """A sentence on how to get from the one sort of value to the other, where that is plain."""
    if (fields := _fields(given)) and not isinstance(wanted, list | tuple):
        return f" Take its {' or its '.join(f'.{name}' for name in fields)}."
    if _is_function(given) and not callable(wanted):
        return " It was not called: that takes brackets after its name."
    return ""


def missing_return(code: str, solution: str, call: str) -> str:
    """Name a function that runs to its end during `call`, where the solution's returns a value.

    The code is run again with a `raise` at the end of each such function.
    """
    returning = {each.name for each in _functions(Paste(solution).parse()) if _returns(each)}
    tree = ast.parse(Paste(code).code)
    functions = {each.name: each for each in _functions(tree) if each.name in returning}
    for name, function in functions.items():
        marker = ast.parse(f"raise RuntimeError({_REACHED_THE_END + name!r})").body
        function.body = [*function.body, *marker] if _returns(function) else marker
    error = run_code(f"{ast.unparse(tree)}\n{Paste(call).code}").error if functions else None
    if not error or (name := error.message.removeprefix(_REACHED_THE_END)) not in functions:
        return ""
    if _returns(functions[name]):
        return f"Here {name} runs to its end without reaching a return, so it gives None."
    return f"{name} has no return statement with a value, so it gives None."


def _functions(tree: ast.Module) -> list[ast.FunctionDef]:
    return [node for node in tree.body if isinstance(node, ast.FunctionDef)]


def _returns(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
