"""Classifies Markdown's fenced blocks as explorer, exercise, python or output blocks.

A *foreign* fence is one that is spelled as in another tool, such as Quarto, MyST or Pandoc.
"""

import re
from difflib import get_close_matches
from pathlib import Path

from markdown_it.token import Token

from ..model import LessonError

_BLOCKS = ("explorer", "exercise", "python", "output")
_ALIASES = {"py": "python", "python3": "python", "{python}": "python"}
_PYTHON = r"(i?python3?|py3?|pycon3?|python-repl)(?![\w-])"
_FOREIGN_PYTHON = re.compile(
    rf"""(\{{\s*)?{_PYTHON}                          # pycon, {{python echo=false}}
    | \{{([^}}]*\s)?\.{_PYTHON}                      # Pandoc
    | \{{code-cell\}}\s*$                            # MyST
    | \{{(code-cell|code-block|code)\}}\s*{_PYTHON}""",
    re.VERBOSE,
)
MYST_OPTIONS = re.compile(
    r"\A(--- *\n(?s:.*?)^--- *\n|(?: *\n)*(?:( *):[\w-]+:.*\n(?:\2 +\S.*\n)*)+)\n*", re.MULTILINE
)
_BRACED_NAME = re.compile(r"\{([\w:-]+)[\s}](?!.*```)")
_CODE_NAME = re.compile(
    rf"{_PYTHON}|code(-cell|-block)?|sourcecode|math|r|julia|ojs|js|bash|sh|sql|stan|c|cpp|css"
    r"|dot|graphviz|mermaid|tikz|doctest|test(code|output)|text",
    re.IGNORECASE,
)


def line_of(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def own_block_type(token: Token) -> str:
    """The type of a fence in this project's own spelling, or "" for any other token."""
    words = token.info.lower().split() if token.type == "fence" else []
    word = _ALIASES.get(words[0], words[0]) if words else ""
    # Code in a box is often a fragment, such as a solution, and so counts as foreign.
    return word if word in _BLOCKS and not (word == "python" and "boxed" in token.meta) else ""


def directive_name(info: str) -> str:
    """The name in a fence like MyST's `{note}`, or "" if it has none or holds code."""
    found = _BRACED_NAME.match(info)
    return found[1] if found and not _CODE_NAME.fullmatch(found[1]) else ""


def is_foreign_python(token: Token) -> bool:
    is_foreign = token.type == "fence" and not own_block_type(token)
    return is_foreign and bool(_FOREIGN_PYTHON.match(token.info.lower().strip()))


def block_type(token: Token) -> str:
    """Like `own_block_type`, but foreign Python outside lists and quotations is "python" too."""
    return "python" if is_foreign_python(token) and not token.level else own_block_type(token)


def source_of(token: Token) -> str:
    """The code in a fence, without MyST's cell options."""
    is_myst = token.info.strip().startswith("{code")
    return (MYST_OPTIONS.sub("", token.content) if is_myst else token.content).rstrip()


def options_of(token: Token) -> str:
    """A cell's options, as MyST, Quarto and Jupytext write them, with all other lines emptied."""
    myst = MYST_OPTIONS.match(token.content)
    start = myst.end() if myst else 0
    return token.content[:start] + re.sub(r"(?m)^(?!# ?\||# ?%%).*", "", token.content[start:])


def check_fence(token: Token, lines: list[str], path: Path) -> None:
    """Raise an error if a fence is not closed, is misplaced, or has a misspelt type."""
    if token.type != "fence" or not token.map:
        return
    line, last = line_of(token), lines[token.map[1] - 1].strip(" \t>")
    swallows_another = re.search(rf"^{token.markup}[\w{{]", token.content, re.MULTILINE)
    if not last.startswith(token.markup) or swallows_another:
        raise LessonError(path, line, f"this block is not closed with {token.markup}")
    if token.level and own_block_type(token):
        raise LessonError(path, line, "this block cannot be inside a list or a quotation")
    word = token.info.lower().partition(" ")[0]
    for near in get_close_matches(word, _BLOCKS[:2], 1, 0.75) if word not in _BLOCKS else ():
        raise LessonError(path, line, f"there is no `{word}` block: did you mean `{near}`?")
