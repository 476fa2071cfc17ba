"""The site's colours and styles, for pages that are not the site's."""

import re
from functools import cache

from ..locations import STATIC

_TONE = re.compile(r"var\(--([\w-]+)\)")


@cache
def palette() -> dict[str, str]:
    """The light theme. A component brings its own white ground, so it reads on any page."""
    declared = re.findall(r"--([\w-]+): (.*);", (STATIC / "css/theme.css").read_text("utf-8"))
    return {name: value.removeprefix("light-dark(").split(", #")[0] for name, value in declared}


def spelled_out(markup: str) -> str:
    """With each tone's colour. Only attributes are touched, so that users' text stays as it is."""

    def within(tag: re.Match[str]) -> str:
        return _TONE.sub(lambda tone: palette().get(tone[1], tone[0]), tag[0])

    return re.sub(r"<[^<>]*>", within, markup)


@cache
def styles() -> str:
    sheets = ((STATIC / f"css/{name}.css").read_text("utf-8") for name in ("readout", "notebook"))
    return _TONE.sub(lambda tone: palette().get(tone[1], tone[0]), "\n".join(sheets))
