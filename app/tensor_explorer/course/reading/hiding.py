"""Refuses the ways of hiding text in other tools that a lesson would show in the open.

Those that a lesson supports are in comments.py and boxes/.
"""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from ..model import LessonError
from .fences import directive_name, line_of, options_of, own_block_type
from .front_matter import FrontMatter
from .scanning import marks_in_block

ADVICE = (
    "put what learners may open in a folded box, such as `??? solution`, "
    "and what they must not see between <!-- and -->"
)
_CLASS = r"""(?:(?:\w+-)?hid(?:e|den)|content-visible|invisible|d-none|sr-only|spoiler|collaps\w*
    |toggle|dropdown|fold|fragment|notes|instructor|teacher|remove[-_](?:cell|input))
    (?![^\W_]|[-_](?:output|std))[\w-]*"""
_HIDING_OPTION = r"""\b(?:echo|include)\s*[:=]\s*["']?(?:false|f|no)\b
    | \bcode-fold\s*[:=]\s*"?(?:true|show)"""
# "Hidden" is an ordinary word in a lesson on tensors, so it counts only as a class or an option.
_HIDING_ATTRIBUTE = re.compile(
    rf"""(?<![\w)\]])\.{_CLASS}
    | \b(?:class\w*|tags)"?\s*[:=][\w\s,"'\[|#-]*?\b(?:{_CLASS}|solution\b|answer\b)
    | :hid(?:e|den): | (?<![\w-])(?:hid(?:e|den)\w*|source_hidden)"?\s*[:=]\s*"?(?:true|hidden)\b
    | {_HIDING_OPTION}
    | \b(?:when|unless)-\w+= | \bdisplay\s*:\s*none
    | \bvisibility\s*[:=]\s*"?hidden | \bopacity:\s*0(?!\.)
    | (?:\bstyle\b|<font\b).*(?<!-)\bcolor\s*[:=]\s*"?(?:white|transparent|\#f{{3}}(?:fff)?)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_HIDING_MARK = re.compile(
    r"""^<details\b | <details\b[^<>]*>\s*<summary\b
    | </(?:details|template|noscript|dialog|spoiler|accordion|collaps\w+|tabs|tabitem)>
    | <script\s+type=[^<>]*> | <\?(?!xml|php)[^<>]*\?> | \{:[^{}]*\.(?:solution|answer)\b[^{}]*\}
    | \{%-?\s*(?!(?:end)?(?:raw|highlight)\b|include|link\b|post_url)[a-z]+\b[^{}]*%\}  # Liquid
    | \{\{[<%]\s*(?!/|include|(?:rel)?ref|figure|video|youtube|pagebreak|meta|var)[a-z][^{}]*\}\}
    | (?<=\])\{\s*hidden\s*\} | \{:\s*hidden\s*\} | \{(?:hidden|spoiler)\}(?=`)
    | \[/(?:spoiler|details)\]                                      # Discourse
    | ^\[![^\[\]]+\]-                                               # Obsidian
    | ^(?:///+\ *[a-z]|===[!+]*\ +"|\+\+\+\ +\w|\?{3}\+?[^\n?])[^\n]*   # MkDocs' extensions
    | ^collapsed::\ *true | ^===\ BEGIN\ MARK\ SCHEME               # Logseq, nbgrader
    | ^[^{\n]*\ \#\}\ *$                                            # The rest of a Jinja comment
    | (?P<tag><(?:a|abbr|address|article|aside|b|blockquote|button|center|cite|code|d[dlt]|del|div
        |em|fig(?:ure|caption)|font|footer|form|h[1-6]|header|i|iframe|img|ins|kbd|label|li|main|mark
        |nav|ol|p|pre|q|s|samp|section|small|span|strong|su[bp]|svg|table|t(?:body|foot|head|[dhr])
        |textarea|u|ul|video)\s[^<>]*>)
    | (?P<attributes>(?:(?<=[\])`])|(?=\{:|\{[^{}]*(?:\}\ *$|display\s*:)))\{[^{}]*\})""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_HIDING_CODE = re.compile(
    r"""^[ \t]*\#+[ ]*BEGIN[ ](?:SOLUTION|HIDDEN)\b.* | \#[ ]SOLUTION(?:[ ]NO[ ]PROMPT)?[ ]*$
    | ^\#(?:\|[ ]*)?(?:hide|hide_input|collapse(?:[-_]hide)?)[ ]*$
    | ^\#[ ]?@title\b.*display-mode.*""",
    re.VERBOSE | re.MULTILINE,
)
_HIDING_NAME = re.compile(
    r"(?:.*[-_])?(?:only|ifconfig|tabs?|tabset|comments?|hid(?:e|den)|reveal|secret|private"
    r"|solutions?|answers?|instructors?|teachers?)(?:[-_].*)?",
    re.IGNORECASE,
)
# A directive that is no box is shown as it is written, with all that it holds.
_HIDING_IN_DIRECTIVE = re.compile(
    r"""(?:\{|\.\.\ )(?:dropdown|toggle|solution|only|comment|collapse|ifconfig)(?:\}|::)
    | :class:.*\b(?:dropdown|toggle|hidden)\b | <!-- | <details\b | ^\ *%\ """,
    re.VERBOSE | re.MULTILINE,
)
_HIDING_FENCE = re.compile(r"(spoiler|comment|hidden|ad-[\w-]+)(?!\S)", re.IGNORECASE)
_HIDING_COMMENT = re.compile(r"<!--\s*(?:BEGIN SOLUTION\b|(?:#region|\.element|\.slide)\b(.*))")


