"""Reads the site's theme colours and styles, for use in a notebook, which has neither."""

import re
from functools import cache

from ..locations import STATIC

_CSS_VARIABLE = re.compile(r"var\(--([\w-]+)\)")


@cache
def palette() -> dict[str, str]:
    """The light theme's colours by name. A component has a white background on any page."""
    declared = re.findall(r"--([\w-]+): (.*);", (STATIC / "css/theme.css").read_text("utf-8"))
    return {name: value.removeprefix("light-dark(").split(", #")[0] for name, value in declared}


def _fill_in_variables(css: str) -> str:
    return _CSS_VARIABLE.sub(lambda variable: palette().get(variable[1], variable[0]), css)


def resolve_colours(markup: str) -> str:
    """Replace `var(--name)` with its colour. Only tags are changed, so users' text stays as is."""
    return re.sub(r"<[^<>]*>", lambda tag: _fill_in_variables(tag[0]), markup)


@cache
def styles() -> str:
    sheets = ((STATIC / f"css/{name}.css").read_text("utf-8") for name in ("readout", "notebook"))
    return _fill_in_variables("\n".join(sheets))
