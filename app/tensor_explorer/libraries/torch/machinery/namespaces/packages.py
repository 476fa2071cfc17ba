"""The lazily loaded module objects, such as `torch.nn`, that the user's code imports."""

from __future__ import annotations

from collections.abc import Callable, MutableMapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from .missing_names import missing_name_error

_Member = TypeVar("_Member", bound=Callable[..., Any])


class Package(ModuleType):
    """A module that imports its `files` one by one, until one has added the name that is wanted.

    Members are kept apart from attributes, since attributes are restored after each run.
    """

    __slots__ = ("_files", "_members")

    def __init__(
        self, name: str, files: Sequence[str] = (), members: MutableMapping[str, Any] | None = None
    ) -> None:
        super().__init__(name)
        self._files, self._members = files, {} if members is None else members

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        if name not in self._members and name.startswith("__"):
            raise AttributeError(name)  # Python probes for these, which is no use of PyTorch.
        if not self._load_until_found(name):
            raise missing_name_error(self.__name__, name, self._members)
        member = vars(self)[name] = self._members[name]  # So that the next use is quick.
        return member

    def _load_until_found(self, name: str) -> bool:
        for file in self._files:
            if name in self._members:
                break
            import_module(f"...{file}", __package__)
        return name in self._members

    def __dir__(self) -> list[str]:
        self._load_until_found("")
        return list(self._members)


def exported_by(package: Package, module: str = "") -> Callable[[_Member], _Member]:
    """A decorator that adds a function or class to a package, with `module` as its `__module__`."""

    def offer(member: _Member) -> _Member:
        member.__module__ = module or package.__name__
        package._members[member.__name__] = member
        return member

    return offer


def subpackage(parent: Package, name: str, files: Sequence[str] = ()) -> Package:
    package = parent._members[name] = Package(f"{parent.__name__}.{name}", files)
    return package
