"""The Jinja environment for the templates in static/templates."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..course.reading.prose import ROOT_MARKER, highlight_python
from ..locations import STATIC


def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(STATIC / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["highlighted"] = highlight_python
    # Escaping hides the root's placeholder from pages.py, so that router.js resolves it instead.
    environment.filters["with_root_marks"] = lambda json: json.replace(
        ROOT_MARKER, f"\\u{ord(ROOT_MARKER):x}"
    )
    return environment
