"""Reads the site's theme colours, styles and templates, for use in a notebook."""

import re
from functools import cache

from jinja2 import Environment, FunctionLoader, StrictUndefined

from ..locations import STATIC

_CSS_VARIABLE = re.compile(r"var\(--([\w-]+)\)")


def _read(path: str) -> str:
    return (STATIC / path).read_text("utf-8")


_TEMPLATES = Environment(
    loader=FunctionLoader(_read), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


@cache
def palette() -> dict[str, str]:
    """The light theme's colours by name. A component has a white background on any page."""
    declared = re.findall(r"--([\w-]+): (.*);", _read("css/theme.css"))
    return {name: value.removeprefix("light-dark(").split(", #")[0] for name, value in declared}


def _fill_in_variables(css: str) -> str:
    return _CSS_VARIABLE.sub(lambda variable: palette().get(variable[1], variable[0]), css)


def resolve_colours(markup: str) -> str:
    """Replace `var(--name)` with its colour. Only tags are changed, so users' text stays as is."""
    return re.sub(r"<[^<>]*>", lambda tag: _fill_in_variables(tag[0]), markup)


@cache
def styles() -> str:
    return _fill_in_variables(_read("css/readout.css") + _read("css/notebook/component.css"))


def render(template: str, **values: object) -> str:
    found = _TEMPLATES.get_template(f"templates/{template}")
    return found.render(values, colours=palette(), read=_read)
