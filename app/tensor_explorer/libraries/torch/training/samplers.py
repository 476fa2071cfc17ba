"""The samplers that choose a loader's indices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from ....core import Layout
from ...limits import check_size
from ..machinery.dtypes import INT64
from ..machinery.packages import offered
from ..making import distributions
from ..making.generators import Generator, next_seed, stream_of
from . import DATA
from .datasets import shuffled

_sampler = offered(DATA, "torch.utils.data.sampler")


@_sampler
class Sampler:
    def __class_getitem__(cls, item: object) -> type:
        return cls


@_sampler
class SequentialSampler(Sampler):
    def __init__(self, data_source: Any) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


@_sampler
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
                draw = distributions.integers(0, count)
                yield from draw(
                    stream_of(generator), Layout.contiguous((wanted,)), INT64
                )().tolist()
            else:
                yield from shuffled(count, generator)[:wanted]

    def __len__(self) -> int:
        return self.num_samples


@_sampler
class SubsetRandomSampler(Sampler):
    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for place in shuffled(len(self), self.generator):
            yield self.indices[place]

    def __len__(self) -> int:
        return len(self.indices)


@_sampler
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
