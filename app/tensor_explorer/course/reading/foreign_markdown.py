"""Warns of syntax from YAML, Quarto and MyST that means something else in a lesson."""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from .fences import block_type, is_foreign_python, line_of
from .fields import BlockField

LineWarning = tuple[int, str]
"""A line number and a message."""

_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.|'')*)'""", re.DOTALL)
_WORDS = re.compile(r"[^\W\d]\w*( [^\W\d]\w*)*")
_NOT_RUN = re.compile(r"^#\|\s*eval:\s*false", re.MULTILINE)


def yaml_warnings(fields: list[BlockField]) -> Iterator[LineWarning]:
    setup = next((field.value for field in fields if field.name == "setup"), "")
    for field in fields:
        if advice := _yaml_advice(field, setup):
            yield field.line, f"this block is not YAML, so {advice}"


def _yaml_advice(field: BlockField, setup: str) -> str:
    name, value = field.name, field.value
    if field.marker.startswith(">"):
        return f"`{field.marker}` joins no lines: leave it out"
    if name != "answer" and _QUOTED.fullmatch(value):
        return f"the quotes are part of `{name}`: leave them out"
    if name in ("answer", "mistake"):
        code = value.partition("=>")[0].strip()
        if _QUOTED.fullmatch(code) and _looks_like_code(code[1:-1], setup):
            return f"the quotes make the {name} the text {code}: leave them out to run it as code"
    if name in ("check", "mistake", "setup", "vary") and value.startswith("- "):
        return f"`- ` is a minus sign in `{name}`, and starts no list: leave it out"
    if name == "id" and " #" in value:
        return "the comment is part of `id`: leave it out"
    return ""


def _looks_like_code(text: str, setup: str) -> bool:
    """Whether a quoted answer is probably code: a variable's name, or anything but plain words."""
    names = [*re.findall(r"(\w+) *=", setup), "True", "False"]
    return text in names or not _WORDS.fullmatch(text)


def markdown_warnings(token: Token) -> Iterator[LineWarning]:
    line = line_of(token)
    if block_type(token) == "python":
        if found := _NOT_RUN.search(token.content):
            cause = "cell options are ignored, so learners can run this code"
            yield line + 1 + token.content.count("\n", 0, found.start()), cause
    elif is_foreign_python(token):
        yield line, "this code cannot be run, because it is inside a list or a quotation"
    elif token.type == "fence" and (found := re.match(r"\{[\w-]+\}", token.info.strip())):
        yield line, f"there is no `{found[0]}` block here, so it is shown as fixed-width text"
