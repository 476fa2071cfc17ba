"""The data sets of `torch.utils.data`, and the samplers that choose indices into them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import Any

from ...limits import check_size
from ..creation import distributions
from ..creation.generators import Generator, next_seed, stream_of
from ..machinery.dtypes import INT64
from ..machinery.namespaces.packages import exported_by
from ..machinery.types import Layout, Tensor
from . import DATA

_export_dataset = exported_by(DATA, "torch.utils.data.dataset")
_export_sampler = exported_by(DATA, "torch.utils.data.sampler")


class Subscriptable:
    """Allows `Dataset[Tensor]` and the like, which only tell a type checker what the items are."""

    def __class_getitem__(cls, item: object) -> type:
        return cls


@_export_dataset
class Dataset(Subscriptable):
    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError(
            f"{type(self).__name__} has no __getitem__ method, so it cannot give an item."
        )

    def __add__(self, other: Dataset) -> Dataset:
        return ConcatDataset([self, other])


@_export_dataset
class IterableDataset(Dataset):
    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method.")


@_export_dataset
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


@_export_dataset
class Subset(Dataset):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> Any:
        is_list = isinstance(idx, list)
        return self.dataset[[self.indices[each] for each in idx] if is_list else self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


@_export_dataset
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


def _draw_indices(draw: distributions.Draw, count: int, generator: Generator | None) -> list[int]:
    check_size(count)
    values = draw(stream_of(generator), Layout.contiguous((count,)), INT64)
    return list(values().tolist()) if count else []


@_export_dataset
def random_split(
    dataset: Any, lengths: Sequence[Any], generator: Generator | None = None
) -> list[Subset]:
    """Split by counts or by fractions. Items that fractions leave over go to each part in turn."""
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
    order, ends = _draw_indices(distributions.permutation, count, generator), accumulate(lengths)
    return [Subset(dataset, order[end - n : end]) for n, end in zip(lengths, ends, strict=True)]


@_export_sampler
class Sampler(Subscriptable):
    pass


@_export_sampler
class SequentialSampler(Sampler):
    def __init__(self, data_source: Any) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


@_export_sampler
class RandomSampler(Sampler):
    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.generator = data_source, generator
        self.replacement, self._num_samples = replacement, num_samples
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement is True or False, not {replacement!r}.")
        if num_samples is None and not len(data_source):
            raise ValueError("The data set is empty, so there is nothing to shuffle.")
        if not isinstance(self.num_samples, int) or self.num_samples <= 0:
            raise ValueError(f"num_samples is a whole number above 0, not {num_samples!r}.")

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        count = len(self.data_source)
        generator = self.generator or Generator().manual_seed(next_seed())
        # PyTorch draws the last, short round even if it is empty.
        length = 32 if self.replacement else count
        for start in range(0, self.num_samples + 1, length):
            wanted = min(length, self.num_samples - start)
            if self.replacement:
                yield from _draw_indices(distributions.integers(0, count), wanted, generator)
            else:
                yield from _draw_indices(distributions.permutation, count, generator)[:wanted]

    def __len__(self) -> int:
        return self.num_samples


@_export_sampler
class SubsetRandomSampler(Sampler):
    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for place in _draw_indices(distributions.permutation, len(self), self.generator):
            yield self.indices[place]

    def __len__(self) -> int:
        return len(self.indices)


@_export_sampler
class BatchSampler(Sampler):
    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        if type(batch_size) is not int or batch_size <= 0:
            raise ValueError(f"batch_size is a whole number above 0, not {batch_size!r}.")
        if not isinstance(drop_last, bool):
            raise ValueError(f"drop_last is True or False, not {drop_last!r}.")
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[Any]]:
        check_size(self.batch_size)
        entries = iter(self.sampler)
        while batch := list(islice(entries, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def __len__(self) -> int:
        full, rest = divmod(len(self.sampler), self.batch_size)
        return full + (rest > 0 and not self.drop_last)
