"""Renders an explorer as a static (still) view: plain text, or HTML without kernel or script."""

import re
from base64 import b64encode
from html import unescape

from ..live.session import exported
from ..scene.maps.model import ModelMap
from ..scene.markup import readout_html
from ..scene.model import Scene
from ..scene.text import plain_text
from .base import NotebookExplorer, retry_with_fresh_colours
from .theme import palette, render, resolve_colours

HOW_TO_GET_LIVE = (
    "This is a still picture. For one that you can click and step, run "
    'pip install "tensor-explorer[notebook]".'
)


def still_text(scene: Scene) -> str:
    blocks = [
        ", ".join([f"{block.title} {block.shape}", *filter(None, map(plain_text, block.caption))])
        for row in scene.blocks[:1]
        for block in row
        if not isinstance(block, ModelMap)
    ]
    return "\n".join(
        [*blocks, *map(plain_text, scene.readout), *(plain_text(x.text) for x in scene.remarks)]
    )


def still_html(explorer: NotebookExplorer, advice: str = "") -> str:
    return retry_with_fresh_colours(lambda: _still_html(explorer, advice))


def _still_html(explorer: NotebookExplorer, advice: str) -> str:
    session = explorer.session()
    scene = session.scene()
    picture = exported(scene)
    svg = resolve_colours(session.svg(scene, picture))
    size = f'<svg width="{picture.width:g}" height="{picture.height:g}" '
    sized = svg.replace("<svg ", size + f'style="background:{palette()["paper"]}" ', 1)
    described = re.search('aria-label="([^"]*)"', svg)
    return render(
        "still.html",
        picture=b64encode(sized.encode()).decode() if picture.targets else "",
        description=unescape(described[1]) if described else "",
        readout=resolve_colours(readout_html(scene)),
        report=explorer.report(),
        advice=advice,
    )
