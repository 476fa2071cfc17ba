"""Data sets: things with a length, that give an item for each index."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from ....core import Layout
from ...limits import check_size
from ..machinery.dtypes import INT64
from ..machinery.packages import offered
from ..machinery.tensors import Tensor
from ..making.distributions import permutation
from ..making.generators import Generator, stream_of
from . import DATA

_public = offered(DATA, "torch.utils.data.dataset")


@_public
class Dataset:
    def __class_getitem__(cls, item: object) -> type:
        """For `Dataset[Tensor]`, which only tells a type checker what the items are."""
        return cls

    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError(
            f"{type(self).__name__} has no __getitem__ method, so it cannot give an item."
        )

    def __add__(self, other: Dataset) -> Dataset:
        return ConcatDataset([self, other])


@_public
class IterableDataset(Dataset):
    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method.")


@_public
class TensorDataset(Dataset):
    def __init__(self, *tensors: Tensor) -> None:
        if not all(isinstance(each, Tensor) for each in tensors):
            raise TypeError("TensorDataset takes tensors. Convert arrays with torch.from_numpy.")
        if len({each.size(0) for each in tensors}) > 1:
            shapes = " and ".join(str(each._shape) for each in tensors)
            raise AssertionError(
                "Item i is entry i along axis 0 of each tensor, so that axis must have one size. "
                f"The shapes are {shapes}."
            )
        self.tensors = tensors

    def __getitem__(self, index: Any) -> Any:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


@_public
class Subset(Dataset):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> Any:
        is_list = isinstance(idx, list)
        return self.dataset[[self.indices[each] for each in idx] if is_list else self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


@_public
class ConcatDataset(Dataset):
    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset needs one data set or more.")
        self.cumulative_sizes = list(accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Any:
        if idx < -len(self):
            raise ValueError(f"Index {idx} is out of range: there are {len(self)} items.")
        place = idx + len(self) if idx < 0 else idx
        for dataset, end in zip(self.datasets, self.cumulative_sizes, strict=True):
            if place < end:
                return dataset[place - end + len(dataset)]
        raise IndexError(f"Index {idx} is out of range: there are {len(self)} items.")

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


def shuffled(count: int, generator: Generator | None) -> list[int]:
    check_size(count)
    values = permutation(stream_of(generator), Layout.contiguous((count,)), INT64)
    order: list[int] = values().tolist() if count else []
    return order


@_public
def random_split(
    dataset: Any, lengths: Sequence[Any], generator: Generator | None = None
) -> list[Subset]:
    """`lengths` are counts, or fractions. What fractions leave over is dealt out in turn."""
    count = len(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1 and min(lengths) >= 0:
        lengths = [math.floor(count * fraction) for fraction in lengths]
        for turn in range(count - sum(lengths)):
            lengths[turn % len(lengths)] += 1
    if sum(lengths) != count:
        raise ValueError(
            f"The lengths must add up to the {count} items, or be fractions that add up to 1. "
            f"These add up to {sum(lengths)}."
        )
    order, ends = shuffled(count, generator), accumulate(lengths)
    return [Subset(dataset, order[end - n : end]) for n, end in zip(lengths, ends, strict=True)]
