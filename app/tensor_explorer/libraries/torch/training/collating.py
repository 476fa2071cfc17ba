"""Makes one batch from a list of items: each field's values are stacked along a new first axis."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from ....errors.joins import failed_batch
from ....traces import recorder
from ....traces.model import Kind
from ..machinery import arguments, dtypes, modes
from ..machinery.operations import FUNCTIONS, entry_point
from ..machinery.packages import offered
from ..machinery.tensors import Tensor
from . import DATA


@offered(DATA, "torch.utils.data._utils.collate")
def default_collate(batch: Sequence[Any]) -> Any:
    return collated(batch, None)


def collated(values: Sequence[Any], indices: Sequence[Any] | None, field: str = "") -> Any:
    """`indices` say where in the data set the items are, and `field` where in an item we are."""
    first = values[0]
    if isinstance(first, str | bytes):
        return values
    if isinstance(first, Tensor) or arguments.is_array(first):
        return _stacked(values, indices, field)
    if isinstance(first, np.number | np.bool_ | float | int):
        dtype = dtypes.FLOAT64 if isinstance(first, float) else None
        return entry_point("stack", _numbers)(values, dtype)
    if isinstance(first, Mapping):
        fields = {
            key: collated([each[key] for each in values], indices, f"{field}[{key!r}]")
            for key in first
        }
        if not isinstance(first, MutableMapping):
            return fields
        batch = copy.copy(first)
        batch.update(fields)
        return batch
    if not isinstance(first, Sequence):
        raise TypeError(
            "A batch can be made of tensors, arrays, numbers and strings, also in tuples, lists "
            f"and dicts, but item{field} is a {type(first).__name__}. Convert it in __getitem__, "
            "or give the DataLoader a collate_fn."
        )
    if len(set(map(len, values))) > 1:
        error = RuntimeError(f"To make a batch, item{field} must have one length in all items.")
        raise recorder.explained(error, *failed_batch([(len(x),) for x in values], indices))
    columns = enumerate(zip(*values, strict=True))
    parts = [collated(column, indices, f"{field}[{place}]") for place, column in columns]
    kind: Any = type(first)
    return kind(*parts) if isinstance(first, tuple) and hasattr(kind, "_fields") else parts


def _numbers(values: Any, dtype: Any) -> Any:
    return FUNCTIONS["tensor"](list(values), dtype=dtype)._from(Kind.NEW, [])


def _stacked(values: Sequence[Any], indices: Sequence[Any] | None, field: str) -> Any:
    with modes.quietly():
        is_array = arguments.is_array(values[0])
        tensors = [FUNCTIONS["as_tensor"](each) for each in values] if is_array else list(values)
    shapes = [each._shape for each in tensors if isinstance(each, Tensor)]
    if len(shapes) == len(tensors) and len(set(shapes)) > 1:
        error = RuntimeError(
            f"A batch stacks its items along a new axis, so item{field} must have one shape in "
            f"all of them, not {shapes[0]} and {next(x for x in shapes if x != shapes[0])}."
        )
        raise recorder.explained(error, *failed_batch(shapes, indices))
    return FUNCTIONS["stack"](tensors)
