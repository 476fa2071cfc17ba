"""A markdown-it plugin for the lines that open and close a box with `:::`, backticks or HTML.

The container plugin cannot serve, since it ends a box at the first `:::`, also if that closes an
inner box or is in code. Here the lines are tokens of their own, and what is between them is parsed
as if they were not there.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore

from ..fences import MYST_OPTIONS
from ..scanning import LINE_PREFIX, marks_in_source
from .openings import opens_box

DETAILS = "<details>"
_FENCE = re.compile(r"(:{3,}|`{3,}|~{3,})\s*(.*?)(?:\s*:{3,})?")
_TAG = re.compile(r"<details\b[^<>]*>|</details\s*>", re.IGNORECASE)
_SUMMARY = re.compile(r"[\s>]*(<summary\b(?:(?!</?details).)*?</summary>)", re.I | re.DOTALL)
_OPENING_LINE = re.compile(r"<details\b[^<>]*>(<summary\b.*</summary>)?", re.IGNORECASE)


def markers_plugin(markdown: MarkdownIt) -> None:
    """Adds `marker_open` and `marker_close` tokens. An opening's `content` is its MyST options."""
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    markdown.block.ruler.before("table", "box_marker", _marker_rule, {"alt": interrupts})
    markdown.core.ruler.before("block", "isolate_details", _isolate_details)


def _marker_rule(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    line = state.src[state.bMarks[first] + state.tShift[first] : state.eMarks[first]].rstrip()
    opened: list[str] = state.env.setdefault("open_markers", [])
    inner = opened[-1] if opened else ""
    is_indented = state.is_code_block(first)
    if is_indented and inner != DETAILS:
        return False
    if _OPENING_LINE.fullmatch(line) or line == "</details>":
        markup, info = DETAILS, "" if line == "</details>" else line
        is_marker = bool(info) or inner == DETAILS
    elif not is_indented and (fence := _FENCE.fullmatch(line)):
        markup, info = fence[1], fence[2]
        if markup[0] == ":":
            is_marker = bool(info) or inner.startswith(":")
        else:
            is_marker = opens_box(info) if info else bool(inner) and markup.startswith(inner)
    else:
        # HTML is often indented, and is no code until after an empty line.
        follows_tag = is_indented and not silent and not state.isEmpty(first - 1)
        return follows_tag and paragraph(state, first, limit, silent)
    if silent or not is_marker:
        return is_marker
    token = state.push("marker_open" if info else "marker_close", "", 0)
    if not info:
        opened.pop()
    else:
        opened.append(markup)
        if info[0] == "{" and first + 1 < limit:
            below = state.getLines(first + 1, limit, state.sCount[first], False)
            token.content = found[1] if (found := MYST_OPTIONS.match(below + "\n")) else ""
    state.line = first + 1 + token.content.count("\n")
    token.markup, token.info, token.map = markup, info, [first, state.line]
    return True


def _isolate_details(state: StateCore) -> None:
    """Give each `<details>` with its summary, and each `</details>`, one line of its own."""
    text, edits, indents = state.src, [], []
    for tag, is_in_formula, _ in marks_in_source(state.md, text, _TAG):
        start, end = tag.span()
        before = text[:start].rpartition("\n")[2]
        prefix = re.match(LINE_PREFIX, before)[0]  # type: ignore[index]  # It matches any text.
        if is_in_formula or before.removeprefix(prefix).startswith(("|", "#")):
            continue
        if tag[0][1] != "/":
            if before != prefix and not re.search(r"(?i)</(details|summary)", text[end:]):
                continue  # A sentence names the element.
            indents.append(indent := re.sub(r"[^\s>]", " ", prefix))
            line = " ".join(tag[0].lower().split())
            if summary := _SUMMARY.match(text, end):
                line, end = line + re.sub(r"\n[\s>]*", " ", summary[1]), summary.end()
        elif indents:
            indent, line = indents.pop(), "</details>"
            if before == prefix:
                start, line = start - len(before), indent + line
        else:
            continue
        rest = text[end:].partition("\n")[0]
        above, below = f"\n{indent}" * (before != prefix), f"\n{indent}" * bool(rest.strip())
        edits.append((start, end + len(rest) - len(rest.lstrip()), above + line + below))
    lines = state.env["lines"]
    for start, end, new in reversed(edits):
        row, last = text.count("\n", 0, start), text.count("\n", 0, end)
        kept = lines[last] if "\n" in new else lines[row]
        lines[row : last + 1] = [*[lines[row]] * new.count("\n"), kept]
        text = text[:start] + new + text[end:]
    state.src = text
