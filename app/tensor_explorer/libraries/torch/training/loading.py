"""`DataLoader`. All loading is done in the run itself, where any workers take turns."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import cycle, islice
from typing import Any

import numpy as np

from ....traces import links
from ....traces.links.link import deferred
from ...limits import NotSimulated
from ..machinery.gradients import picked
from ..machinery.operations import entry_point
from ..machinery.packages import offered
from ..machinery.tensors import Tensor
from ..making.generators import Generator, chosen, next_seed
from . import DATA
from .collating import collated, default_collate
from .datasets import IterableDataset, Subset, TensorDataset
from .forking import Fork
from .reachable import Reachable
from .samplers import BatchSampler, RandomSampler, SequentialSampler


@offered(DATA, "torch.utils.data.dataloader")
class DataLoader:
    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: object = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        is_stream = isinstance(dataset, IterableDataset)
        is_ordered = bool(shuffle) or sampler is not None
        if num_workers < 0 or (not num_workers and (persistent_workers or prefetch_factor)):
            raise ValueError("num_workers cannot be negative, and its options need it above 0.")
        if is_stream and (is_ordered or batch_sampler is not None):
            raise ValueError("An IterableDataset sets its own order: give no shuffle or sampler.")
        if shuffle and sampler is not None:
            raise ValueError("A sampler sets the order, so shuffle=True cannot be given with it.")
        if batch_sampler is not None and (is_ordered or drop_last or batch_size != 1):
            raise ValueError("A batch_sampler replaces batch_size, shuffle, sampler and drop_last.")
        if batch_size is None or (num_workers and is_stream):
            raise NotSimulated(
                "A DataLoader is simulated with a batch_size, and for an IterableDataset only "
                "with num_workers=0."
            )
        if shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = dataset if is_stream else SequentialSampler(dataset)
        self.dataset, self.sampler, self.drop_last = dataset, sampler, drop_last
        self.batch_size = batch_size if batch_sampler is None else None
        self.batch_sampler: Any = batch_sampler
        if batch_sampler is None:
            self.batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.collate_fn = collate_fn or default_collate
        self.num_workers, self.pin_memory, self.generator = num_workers, pin_memory, generator
        self.worker_init_fn, self.persistent_workers = worker_init_fn, persistent_workers
        self.prefetch_factor = 2 if num_workers and prefetch_factor is None else prefetch_factor
        self._iterator: _WorkerBatches | None = None

    def __class_getitem__(cls, item: object) -> type:
        return cls

    def __len__(self) -> int:
        return len(self.batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        if self._iterator is not None:
            return self._iterator._restart()
        if not self.num_workers:
            return _Batches(self)
        batches = _WorkerBatches(self)
        if self.persistent_workers:
            self._iterator = batches
        return batches

    def _batch(self, indices: list[Any]) -> Any:
        if isinstance(self.dataset, IterableDataset):  # Then these are the items themselves.
            return self.collate_fn(indices)
        if hasattr(type(self.dataset), "__getitems__"):
            return self.collate_fn(self.dataset.__getitems__(indices))
        if self.collate_fn is not default_collate:
            return self.collate_fn([self.dataset[index] for index in indices])
        return _rows_of(self.dataset, indices) or collated(
            [self.dataset[index] for index in indices], indices
        )


class _Batches:
    """One pass over a loader."""

    __module__ = DataLoader.__module__

    def __init__(self, loader: DataLoader) -> None:
        self._loader, self._indices = loader, iter(loader.batch_sampler)
        self._base_seed = next_seed(loader.generator)  # PyTorch draws it without workers too.

    def __iter__(self) -> _Batches:
        return self

    def __next__(self) -> Any:
        return self._loader._batch(next(self._indices))

    def __len__(self) -> int:
        return len(self._loader)


class _WorkerBatches(_Batches):
    """A pass whose batches are dealt to the workers in turn, a few ahead of those that are read."""

    __module__ = DataLoader.__module__

    def __init__(self, loader: DataLoader) -> None:
        super().__init__(loader)
        if not loader.prefetch_factor or loader.prefetch_factor < 0:
            raise AssertionError(f"prefetch_factor is above 0, not {loader.prefetch_factor}.")
        generators = (chosen(), random.random, np.random.random)
        self._state = Reachable(
            loader.dataset, loader.collate_fn, loader.worker_init_fn, *generators
        )
        self._workers = [self._started(number) for number in range(loader.num_workers)]
        self._dealt: deque[tuple[list[Any], Fork]] = deque()
        self._restart()

    def _started(self, number: int) -> Fork:
        worker, (high, low) = Fork(self._state), divmod(self._base_seed, 2**32)
        with worker.running():
            random.seed(self._base_seed + number)
            chosen().manual_seed(self._base_seed + number)
            np.random.seed(np.random.SeedSequence([number, low, high, 0]).generate_state(4))
            if self._loader.worker_init_fn:
                self._loader.worker_init_fn(number)
        return worker

    def _restart(self) -> _WorkerBatches:
        while self._dealt:  # Persistent workers finish these, which may change their state.
            with suppress(Exception):
                self._load(*self._dealt.popleft())
        self._turns = zip(self._loader.batch_sampler, cycle(self._workers))
        self._dealt += islice(self._turns, (self._loader.prefetch_factor or 0) * len(self._workers))
        return self

    def __next__(self) -> Any:
        if not self._dealt:
            raise StopIteration
        self._dealt += islice(self._turns, 1)
        return self._load(*self._dealt.popleft())

    def _load(self, indices: list[Any], worker: Fork) -> Any:
        with worker.running():
            batch = self._loader._batch(indices)
            if self._loader.collate_fn is default_collate or not self._state.meets(
                Reachable(batch)
            ):
                return batch
            return deepcopy(batch)  # What a worker sends is never the data set's own.


def _rows_of(dataset: Any, indices: list[Any]) -> list[Tensor] | None:
    """A batch straight from a TensorDataset's tensors, so that it shows which rows it took."""
    while type(dataset) is Subset and isinstance(dataset.indices, list | range):
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or not indices:
        return None
    rows = range(len(dataset))
    if not all(type(index) is int and index in rows for index in indices):
        return None
    return [entry_point("stack", _rows)(tensor, indices) for tensor in dataset.tensors]


def _rows(tensor: Tensor, indices: Any) -> Tensor:
    rows, shape = np.array(indices), (len(indices), *tensor._shape[1:])
    link = deferred(links.indexed)(tensor._shape, rows)
    return picked(tensor, shape, lambda values: values[rows], link, "StackBackward0")
