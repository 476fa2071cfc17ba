"""`torch.Generator`, and the run's default one. With a seed, they give PyTorch's own numbers."""

from __future__ import annotations

from typing import Any

from ....traces import recorder
from ....traces.model import Note
from ..machinery import NotSimulated, arguments, devices, modes, operation
from ..machinery.devices import CPU, Device
from .distributions import Stream
from .mersenne_twister import Twister


class Generator:
    device = CPU

    def __init__(self, device: str | Device = "cpu") -> None:
        devices.is_meta(Device(device))
        self._start(67280421310721, is_seeded=True)  # What PyTorch starts a new generator with.

    def _start(self, seed: int, is_seeded: bool) -> None:
        """Restart from a seed. `is_seeded` means that the numbers have to match PyTorch's."""
        self._seed, self._is_seeded, self._stream = seed, is_seeded, Stream(Twister(seed))

    def manual_seed(self, seed: int) -> Generator:
        if isinstance(seed, bool) or not isinstance(seed, int):
            raise RuntimeError(f"A generator's seed is a whole number, not {seed!r}.")
        if not -(2**63) <= seed < 2**64:
            raise ValueError("A seed must fit in 64 bits.")
        self._start(seed % 2**64, is_seeded=True)
        return self

    def seed(self) -> int:
        """Take a new seed from the generator itself, not the system, so that runs repeat."""
        self._start(next_seed(self), is_seeded=False)
        return self._seed

    def initial_seed(self) -> int:
        return self._seed

    def __getattr__(self, name: str) -> Any:
        if name.endswith(("_state", "_offset")):
            raise NotSimulated(f"Generator.{name} is not simulated here. manual_seed is.")
        raise AttributeError(f"A generator has no attribute {name!r}.")


Generator.__module__ = "torch._C"
arguments.CHECKS["Generator"] = arguments.instance_check(Generator, "a torch.Generator")


class _DefaultGenerator:
    def __init__(self) -> None:
        self.generator = Generator()
        self.generator._start(0, is_seeded=False)


def generator_or_default(generator: Generator | None = None) -> Generator:
    return generator or modes.run.state(_DefaultGenerator).generator


def stream_of(generator: Generator | None = None) -> Stream:
    return generator_or_default(generator)._stream


def next_seed(generator: Generator | None = None) -> int:
    """Draw a seed for another generator, as PyTorch does with `random_` on one int64."""
    return int(stream_of(generator).integers(1, is_wide=True)()[0]) % 2**63


def mark_diverged(generator: Generator | None, name: str) -> None:
    """Warn the user that the numbers no longer match PyTorch's, as a draw was too costly."""
    generator = generator_or_default(generator)
    if generator._is_seeded:
        span = recorder.current_site().span
        text = (
            f"To keep the generator in step through {name}{f' in line {span.line}' if span else ''}"
            " is too much work here. So from there until the next manual_seed, random numbers are "
            "not those that PyTorch gives."
        )
        recorder.add_run_note(Note("simulation", text))
    generator._is_seeded = False


@operation(on=["torch"])
def manual_seed(seed: Any) -> Generator:
    return generator_or_default().manual_seed(int(seed))


@operation(on=["torch"])
def seed() -> int:
    return generator_or_default().seed()


@operation(on=["torch"])
def initial_seed() -> int:
    return generator_or_default().initial_seed()
