"""Renders the boxes of a model's map as unseen buttons over the picture, for any way of input."""

from html import escape

from ..maps.model import ModelMap
from ..picture import ClickTarget, Picture


def drawn_boxes(picture: Picture) -> list[ClickTarget]:
    """The boxes of a picture's map, in the order that they ran."""
    targets = (target for each in picture.targets.values() for target in each.values())
    return sorted((x for x in targets if isinstance(x.block, ModelMap)), key=lambda x: x.element)


def map_buttons_html(picture: Picture, scale: float = 0) -> str:
    """A button for each box. Without the picture's `scale`, they serve only a screen reader."""
    if not (boxes := drawn_boxes(picture)):
        return ""
    block = boxes[0].block
    stop = next((each for each in boxes if each.element == block.selected), boxes[0])
    buttons = "\n".join(_button(each, each is stop, scale) for each in boxes)
    size = (
        f"width:{int(picture.width * scale + 0.01)}px;height:{int(picture.height * scale + 0.01)}px"
    )
    look = f'style="{size}"' if scale else 'class="unseen"'
    return (
        f'<div id="model-map" data-testid="model-map" data-block="{block.key}" role="toolbar" '
        f'aria-orientation="vertical" aria-label="Map of {escape(block.title)}" {look}>\n'
        f"{buttons}\n</div>"
    )


def _button(box: ClickTarget, is_tab_stop: bool, scale: float) -> str:
    assert box.look
    edges = {
        "left": box.x - box.width / 2,
        "top": box.y - box.height / 2,
        "width": box.width,
        "height": box.height,
    }
    style = ";".join(f"{name}:{length * scale:.0f}px" for name, length in edges.items())
    words = escape(box.look.description)
    return (
        f'<button type="button" data-box="{box.element[0]}" tabindex="{is_tab_stop - 1}" '
        f'aria-current="{str(box.element == box.block.selected).lower()}" aria-label="{words}" '
        f'title="{words}" style="{style}">{escape(box.look.text)}</button>'
    )
