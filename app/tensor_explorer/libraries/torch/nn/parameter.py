"""`nn.Parameter` and `nn.Buffer`, and the uninitialized forms that lazy layers start with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self

from .... import core
from ....traces.model import Library
from ..machinery import entry_point, modes
from ..machinery.namespaces.packages import exported_by
from ..machinery.operations import FUNCTIONS
from ..machinery.types import Tensor
from . import NN, PARAMETER


def _alias(data: Tensor, requires_grad: Any, kind: Any) -> Tensor:
    """Make a new leaf, of class `kind`, on the same memory."""
    leaf = data._view(data._layout).requires_grad_(bool(requires_grad))
    leaf.__class__ = kind
    return leaf


_make_parameter = entry_point("Parameter", _alias, gradient=False, complex=True)
_make_buffer = entry_point("Buffer", _alias, gradient=False, complex=True)


def _empty_tensor(device: Any = None, dtype: Any = None) -> Any:
    with modes.unrecorded():
        return FUNCTIONS["empty"](0, device=device, dtype=dtype)


@exported_by(PARAMETER)
@exported_by(NN)
class Parameter(Tensor):
    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        if not isinstance(data, Tensor | None):
            raise AttributeError(
                f"nn.Parameter takes a tensor, not {type(data).__name__}. Use torch.tensor first."
            )
        return _make_parameter(_empty_tensor() if data is None else data, requires_grad, cls)

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        pass

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def empty_parameter(shape: Sequence[int], device: Any = None, dtype: Any = None) -> Parameter:
    return Parameter(FUNCTIONS["empty"](tuple(shape), device=device, dtype=dtype))


class _BufferType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and "_is_persistent" in vars(value)


@exported_by(PARAMETER)
@exported_by(NN)
class Buffer(metaclass=_BufferType):
    """`nn.Buffer`, which returns a plain tensor, marked so that a module stores it as a buffer."""

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = _empty_tensor() if data is None else data
        buffer = _make_buffer(data, isinstance(data, Tensor) and data.requires_grad, Tensor)
        buffer._is_persistent = persistent
        return buffer


class Uninitialized(Tensor):
    """A lazy layer's tensor, before the first input has given it a shape."""

    _materialized_class: type[Tensor]

    def __new__(
        cls, requires_grad: bool | None = None, device: Any = None, dtype: Any = None
    ) -> Any:
        wanted = issubclass(cls, Parameter) if requires_grad is None else requires_grad
        return _alias(_empty_tensor(device, dtype), wanted, cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def materialize(self, shape: Sequence[int], device: Any = None, dtype: Any = None) -> None:
        with modes.unrecorded():
            full = FUNCTIONS["empty"](
                shape, device=device or self.device, dtype=dtype or self.dtype
            )
        self._set_memory(full)
        setattr(self, "__class__", self._materialized_class)  # noqa: B010

    def _refuse_use(self, error: type[Exception] = ValueError) -> NoReturn:
        raise error(
            "This tensor of a lazy layer has no shape or values yet. The layer learns its sizes "
            "from its first input, so call the model once first."
        )

    # Every operation reads one of these.
    _core = _layout = _shape = property(_refuse_use)

    @property
    def shape(self) -> NoReturn:
        self._refuse_use(RuntimeError)

    @property
    def is_meta(self) -> bool:
        return self._placeholder().is_meta

    def size(self, dim: int | None = None, *, axis: int | None = None) -> Any:
        return self._placeholder().size(dim, axis=axis)

    def _set_memory(self, other: Tensor) -> None:
        plain = self._placeholder()
        plain._set_memory(other)
        vars(self).update(vars(plain))

    def _placeholder(self) -> Tensor:
        """The empty tensor that this stands for, on which operations do not raise."""
        plain = object.__new__(Tensor)
        vars(plain).update(vars(self))
        return plain

    def _traced(self) -> tuple[core.Tensor, Library]:
        return self._placeholder()._traced()

    def __deepcopy__(self, copies: object) -> Self:
        duplicate = type(self)(self.requires_grad, self.device, self.dtype)
        duplicate._label = self._label
        return duplicate

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


Uninitialized.__module__ = PARAMETER.__name__


@exported_by(PARAMETER)
@exported_by(NN)
class UninitializedParameter(Uninitialized, Parameter):
    _materialized_class = Parameter


@exported_by(PARAMETER)
@exported_by(NN)
class UninitializedBuffer(Uninitialized):
    _materialized_class = Tensor


@exported_by(PARAMETER)
def is_lazy(param: object) -> bool:
    return isinstance(param, Uninitialized)
