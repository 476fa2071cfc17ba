"""`DataLoader` and `default_collate`. Worker processes are simulated, and run one at a time."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from itertools import cycle, islice
from typing import Any

import numpy as np

from ....errors.joins import failed_batch
from ....traces import links, recorder
from ....traces.links.link import deferred
from ....traces.model import Kind
from .. import families
from ..creation.generators import Generator, generator_or_default, next_seed
from ..machinery import NotSimulated, arguments, dtypes, entry_point, modes
from ..machinery.namespaces.packages import exported_by
from ..machinery.operations import FUNCTIONS
from ..machinery.tensors import Tensor
from . import DATA, datasets
from .fork import Fork, ReachableState


@exported_by(DATA, "torch.utils.data.dataloader")
class DataLoader(datasets.Subscriptable):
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
        is_stream = isinstance(dataset, datasets.IterableDataset)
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
            sampler = datasets.RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = dataset if is_stream else datasets.SequentialSampler(dataset)
        self.dataset, self.sampler, self.drop_last = dataset, sampler, drop_last
        self.batch_size = batch_size if batch_sampler is None else None
        if batch_sampler is None:
            batch_sampler = datasets.BatchSampler(sampler, batch_size, drop_last)
        self.batch_sampler: Any = batch_sampler
        self.collate_fn = collate_fn or default_collate
        self.num_workers, self.pin_memory, self.generator = num_workers, pin_memory, generator
        self.worker_init_fn, self.persistent_workers = worker_init_fn, persistent_workers
        self.prefetch_factor = 2 if num_workers and prefetch_factor is None else prefetch_factor
        self._iterator: _WorkerBatches | None = None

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

    def _make_batch(self, indices: list[Any]) -> Any:
        if isinstance(
            self.dataset, datasets.IterableDataset
        ):  # Then these are the items themselves.
            return self.collate_fn(indices)
        if hasattr(type(self.dataset), "__getitems__"):
            return self.collate_fn(self.dataset.__getitems__(indices))
        is_default = self.collate_fn is default_collate
        if is_default and (batch := _batch_of_rows(self.dataset, indices)):
            return batch
        items = [self.dataset[index] for index in indices]
        return _collate(items, indices) if is_default else self.collate_fn(items)


class _Batches:
    """An iterator over a loader's batches, for one epoch."""

    __module__ = DataLoader.__module__

    def __init__(self, loader: DataLoader) -> None:
        self._loader, self._indices = loader, iter(loader.batch_sampler)
        self._base_seed = next_seed(loader.generator)  # PyTorch draws it without workers too.

    def __iter__(self) -> _Batches:
        return self

    def __next__(self) -> Any:
        return self._loader._make_batch(next(self._indices))

    def __len__(self) -> int:
        return len(self._loader)


class _WorkerBatches(_Batches):
    """An iterator that assigns batches to workers round-robin, a few ahead of the one in use."""

    __module__ = DataLoader.__module__

    def __init__(self, loader: DataLoader) -> None:
        super().__init__(loader)
        if not loader.prefetch_factor or loader.prefetch_factor < 0:
            raise AssertionError(f"prefetch_factor is above 0, not {loader.prefetch_factor}.")
        user_code = (loader.dataset, loader.collate_fn, loader.worker_init_fn)
        self._state = ReachableState(
            *user_code, generator_or_default(), random.random, np.random.random
        )
        self._workers = [self._start_worker(number) for number in range(loader.num_workers)]
        self._queue: deque[tuple[list[Any], Fork]] = deque()
        self._restart()

    def _start_worker(self, number: int) -> Fork:
        worker, (high, low) = Fork(self._state), divmod(self._base_seed, 2**32)
        with worker.running():
            random.seed(self._base_seed + number)
            generator_or_default().manual_seed(self._base_seed + number)
            np.random.seed(np.random.SeedSequence([number, low, high, 0]).generate_state(4))
            if self._loader.worker_init_fn:
                self._loader.worker_init_fn(number)
        return worker

    def _restart(self) -> _WorkerBatches:
        while self._queue:  # Persistent workers finish these, which may change their state.
            with suppress(Exception):
                self._load(*self._queue.popleft())
        self._assignments = zip(self._loader.batch_sampler, cycle(self._workers))
        self._queue += islice(
            self._assignments, (self._loader.prefetch_factor or 0) * len(self._workers)
        )
        return self

    def __next__(self) -> Any:
        if not self._queue:
            raise StopIteration
        self._queue += islice(self._assignments, 1)
        return self._load(*self._queue.popleft())

    def _load(self, indices: list[Any], worker: Fork) -> Any:
        with worker.running():
            batch = self._loader._make_batch(indices)
            is_custom = self._loader.collate_fn is not default_collate
            # A real worker sends a copy, so a batch never shares state with the data set.
            return deepcopy(batch) if is_custom and self._state.overlaps(batch) else batch


