"""`torch.device` and the default device. A simulated GPU is only a label: the CPU computes."""

from __future__ import annotations

from ....core import Storage
from ....traces import recorder
from ....traces.model import Note
from ...limits import NotSimulated
from . import modes

DEVICE_NOTE = Note(
    "simulation",
    "Devices are only labels here. There is no GPU, so a tensor that is moved to one is a copy "
    "with the CPU's rounding and random numbers.",
)


class MetaStorage(Storage):
    """The storage of a meta tensor. One that is merely too large for values stays on the CPU."""

    __slots__ = ()


class GpuStorage(Storage):
    """A storage that is labelled as being on the simulated GPU."""

    __slots__ = ()


class Device:
    """`torch.device`. As a `with` block, it sets the default device."""

    def __init__(self, type: str | int | Device, index: int | None = None) -> None:
        if not isinstance(type, str | int | Device):
            raise TypeError(f"A device is a name such as 'cpu', not {type!r}.")
        name, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        if name not in ("cpu", "meta", "cuda", "mps", "xpu") or not (number or "0").isdecimal():
            raise RuntimeError(f"{type!r} is not a device: try 'cpu', 'cuda' or 'meta'.")
        self.type: str = name
        self.index: int | None = int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> Device:
        self._switch = modes.Switch(default_device=str(self))
        self._switch.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._switch.__exit__()


CPU = Device("cpu")


def resolve_device(device: Device | None) -> Device:
    """This device or else the default one, as a tensor there would name it."""
    device = device or Device(modes.run.default_device)
    if device.type in ("cpu", "meta"):
        return Device(device.type)
    recorder.add_run_note(DEVICE_NOTE)
    gpu = Device(device.type, device.index or 0)
    if modes.run.gpu not in (None, gpu):
        raise NotSimulated(f"Only one GPU is simulated here, so not {modes.run.gpu} and {gpu}.")
    modes.run.gpu = gpu
    return gpu


def is_meta(device: Device | None) -> bool:
    """Whether a tensor on this device, or else on the default one, has no values."""
    if device is None and modes.run.default_device == "cpu":
        return False
    return resolve_device(device).type == "meta"


def device_of(storage: Storage) -> Device:
    if type(storage) is GpuStorage:
        return Device(modes.run.gpu or "cuda:0")
    return Device("meta" if type(storage) is MetaStorage else "cpu")


def put_on_gpu(storage: Storage, is_on_gpu: bool = True) -> None:
    if type(storage) is not MetaStorage:
        storage.__class__ = GpuStorage if is_on_gpu else Storage


def set_default_device(device: str | int | Device | None) -> None:
    modes.run.default_device = "cpu" if device is None else str(Device(device))


def get_default_device() -> Device:
    return resolve_device(None)


def has_gpu() -> bool:
    recorder.add_run_note(DEVICE_NOTE)
    return False
