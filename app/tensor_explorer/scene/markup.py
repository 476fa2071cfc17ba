"""The controls, the readout and the grids' twins for screen readers, as HTML.

All text passes through `escape`, since some of it comes from links and from learners' code.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from itertools import groupby

from ..core import Index
from . import facets
from .model import (
    AxisPicker,
    Block,
    Buttons,
    Cautions,
    Choice,
    Control,
    Field,
    Fix,
    Look,
    Remark,
    Scene,
)
from .picture import Picture
from .text import Axis, Rich, index_text, place_text, plain

MAX_SWITCH = 4
MAX_FIELD = 24
"""A text box grows with its value, up to this many characters."""
TWIN_CELLS = 40
"""A twin of more cells than this holds only the one at the cursor."""


def rich_html(text: Rich) -> str:
    parts = []
    for part in text:
        if isinstance(part, str):
            parts.append(escape(part))
        else:
            tag = "b" if part.bold else "span"
            parts.append(f'<{tag} style="color:var(--{part.tone})">{escape(part.text)}</{tag}>')
    return "".join(parts)


def readout_html(scene: Scene) -> str:
    lines = "\n".join(f"<p>{rich_html(line)}</p>" for line in scene.readout)
    above = "".join(remark_html(remark) + "\n" for remark in scene.remarks if remark.leads)
    below = "\n".join(remark_html(remark) for remark in scene.remarks if not remark.leads)
    selection = f'<div class="selection" data-testid="selection">\n{lines}\n</div>'
    return f'<div class="readout">{above}{selection}\n{below}</div>'


def remark_html(remark: Remark) -> str:
    figure = "\n".join(map(rich_html, remark.figure))
    body = f"<p>{rich_html(remark.text)}</p>" + (f"<pre>{figure}</pre>" if figure else "")
    return f'<div class="remark {remark.kind}">{body}</div>'


def controls_html(rows: Sequence[Sequence[Control]]) -> str:
    return "\n".join(
        '<div class="control-row">\n' + "\n".join(map(_control, row)) + "\n</div>"
        for row in rows
        if row
    )


def _flag(attribute: str, is_set: bool) -> str:
    return f" {attribute}" if is_set else ""


def _control(control: Control) -> str:
    match control:
        case Field():
            return _field(control)
        case Choice():
            return _choice(control, f'data-setting="{control.setting}"')
        case Buttons():
            return _buttons(control)
        case AxisPicker():
            return _picker(control)
        case Cautions():
            return _cautions(control)


def _field(field: Field) -> str:
    kind = 'type="text" autocomplete="off" autocapitalize="off" spellcheck="false"'
    if field.limits:
        kind = f'type="number" min="{field.limits[0]}" max="{field.limits[1]}"'
    width = max(field.width, min(len(field.value), MAX_FIELD))
    return (
        f'<label class="field"><span style="color:var(--{field.tone})">{escape(field.label)}</span>'
        f'<input id="set-{field.setting}" data-setting="{field.setting}" {kind} '
        f'style="--characters:{width}" value="{escape(field.value)}"></label>'
    )


def _choice(choice: Choice, action: str, tone: str = "muted") -> str:
    name = escape(choice.label)
    if choice.appearance == "menu":
        options = "".join(
            f'<option value="{escape(value)}"{_flag("selected", value == choice.value)}>'
            f"{escape(label)}</option>"
            for value, label in choice.options.items()
        )
        return (
            f'<span class="field"><label for="set-{choice.setting}">{name}</label>'
            f'<select id="set-{choice.setting}" {action}>{options}</select></span>'
        )
    options = ""
    for value, label in choice.options.items():
        first, _, second = map(escape, label.partition("\n"))
        mark, caption = choice.marks.get(value), rich_html(choice.captions.get(value, ()))
        options += (
            f"<label{_flag(f'class={mark}', bool(mark))}>"
            f'<input type="radio" name="{choice.setting}" value="{escape(value)}" {action}'
            f"{_flag('disabled', mark == 'absent')}"
            f"{_flag('checked', value == choice.value)}>{first}"
            f"{f' <small>{second}</small>' if second else ''}"
            f"{f' <samp>{caption}</samp>' if caption else ''}</label>"
        )
    return (
        f'<span class="field {choice.appearance}" id="set-{choice.setting}" role="radiogroup" '
        f'aria-label="{name}"><span style="color:var(--{tone})">{name}</span>'
        f'<span class="options">{options}</span></span>'
    )


def _buttons(buttons: Buttons) -> str:
    chips = "".join(
        f'<button type="button" data-settings="{escape(json.dumps(dict(settings)))}"'
        f"{_flag('aria-current=true', label == buttons.current)}>{escape(label)}</button>"
        for label, settings in buttons.presets.items()
    )
    kind = "chips pinned" if buttons.pinned else "chips"
    return f'<span class="{kind}" role="group" aria-label="{escape(buttons.label)}">{chips}</span>'


def _cautions(cautions: Cautions) -> str:
    entries = "".join(
        f'<button type="button" data-settings="{escape(json.dumps(dict(entry.settings)))}" '
        f'aria-expanded="{str(entry.is_open).lower()}"><b>{escape(entry.place)}</b> '
        f"<span>{escape(entry.title)}</span></button>"
        for entry in cautions.entries
    )
    fix = _fix(cautions.fix) if cautions.fix else ""
    return (
        '<div class="traps pinned" id="traps" role="group" aria-label="Possible traps">'
        f'<div class="entries">{entries}</div>{fix}</div>'
    )


def _fix(fix: Fix) -> str:
    if fix.start is None:
        return f'<p class="fix">Probably meant <code><ins>{escape(fix.new)}</ins></code></p>'
    old = f"<del>{escape(fix.old)}</del> " if fix.old else ""
    edit = escape(json.dumps([fix.start, fix.start + len(fix.old), fix.new]))
    return (
        f'<p class="fix"><code id="change">{old}<ins>{escape(fix.new)}</ins></code> '
        f'<button type="button" class="tinted" data-edit="{edit}" aria-describedby="change">'
        "Fix and run</button></p>"
    )


def _picker(picker: AxisPicker) -> str:
    block, number = picker.block, picker.axis
    axis, size, entry = block.axes[number], block.shape[number], block.cursor[number]
    name, action = f"along-{block.key}-{number}", f'data-block="{block.key}" data-axis="{number}"'
    if size <= MAX_SWITCH:
        options = {str(i): axis.entries[i] if axis.entries else str(i) for i in range(size)}
        return _choice(Choice(name, axis.name, str(entry), options), action, axis.tone)
    return (
        f'<label class="field"><span style="color:var(--{axis.tone})">{escape(axis.name)}</span>'
        f'<input type="range" id="set-{name}" {action} min="0" max="{size - 1}" value="{entry}">'
        f'<b aria-hidden="true" style="--characters:{len(str(size))}">{entry}</b></label>'
    )


def twins_html(scene: Scene, picture: Picture, most: int = TWIN_CELLS) -> str:
    blocks = (block for row in scene.blocks for block in row if block.key in picture.targets)
    return "\n".join(_twin(block, picture, most) for block in blocks)


def _twin(block: Block, picture: Picture, most: int) -> str:
    """A WAI-ARIA grid with one tab stop. Its rows and columns are those of the nested picture."""
    cursor, drawn = block.cursor, picture.targets[block.key]
    shape, placed = block.shape, block.directions
    indices = set(drawn) if len(drawn) <= most else set()
    indices |= {cursor}
    places = sorted((facets.row_and_column(shape, placed, i), i) for i in indices)
    rows, columns = facets.table_size(shape, placed)
    title = escape(block.title)
    sign = escape(" ".join([*filter(None, reversed(block.sign or ())), ""]))
    marks = "".join(
        escape(f", {text}" if axis is None else f", axis {axis}: {text}")
        for axis, text, _ in block.brackets
    )
    # The id changes with the index, or a screen reader would not notice that the cursor moved.
    ids = {index: f"cell-{block.key}-{row}-{column}" for (row, column), index in places}
    lines = [
        f'<div role="grid" tabindex="0" id="twin-{block.key}" data-block="{block.key}" '
        f'aria-label="{sign}{title}, shape {block.shape}{marks}" data-title="{title}" '
        f'aria-rowcount="{rows}" aria-colcount="{columns}" '
        f'aria-activedescendant="{ids[cursor]}">'
    ]
    for row, cells in groupby(places, key=lambda place: place[0][0]):
        lines.append(f'<div role="row" aria-rowindex="{row + 1}">')
        for (_, column), index in cells:
            look = (index in drawn and drawn[index].look) or block.look(index)
            lines.append(
                f'<div role="gridcell" id="{ids[index]}" aria-colindex="{column + 1}" '
                f'aria-selected="{str(index == block.selected).lower()}">'
                f"{_spoken(index, tuple(block.axes), look)}</div>"
            )
        lines.append("</div>")
    return "\n".join([*lines, "</div>"])


@lru_cache(maxsize=512)  # Most cells stay the same from one click to the next.
def _spoken(index: Index, axes: tuple[Axis, ...], look: Look) -> str:
    element = f"{plain(index_text('', index, axes))} = {look.text}"
    return escape(", ".join(filter(None, [element, plain(place_text(index, axes)), look.remark])))