def _batch_of_rows(dataset: Any, indices: list[Any]) -> list[Tensor] | None:
    """Index a TensorDataset's tensors directly, so that the step shows which rows it took."""
    while type(dataset) is datasets.Subset and isinstance(dataset.indices, list | range):
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not datasets.TensorDataset or not indices:
        return None
    rows = range(len(dataset))
    if not all(type(index) is int and index in rows for index in indices):
        return None
    return [_rows_step(tensor, indices) for tensor in dataset.tensors]


def _take_rows(tensor: Tensor, indices: Any) -> Tensor:
    rows, shape = np.array(indices), (len(indices), *tensor._shape[1:])
    link = deferred(links.indexed)(tensor._shape, rows)
    return families.gather(tensor, link, shape)


_rows_step = entry_point("stack", _take_rows)


@exported_by(DATA, "torch.utils.data._utils.collate")
def default_collate(batch: Sequence[Any]) -> Any:
    """Make one batch of a list of items, by stacking each field along a new first axis."""
    return _collate(batch, None)


def _collate(values: Sequence[Any], indices: Sequence[Any] | None, field: str = "") -> Any:
    """Batch one field of the items. Errors name that `field`, and the items' `indices`."""
    first = values[0]
    if isinstance(first, str | bytes):
        return values
    if isinstance(first, Tensor) or arguments.is_array(first):
        return _stack_tensors(values, indices, field)
    if isinstance(first, np.number | np.bool_ | float | int):
        dtype = dtypes.FLOAT64 if isinstance(first, float) else None
        return _numbers_step(values, dtype)
    if isinstance(first, Mapping):
        fields = {
            key: _collate([each[key] for each in values], indices, f"{field}[{key!r}]")
            for key in first
        }
        if not isinstance(first, MutableMapping):
            return fields
        batch = copy(first)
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
        raise recorder.attach_notes(error, *failed_batch([(len(x),) for x in values], indices))
    columns = enumerate(zip(*values, strict=True))
    parts = [_collate(column, indices, f"{field}[{place}]") for place, column in columns]
    kind: Any = type(first)
    return kind(*parts) if isinstance(first, tuple) and hasattr(kind, "_fields") else parts


def _stack_numbers(values: Any, dtype: Any) -> Any:
    return FUNCTIONS["tensor"](list(values), dtype=dtype)._set_origin(Kind.NEW, [])


_numbers_step = entry_point("stack", _stack_numbers)


def _stack_tensors(values: Sequence[Any], indices: Sequence[Any] | None, field: str) -> Any:
    with modes.unrecorded():
        is_array = arguments.is_array(values[0])
        tensors = [FUNCTIONS["as_tensor"](each) for each in values] if is_array else list(values)
    shapes = [each._shape for each in tensors if isinstance(each, Tensor)]
    if len(shapes) == len(tensors) and len(set(shapes)) > 1:
        error = RuntimeError(
            f"A batch stacks its items along a new axis, so item{field} must have one shape in "
            f"all of them, not {shapes[0]} and {next(x for x in shapes if x != shapes[0])}."
        )
        raise recorder.attach_notes(error, *failed_batch(shapes, indices))
    return FUNCTIONS["stack"](tensors)
