"""Reads a box's kind, title and folding from the text that opens it, in each tool's syntax."""

import re
from html import unescape
from typing import Literal, NamedTuple

from ..fences import directive_name
from ..hiding import hiding_attribute, is_hiding_name, refusal

_KINDS = re.compile(
    "abstract|admonition|answer|attention|bug|callout|caution|challenge|danger|details|discussion"
    "|dropdown|error|example|exercise|failure|hint|important|info|keypoints|note|objectives"
    "|question|questions|quote|seealso|solution|spoiler|success|summary|tip|todo|toggle|warning"
)
_FOLDED_KINDS = {"answer", "details", "dropdown", "solution", "spoiler", "toggle"}
_FOLDING_CLASSES = {"dropdown", "toggle", "toggle-shown", "toggle-hidden", "collapse"}
_ATTRIBUTE = re.compile(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|([^\s}]*))""")
_OPTION = re.compile(r"^[ \t]*:?([\w-]+):[ \t]*(.*(?:\n(?:[ \t]+[^\s:]|- ).*)*)", re.MULTILINE)
_TITLES = {"seealso": "See also", "keypoints": "Key points", "admonition": "Note"}
_TITLES |= dict.fromkeys(["dropdown", "toggle"], "Details")

Folding = Literal["none", "closed", "open"]


class Box(NamedTuple):
    """A box, whose `title` is Markdown, or None if the author gave none."""

    kind: str
    title: str | None
    folding: Folding

    @property
    def label(self) -> str:
        """What the box is headed with. Only a plain box can do without."""
        if self.title or (self.title == "" and self.folding == "none"):
            return self.title
        return _TITLES.get(self.kind, self.kind.capitalize()) or "Details"


class UnsupportedBoxError(ValueError):
    """The opening may hide its contents in a way that a box cannot."""


def mkdocs_box(marker: str, text: str) -> Box:
    """Read what follows `!!!`, `???` or `???+`, such as `tip "A title"`."""
    folding: Folding = "none" if marker == "!!!" else "open" if marker == "???+" else "closed"
    if quoted := re.fullmatch(r'([\w\s-]*)"(.*)"', text.strip()):
        words, title = quoted[1].split() or [""], quoted[2]
    else:
        words = text.split() or [""]
        title = " ".join(words[bool(_KINDS.fullmatch(words[0].lower())) :])
        title = re.sub(r"^inline( end)?$", "", title) or None
    if folding == "none":
        _refuse_hiding(words if quoted else words[:1], "")
    return Box(words[0].lower(), title, folding)


def callout_box(line: str) -> Box | None:
    """Read the first line of a quotation, if it is like Obsidian's `[!tip]- A title`."""
    if not (found := re.match(r"\[!([^\[\]|]+)(?:\|[^\]]*)?\](?![(\[])([+-]?)(.*)", line)):
        return None
    folding: Folding = "closed" if found[2] == "-" else "open" if found[2] else "none"
    return Box(found[1].lower(), found[3].strip() or None, folding)


def details_box(line: str) -> Box:
    """Read `<details>` with its `<summary>`."""
    attributes, _, summary = line.removeprefix("<details").partition(">")
    flags = _ATTRIBUTE.sub(r"\1", attributes).lower().split()
    if "hidden" in flags or hiding_attribute(" ".join(re.findall(r"style=.*", attributes))):
        raise UnsupportedBoxError(refusal(line))
    title = re.sub("</?code>", "`", summary)
    title = re.sub(r"(?i)</?(summary|b|strong|i|em|u|span|font|p|h\d)\b[^<>]*>", "", title)
    return Box("details", title.strip() or None, "open" if "open" in flags else "closed")


def opens_box(info: str) -> bool:
    """Whether a fence of backticks holds Markdown. Any other stays fixed-width text."""
    name = directive_name(info).lower()
    return bool(_KINDS.fullmatch(name)) or name.startswith("prf:") or info == "{=html}"


def fenced_box(info: str, option_lines: str) -> Box | None:
    """Read a MyST directive, a Pandoc division or a Docusaurus box. None is an unknown one.

    `info` follows the colons or backticks, and `option_lines` are MyST's, from the lines below.
    """
    if info.startswith("{") and "}" not in info:
        raise UnsupportedBoxError("write this box's attributes on one line, and close them with }")
    directive = re.match(r"\{([\w:-]+)((?:\s[^}]*)?)\}(.*)", info)
    bare = re.match(r"([\w-]+)()(.*)", info)
    name, attributes, title = found.groups() if (found := directive or bare) else ("", info, "")
    if bare and (ending := re.search(r"\{([^{}]*)\}$", title)) and "$" not in title:
        attributes, title = ending[1], title[: ending.start()]
    options = {key: "".join(value) for key, *value in _ATTRIBUTE.findall(attributes)}
    options |= {key: value.strip(" \"'") for key, value in _OPTION.findall(option_lines)}
    flags = _ATTRIBUTE.sub("", attributes).strip("{}").lower().split()
    options |= {flag: "" for flag in flags if flag[0] not in ".#"}
    classes = [flag[1:] for flag in flags if flag[0] == "."]
    classes += re.findall(r"[\w-]+", options.pop("class", ""))
    names = [each.removeprefix("callout-") for each in [name.lower(), *classes] if each]

    kind = next(filter(_KINDS.fullmatch, names), "")
    folds = bool({*names} & (_FOLDED_KINDS | _FOLDING_CLASSES)) or (
        kind == "hint" and not directive
    )
    folds |= bool({"collapse", "collapsed", "collapsible", "open"} & {*options})
    for each in (each for each in names if each != kind and is_hiding_name(each)):
        raise UnsupportedBoxError(refusal(each))
    _refuse_hiding(
        [each for each in names if each not in _FOLDING_CLASSES and each != kind],
        "\n".join(f":{key}: {value}" for key, value in options.items() if key != "title"),
    )
    if not kind and not folds:
        return None
    title = re.sub(r"^\[(.*)\]$", r"\1", title.strip()) or unescape(options.get("title", ""))
    if directive and kind == "solution":
        title = ""  # Its argument is the label of an exercise.
    starts_open = "toggle-shown" in names or options.get("collapse", "").lower() == "false"
    starts_open |= any(options.get(key) in ("", "true") for key in ("open", "show"))
    return Box(kind, title or None, "none" if not folds else "open" if starts_open else "closed")


def _refuse_hiding(classes: list[str], options: str) -> None:
    if found := hiding_attribute("".join(f" .{each}" for each in classes) + "\n" + options):
        raise UnsupportedBoxError(refusal(found[0]))
