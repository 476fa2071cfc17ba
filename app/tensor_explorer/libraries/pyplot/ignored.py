"""Objects that accept and ignore calls, for the many parts of matplotlib that are not simulated."""

from __future__ import annotations

from typing import Any, NoReturn

from ...traces import recorder
from ...traces.model import Note
from ..limits import NotSimulated
from ..special_methods import refuse_other_uses

NOT_DRAWN = Note(
    "simulation",
    "Of matplotlib, only the pictures of imshow and matshow are drawn here. Other calls are "
    "accepted, and nothing comes of them.",
)
_GIVE_NOTHING = """
    autoscale box cla clear clf close draw grid imsave locator_params minorticks_off minorticks_on
    pause rc rcdefaults savefig sca set_aspect set_axis_off set_axis_on set_visible set_xscale
    set_yscale show subplots_adjust tick_params ticklabel_format tight_layout update use xscale
    yscale
"""
_GIVE_SEVERAL = {
    **dict.fromkeys(("xlim", "ylim", "get_xlim", "get_ylim", "set_xlim", "set_ylim"), 2),
    **dict.fromkeys(("xticks", "yticks", "get_legend_handles_labels"), 2),
    "hist": 3,
    **dict.fromkeys(("axis", "hist2d"), 4),
}
# Accepting these would change what later code does.
_DECLINED = {"imread", "register", "register_cmap"}
# Showing a figure is what the playground does anyway.
_NEED_NO_NOTE = {"show", "close", "use"}


class IgnoredObject:
    """Any part of matplotlib that is not simulated.

    Code may call it, look into it, set things on it and pass it on, but never read a value from it.
    """

    _name: str
    _last_name: str

    def __init__(self, name: str, last_name: str = "") -> None:
        vars(self).update(_name=name[-200:], _last_name=last_name)

    def __getattr__(self, name: str) -> Any:
        return member_of(self._name, name)

    def __getitem__(self, key: object) -> IgnoredObject:
        return IgnoredObject(f"{self._name}[...]", key if isinstance(key, str) else "")

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        name, result = self._last_name, IgnoredObject(f"{self._name}(...)")
        if name in _DECLINED:
            raise NotSimulated(f"{self._name} is not simulated here. imshow is.")
        if name == "get_cmap" and args and isinstance(args[0], str):
            return IgnoredObject(result._name, args[0])
        if name not in _NEED_NO_NOTE:
            recorder.add_run_note(NOT_DRAWN)
        if name in _GIVE_SEVERAL:
            return (result,) * _GIVE_SEVERAL[name]
        return None if name in _GIVE_NOTHING.split() else result

    def __setattr__(self, name: str, value: object) -> None:
        recorder.add_run_note(NOT_DRAWN)

    __setitem__ = __setattr__

    def __enter__(self) -> IgnoredObject:
        return self

    def __exit__(self, *error: object) -> None:
        """Let any error pass."""

    def __repr__(self) -> str:
        return f"<{self._name}, which is not simulated>"

    def _decline(self, *_: object, **__: object) -> NoReturn:
        raise NotSimulated(
            f"The value of {self._name} is not known here: of matplotlib, only imshow, matshow "
            "and the grid of subplots are simulated."
        )


refuse_other_uses(IgnoredObject, IgnoredObject._decline)


def member_of(owner: str, name: str) -> IgnoredObject:
    member = IgnoredObject(f"{owner}.{name}", name)
    # It is not known which names `import *` would bring.
    if name == "__all__":
        member._decline()
    # Python and the libraries probe for private names.
    if name.startswith("_") and name != "__version__":
        raise AttributeError(f"{owner} has no attribute {name!r}.")
    return member
