"""Renders a lesson's Markdown as HTML, with buttons, formulas, links and pictures.

Raw HTML other than comments and `<details>` is shown as text.
"""

import json
import re
from hashlib import sha256
from pathlib import Path
from unicodedata import normalize
from urllib.parse import parse_qsl, unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ...explorers import EXPLORERS
from ..formulas.converting import FormulaConverter
from ..model import LessonError
from ..placeholders import hide_placeholders, restore_placeholders
from .boxes.plugin import boxes_plugin
from .comments import comments_plugin
from .fields import field_values, read_fields
from .files import is_lesson
from .footnotes import Footnotes, footnotes_plugin
from .hiding import hiding_plugin
from .slugs import lesson_slug

ROOT_MARKER = "\ue000"
"""Stands for the relative path to the site's root, which differs from page to page."""
# Short code stays on one line, and a button keeps the punctuation that follows it.
_UNBROKEN = re.compile(
    r"(<button (?:(?!</button>).)*</button>|(?<!<pre>)<code>[^<\n]{1,30}</code>)[.,:;?!)]*"
)
# Markdown leaves such a button, picture or link as plain text.
_SPACED_TARGET = re.compile(r"\]\((\s*set:|[^()]* [^()]*\.(md|png|jpe?g|gif|webp|svg)\))", re.I)
# A quote straight after a letter is an apostrophe. readSettings in element.js has the same rule.
_SETTING = re.compile(r"""(?:\B"[^"]*"|\B'[^']*'|[^;])+""")
PICTURE_TYPES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


def highlight_python(source: str) -> str:
    return highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip("\n")


def _setting_to_field(setting: str) -> str:
    """Turn a button's `name=value` into `name:value`.

    Quotes are removed only from a value with a `;`, since any other may be a Python string.
    """
    name, equals, value = setting.strip().partition("=")
    if ";" in value and re.fullmatch(r"\"[^\"]*\"|'[^']*'", value.strip()):
        value = value.strip()[1:-1]
    return f"{name}:{value}" if equals else name


