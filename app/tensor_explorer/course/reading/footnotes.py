"""Numbers footnotes, and puts each below the text that cites it.

A lesson shows one step at a time, so a list at its end would never be seen. A note is shown before
the next box, code block or exercise, or else at the end of its step, box or field. A note that a
folded box or a hint cites is thus hidden with it.
"""

import re
from collections.abc import Iterator
from copy import deepcopy

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.footnote.index import footnote_inline

from .fences import line_of

# A note in place has words, unlike the power in `x^[i, j]`.
_NOTE_IN_PLACE = re.compile(r"\^\[[^\]]*?[^\W\d]{2,}[,.:]?\s")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def footnotes_plugin(markdown: MarkdownIt) -> None:
    markdown.use(footnote_plugin, inline=False, move_to_end=False)
    markdown.inline.ruler.after("image", "footnote_inline", _in_place_rule)
    markdown.core.ruler.after("inline", "define_notes_in_place", _define_notes_in_place)
    markdown.add_render_rule(
        "footnote_ref",
        lambda _, tokens, n, *__: f'<sup class="footnote">{tokens[n].meta["number"]}</sup>',
    )


def _in_place_rule(state: StateInline, silent: bool) -> bool:
    return bool(_NOTE_IN_PLACE.match(state.src, state.pos)) and footnote_inline(state, silent)


def _define_notes_in_place(state: StateCore) -> None:
    """Give each `^[note]` a label and a definition, as other notes have."""
    for inline in state.tokens:  # The list grows, since a note may hold another.
        for token in inline.children or []:
            if token.type == "footnote_ref" and "label" not in token.meta:
                note = state.env["footnotes"]["list"][token.meta["id"]]
                token.meta["label"] = label = f" {note['content']}"
                state.tokens += [
                    Token("footnote_reference_open", "", 1, map=inline.map, meta={"label": label}),
                    inline.copy(content=note["content"], children=note["tokens"]),
                    Token("footnote_reference_close", "", -1),
                ]


class Footnotes:
    """The notes of a lesson, or of one field of an exercise, which may also cite the lesson's."""

    def __init__(self, inherited: "Footnotes | None" = None) -> None:
        self._definitions: dict[str, list[Token]] = {**inherited._definitions} if inherited else {}
        self._cited: set[str] = inherited._cited if inherited else set()
        self._numbers: dict[str, int] = {}
        self._waiting: list[str] = []

    def parser_env(self) -> dict[str, object]:
        """What makes the plugin take `[^label]` for a citation of one of these notes."""
        refs = {f":{label}": -1 for label in self._definitions}
        return {"footnotes": {"refs": refs, "list": {}}}

    def take_definitions(self, tokens: list[Token]) -> list[Token]:
        """Keep the notes that are defined among these tokens, and return the other tokens."""
        targets: list[list[Token]] = [[]]
        for token in tokens:
            if token.type == "footnote_reference_open":
                targets.append([token])
                self._definitions.setdefault(token.meta["label"], targets[-1])
            elif token.type == "footnote_reference_close":
                targets.pop()
            else:
                targets[-1].append(token)
        return targets[0]

    def cite(self, inline: Token) -> None:
        """Number the citations in a line or a paragraph. Their notes come with the next list."""
        for token in (each for each in inline.children or [] if each.type == "footnote_ref"):
            label = token.meta["label"]
            number = self._numbers.setdefault(label, len(self._numbers) + 1)
            token.meta |= {"number": number, "text": str(number).translate(_SUPERSCRIPTS)}
            self._cited.add(label)
            if label not in self._waiting:
                self._waiting.append(label)

    def with_notes(self, tokens: list[Token]) -> Iterator[Token]:
        """Yield the tokens, with lists of the notes that they cite."""
        for token in tokens:
            if token.type in ("box_open", "box_close"):
                yield from self._list()
            self.cite(token)
            yield token
        yield from self._list()

    def warnings(self) -> Iterator[tuple[int, str]]:
        for label in (label for label in self._definitions if label not in self._cited):
            cause = f"this footnote is not shown, because nothing cites [^{label}]"
            yield line_of(self._definitions[label][0]), cause

    def _list(self) -> Iterator[Token]:
        if not self._waiting:
            return
        yield Token("footnotes_open", "ol", 1, attrs={"class": "footnotes"}, block=True)
        for label in self._waiting:  # It grows if a note cites another.
            yield Token("note_open", "li", 1, attrs={"value": self._numbers[label]}, block=True)
            # Rendering rewrites links, and a note may be shown in several places.
            for token in deepcopy(self._definitions[label][1:]):
                self.cite(token)
                yield token
            yield Token("note_close", "li", -1, block=True)
        yield Token("footnotes_close", "ol", -1, block=True)
        self._waiting = []