def refusal(written: str) -> str:
    """The message for a piece of syntax that is refused."""
    shown = written.strip().partition("\n")[0]
    return f"`{shown}` may hide text in another tool, but would not here: {ADVICE}"


def hiding_attribute(attributes: str) -> re.Match[str] | None:
    """Find a class, style or option that hides what it is attached to."""
    return _HIDING_ATTRIBUTE.search(attributes)


def is_hiding_name(name: str) -> bool:
    """Whether the name of a directive or a division says that it hides its contents."""
    return bool(_HIDING_NAME.fullmatch(name))


def comment_problem(comment: str) -> str:
    """The refusal of a comment that tells Jupytext, Otter or reveal.js to hide its neighbours."""
    found = _HIDING_COMMENT.match(comment)
    return refusal(comment) if found and (found[1] is None or hiding_attribute(found[1])) else ""


def hiding_mark(text: str) -> re.Match[str] | None:
    """Find the first mark in a block of text that hides something."""
    for found, is_in_formula, _ in marks_in_block(text, _HIDING_MARK, 0, len(text)):
        has_flag = found["tag"] and re.search(r"\shidden\b", re.sub(r'"[^"]*"', "", found[0]))
        if not is_in_formula and (not found.lastgroup or has_flag or hiding_attribute(found[0])):
            return found
    return None


def check_default_options(token: Token, matter: FrontMatter, path: Path) -> None:
    """Raise an error if this is a cell of Quarto's, and the front matter hides every cell."""
    is_cell = token.type == "fence" and re.match(r"\s*\{\w+[\s,}]", token.info)
    if is_cell and (found := re.search(_HIDING_OPTION, matter.source, re.VERBOSE)):
        raise LessonError(path, matter.source.count("\n", 0, found.start()) + 1, refusal(found[0]))


def hiding_plugin(markdown: MarkdownIt, path: Path) -> None:
    """Raise an error for what is left of such syntax once comments and boxes have been read."""

    def refuse(state: StateCore) -> None:
        for token in state.tokens:
            if token.type == "inline":
                found = hiding_mark(token.content) or _spoiler(token, state)
            else:
                found = _hiding_in_fence(token) if token.type == "fence" else None
            if found:
                lines = token.meta.get("lines", [line_of(token) - 1])
                row = min(found.string.count("\n", 0, found.end() - 1), len(lines) - 1)
                raise LessonError(path, lines[row] + 1, refusal(found[0]))

    markdown.core.ruler.before("inline", "refuse_hiding", refuse)


def _spoiler(inline: Token, state: StateCore) -> re.Match[str] | None:
    """Find Stack Exchange's `>! text`, or the `???` that starts a speaker's notes in remark."""
    is_quoted = inline.level > 1 and f">{inline.content[:2]}" in state.src
    found = re.match(r"![^\[].*", inline.content) if is_quoted else None
    return found or (None if "is_field" in state.env else re.search(r"(?m)^\?{3}$", inline.content))


def _hiding_in_fence(fence: Token) -> re.Match[str] | None:
    """Find what hides a block of code, in a text whose first line is the fence's own."""
    info = fence.info.strip()
    found = _HIDING_FENCE.match(info) or hiding_attribute(info)
    if not found and (name := directive_name(info)):
        is_hiding = is_hiding_name(name) or hiding_attribute(f".{name}")
        found = re.match(".+", info) if is_hiding else None
        found = found or _HIDING_IN_DIRECTIVE.search(f"\n{fence.content}")
    if found or not (info.startswith("{") or own_block_type(fence) == "python" or "py" in info):
        return found
    return hiding_attribute(f"\n{options_of(fence)}") or _HIDING_CODE.search(f"\n{fence.content}")
