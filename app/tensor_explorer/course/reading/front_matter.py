"""Reads the YAML block at the top of a lesson. Other tools' keys may stand in it too."""

import math
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import yaml

from ..model import LessonError, LessonWarning

FORMAT = 2
_KEYS = ("format", "order", "title", "course", "lang")
_FIRST_LINE = 2
_BLOCK = re.compile(r"-{3,}[ \t]*\n(.*?)^(?: {0,3}-{3,}|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
# Format 1 allows `order:2`, so the space that YAML needs after the colon is put in.
_OWN_KEY = re.compile(rf"^({'|'.join(_KEYS)})[ \t]*:[ \t]*", re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")
_DRAFT_FLAGS = {("draft", "true"), ("published", "false")}


@dataclass
class FrontMatter:
    """The values of the keys that a lesson uses. `lines` has the line of each that is given.

    `source` is the whole block.
    """

    source: str = ""
    order: float = math.inf
    title: str = ""
    course: str = ""
    lang: str = "en"
    lines: dict[str, int] = field(default_factory=dict)
    warnings: list[LessonWarning] = field(default_factory=list)


def split_front_matter(text: str, path: Path) -> tuple[FrontMatter, str]:
    """Return the front matter, and the text with empty lines in its place."""
    matter = FrontMatter()
    block = _BLOCK.match(text)
    if not block:
        if text.startswith("---"):
            raise LessonError(path, 1, "the `---` block is not closed with a line of `---`")
        if text.lstrip().startswith("---"):
            raise LessonError(path, 1, "the `---` block must start on the first line")
        return matter, text
    matter.source = block[0]
    for key, value in _parse_yaml(_OWN_KEY.sub(r"\1: ", block[1]), path):
        name, line = str(key.value).lower(), key.start_mark.line + _FIRST_LINE
        if name in matter.lines:
            raise LessonError(path, line, f"`{name}` is given twice")
        if name in _KEYS:
            matter.lines[name] = line
            _set_key(matter, name, value, path)
        elif warning := _ignored_key_warning(name, value):
            matter.warnings.append(LessonWarning(path, line, warning))
    return matter, re.sub(r".+", "", block[0]) + text[block.end() :]


def _parse_yaml(source: str, path: Path) -> list[tuple[yaml.Node, yaml.Node]]:
    """Parse YAML into pairs of key and value nodes.

    Nodes build no objects, know their lines, and keep `no` (Norwegian) from becoming False.
    """
    try:
        root = yaml.compose(source, yaml.SafeLoader)
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + _FIRST_LINE
        raise LessonError(path, line, "delete the invisible character in this line") from error
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is only noticed further down than where it opens.
        is_unclosed = re.search("quoted|flow|simple key", error.context or "")
        mark = error.context_mark if is_unclosed else error.problem_mark
        cause = (
            f"the `---` block is not valid YAML ({error.problem}): write `name: value`, "
            "indent with spaces, and put quotes around a value that has a colon or other signs"
        )
        raise LessonError(path, (mark.line if mark else 0) + _FIRST_LINE, cause) from error
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode):
        line = root.start_mark.line + _FIRST_LINE
        raise LessonError(path, line, "the `---` block must consist of `name: value` lines")
    return list(root.value)


def _set_key(matter: FrontMatter, name: str, node: yaml.Node, path: Path) -> None:
    if node.tag.endswith(":null"):
        return
    line, is_scalar = matter.lines[name], isinstance(node, yaml.ScalarNode)
    text = " ".join(node.value.split()) if is_scalar else ""
    if name == "format":  # Anything but a number is Quarto's, as in `format: html`.
        if _NUMBER.fullmatch(text) and float(text) > FORMAT:
            raise LessonError(path, line, f"format {text} needs a newer Tensor Explorer")
    elif name == "order":
        if not _NUMBER.fullmatch(text):
            raise LessonError(path, line, "`order` must be a number")
        matter.order = float(text)
    elif name == "lang" and not _LANGUAGE_TAG.fullmatch(text):
        raise LessonError(path, line, "`lang` must be a language tag, such as `de` or `pt-BR`")
    elif not is_scalar:
        raise LessonError(path, line, f"`{name}` must be text: put quotes around it")
    else:
        setattr(matter, name, text)


def _ignored_key_warning(name: str, node: yaml.Node) -> str:
    """A warning for an ignored key whose author may expect it to work, or ""."""
    if isinstance(node, yaml.ScalarNode) and (name, node.value.lower()) in _DRAFT_FLAGS:
        return f"`{name}` is ignored: to leave this lesson out, start its file's name with `_`"
    near = ["lang"] if name == "language" else get_close_matches(name, _KEYS, 1, 0.8)
    if near and isinstance(node, yaml.ScalarNode) and name not in ("source", "formats"):
        return f"`{name}` is ignored: did you mean `{near[0]}`?"
    return ""