class ProseRenderer:
    """Renders the pieces of one lesson file, and collects the pictures that they use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pictures: dict[str, Path] = {}
        self.step_links: list[tuple[str, str, int]] = []
        """The lesson, the step and the line of each link to a step."""
        self.warnings: list[tuple[int, str]] = []
        self.footnotes = Footnotes()
        self.markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
        self.markdown.use(comments_plugin, path).use(boxes_plugin, path).use(hiding_plugin, path)
        self.markdown.use(footnotes_plugin)
        FormulaConverter(path).add_to(self.markdown)

    def parse(self, text: str) -> list[Token]:
        return self.markdown.parse(text, {"warnings": self.warnings})

    def render(
        self,
        tokens: list[Token],
        buttons: list[tuple[dict[str, str], int]],
        footnotes: Footnotes | None = None,
    ) -> str:
        """Render tokens as HTML, and add each button's settings and line to `buttons`."""
        line, tokens = 1, list((footnotes or self.footnotes).with_notes(tokens))
        for token in tokens:
            line = token.map[0] + 1 if token.map else line
            lines = [row + 1 for row in token.meta.get("lines", [])] or [line]
            self._rewrite_links([token, *(token.children or [])], lines, buttons)
        html = self.markdown.renderer.render(tokens, self.markdown.options, {})
        return _UNBROKEN.sub(r'<span class="unbroken">\g<0></span>', html)

    def render_field(self, text: str, line: int) -> str:
        """Render a field of an exercise, leaving its placeholders as they are."""
        hidden, expressions = hide_placeholders(text)
        # Its notes have their own numbers, so that its fingerprint depends on no other text.
        footnotes = Footnotes(inherited=self.footnotes)
        env = {"is_field": True, "warnings": self.warnings, **footnotes.parser_env()}
        tokens = self.markdown.parse("\n" * (line - 1) + hidden, env)
        html = self.render(footnotes.take_definitions(tokens), [], footnotes)
        return restore_placeholders(html, expressions)

    def _rewrite_links(
        self, tokens: list[Token], lines: list[int], buttons: list[tuple[dict[str, str], int]]
    ) -> None:
        """Point links and pictures into the site, and turn `show` and `set:` links into buttons."""
        row = 0
        for number, token in enumerate(tokens):
            row += token.type in ("softbreak", "hardbreak")
            row += token.content.count("\n") if token.type == "math_inline" else 0
            line = lines[min(row, len(lines) - 1)]
            if token.type == "image":
                token.attrSet(
                    "src", ROOT_MARKER + self._publish_picture(str(token.attrs["src"]), line)
                )
            elif token.type == "text" and _SPACED_TARGET.search(token.content):
                cause = "put a target that has spaces in angle brackets, as in [text](<set: a=1>)"
                raise LessonError(self.path, line, cause)
            elif token.type == "link_open":
                end = next(n for n in range(number, len(tokens)) if tokens[n].type == "link_close")
                label = "".join(inner.content for inner in tokens[number:end])
                settings = self._button_settings(unquote(str(token.attrs["href"])), label, line)
                if settings is None:
                    token.attrSet("href", self._resolve_link(str(token.attrs["href"]), line))
                    continue
                buttons.append((settings, line))
                token.tag = tokens[end].tag = "button"
                token.attrs = {
                    "class": "show",
                    "data-settings": json.dumps(settings, ensure_ascii=False),
                }

    def _button_settings(self, target: str, label: str, line: int) -> dict[str, str] | None:
        """The settings that a link applies, or None if it is an ordinary link."""
        if target.lower() == "show":
            return {"show": label}
        if not target.startswith("set:"):
            return None
        fields = [
            field
            for part in _SETTING.findall(target.removeprefix("set:"))
            for field in read_fields(_setting_to_field(part), self.path, line)
        ]
        return field_values(fields, self.path)

    def _resolve_link(self, address: str, line: int) -> str:
        """Check a link, and turn one to another lesson's file into one to its page."""
        parts = urlsplit(address)
        if address.startswith("/") and not parts.netloc:
            cause = (
                f"{unquote(address)} depends on the server that shows the course, and so leads "
                "elsewhere in a SCORM package: give a full address with https://"
            )
            self.warnings.append((line, cause))
        # One letter is a drive of Windows.
        if len(parts.scheme) > 1 or address.startswith("/"):
            return address
        if parts.path == "embed.html":
            self._check_embed_query(dict(parse_qsl(parts.query)), line)
        if parts.path in ("playground.html", "contents.html", "embed.html"):
            return ROOT_MARKER + address
        name = unquote(address if parts.scheme else parts.path)
        file = _find_file(self.path.parent, name) if name else self.path
        if not is_lesson(file) or file.parent.resolve() != self.path.parent.resolve():
            cause = "link to a lesson in this folder, or give a full address with https://"
            raise LessonError(self.path, line, f"{name} is not part of the site: {cause}")
        if not file.is_file():
            raise LessonError(self.path, line, f"the link leads to {file.name}, which is missing")
        if parts.fragment and "=" not in parts.fragment:
            self.step_links.append((lesson_slug(file), unquote(parts.fragment), line))
        page = f"{ROOT_MARKER}lesson/{lesson_slug(file)}.html" if name else ""
        return f"{page}#{parts.fragment}".removesuffix("#")

    def _check_embed_query(self, query: dict[str, str], line: int) -> None:
        lessons = sorted(map(lesson_slug, filter(is_lesson, self.path.parent.iterdir())))
        for name, known in (("lesson", lessons), ("explorer", list(EXPLORERS))):
            if name in query and query[name] not in known:
                cause = f"there is no {name} `{query[name]}`: use {', '.join(known)}"
                raise LessonError(self.path, line, cause)

    def _publish_picture(self, address: str, line: int) -> str:
        """Check a picture, add it to `pictures`, and return its address in the site."""
        if re.match(r"\w\w+:|//", address):
            cause = "the site asks no other origin for anything: put the picture beside the lesson"
            raise LessonError(self.path, line, cause)
        name = unquote(address)
        file = _find_file(self.path.parent, name).resolve()
        if not file.is_relative_to(self.path.parent.resolve()):
            raise LessonError(self.path, line, f"the picture {name} is outside the lessons' folder")
        if file.suffix.lower() not in PICTURE_TYPES:
            raise LessonError(self.path, line, f"{name} is not one of {', '.join(PICTURE_TYPES)}")
        if not file.is_file():
            raise LessonError(self.path, line, f"the picture {name} is missing")
        published = f"pictures/{sha256(file.read_bytes()).hexdigest()[:12]}{file.suffix.lower()}"
        self.pictures[published] = file
        return published


def _find_file(folder: Path, name: str) -> Path:
    """Find a file as Windows and macOS would, whatever its case and its form of accents."""
    for part in name.replace("\\", "/").split("/"):
        others = (
            sorted(folder.iterdir()) if folder.is_dir() and not (folder / part).exists() else []
        )
        alike = (each for each in others if normalize("NFC", each.name).lower() == part.lower())
        folder = next(alike, folder / part)
    return folder
