"""Transactions for param parameters that depend on each other: all change together, or none do."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from param.parameterized import Parameterized, Parameters, batch_call_watchers, discard_events

from ...core import TensorError
from .parsing import quote_text
from .settings import ParsedSetting, Setting

_Arguments = ParamSpec("_Arguments")
_Owner = TypeVar("_Owner", bound="Transactional")


def transactional(
    method: Callable[Concatenate[_Owner, _Arguments], None],
) -> Callable[Concatenate[_Owner, _Arguments], None]:
    """Decorate a method to run in one transaction. It must itself leave the values consistent."""

    @wraps(method)
    def wrapper(self: _Owner, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        with self.transaction():
            method(self, *args, **kwargs)

    return wrapper


class _ParamNamespace(Parameters):
    """Makes `obj.param.update` one transaction, so that its values are checked together."""

    def update(self, values: Any = (), /, **more: Any) -> Any:
        owner: Any = self.self
        given = dict(values, **more)
        if owner is None or not given.keys() <= owner.state().keys():
            return super().update(given)
        return owner.change(given)


class _ParamDescriptor:
    """Provides `_ParamNamespace` as the `param` attribute of classes and instances."""

    def __get__(self, instance: Any, owner: Any) -> Parameters:
        return _ParamNamespace(owner, self=instance)


class Transactional(Parameterized):
    """A Parameterized object whose parameters are always consistent when watchers see them.

    However values are set, `reconcile` first adjusts the others, and watchers are then called once.
    If a value is refused, nothing changes.
    """

    param = _ParamDescriptor()
    _in_transaction = False

    def __init__(self, **values: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.change(values)

    def reconcile(self, given: Collection[str], before: Mapping[str, Any]) -> None:
        """Adjust the other parameters to those named in `given`, or raise TensorError."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _state_names(type(self)) and not self._in_transaction:
            self.change({name: value})
        else:
            super().__setattr__(name, value)

    def change(self, values: Mapping[str, Any]) -> None:
        """Set several parameters and reconcile the rest, in one transaction."""
        with self.transaction():
            before, declared = self.state(), self.declared_settings()
            for name, value in values.items():
                if name not in before:
                    raise _no_such_setting(name, declared)
                if isinstance(setting := declared.get(name), ParsedSetting):
                    setting.check(value)
                setattr(self, name, value)
            self.reconcile(values.keys(), before)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Apply several changes together, and call watchers once at the end.

        Assignments inside are not reconciled, and an exception undoes them all.
        """
        if self._in_transaction:
            yield
            return
        before, self._in_transaction = self.state(), True
        try:
            with discard_events(self):
                try:
                    yield
                    after = self.state()
                finally:
                    self.restore(before)
        finally:
            self._in_transaction = False
        self.restore(after)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _state_names(type(self))}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Set the values of an earlier `state()`, without reconciling them again."""
        with batch_call_watchers(self):
            for name, value in state.items():
                if value is not getattr(self, name):
                    super().__setattr__(name, value)

    @classmethod
    @cache
    def declared_settings(cls) -> dict[str, Setting]:
        """The parameters that can be given as text."""
        parameters = cls.param.objects(instance=False)
        return {name: each for name, each in parameters.items() if isinstance(each, Setting)}

    @classmethod
    def parse_settings(cls, settings: Mapping[str, str]) -> dict[str, Any]:
        declared = cls.declared_settings()
        for name in settings.keys() - declared.keys():
            raise _no_such_setting(name, declared)
        return {name: declared[name].from_text(text) for name, text in settings.items()}

    def settings(self) -> dict[str, str]:
        """The state as text, from which it can be restored exactly."""
        return {
            name: each.to_text(getattr(self, name))
            for name, each in self.declared_settings().items()
        }


@cache
def _state_names(kind: Any) -> tuple[str, ...]:
    return tuple(name for name in kind.param if name != "name")


def _no_such_setting(name: str, declared: Collection[str]) -> TensorError:
    return TensorError(f"There is no setting {quote_text(name)}: use {', '.join(declared)}.")
