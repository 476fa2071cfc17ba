"""Takes comments out of Markdown before it is parsed, so that they can span any blocks."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

from ..formulas.syntax import has_table_rule
from ..model import LessonError
from .hiding import comment_problem
from .scanning import LINE_PREFIX, Mark, marks_in_source

# For each tool: the pattern that opens a comment, the one that closes it, and how that is written.
_DELIMITED = {
    "html": (r"<!(?=--)", r"-->", "-->"),
    "jinja": (r"\{#(?![^{}\n]*(?<!#)\})", r"#\}", "#}"),
    "liquid": (r"\{%-?\s*comment\b", r"\{%-?\s*endcomment\s*-?%\}", "{% endcomment %}"),
    "liquid_line": (r"\{%-?\s*#", r"%\}", "%}"),
    "kramdown": (r"\{::comment\}", r"\{:/(comment)?\}", "{:/comment}"),
    "hugo": (r"\{\{-? ?/\*", r"\*/ ?-?\}\}", "*/}}"),
    "mdx": (r"\{ ?/\*", r"\*/ ?\}", "*/}"),
    "criticmarkup": (r"\{>>", r"<<\}", "<<}"),
    # Markdown itself hides this only after an empty line, and if it holds no brackets.
    "link": (r"(?<![^\s>])\[[^\[\]^\n]*\]: *(?:#|<>) *[(\"']", r"[)\"'] *$|(?=\n\s*$)", ")"),
    "link_line": (r"(?<![^\s>])\[(?://|comment)\]: *(?:#|<>)", "$", ""),
}
_OPENING = re.compile(
    "|".join(
        [
            r"^[ \t>]*(?P<myst>%(?![%}])|%{3})",
            r"(?P<obsidian>%%)",
            *(f"(?P<{tool}>{opening})" for tool, (opening, *_) in _DELIMITED.items()),
        ]
    ),
    re.MULTILINE,
)
_LEFT_OUT = (
    r"this is left out as a comment: write \% for a percent sign, or <!-- --> to mark a comment"
)
_DOUBLE_PERCENT = re.compile("%%")
_MAGIC = re.compile(
    r"%%(tensors|time|timeit|capture|writefile|bash|sh|html|latex|prun|sql)\b"
    r"|%(tensors|timeit|matplotlib|load_ext|autoreload|pip)\b"
)
# A percent sign that is the subject of a sentence, or part of a quantity's name.
_PERCENT_AS_WORD = re.compile(
    r"%(?:[a-z]|\s*[:(=,]|\s+(?:of|is|means|gives|returns|and|or|sign|operator)\b"
    r"|\s+(?:\w+ ){1,3}=)"
)
_SIGN_OF_MYST = re.compile(r"(```|:::)\{(?!python|r\b)[a-z]|^(jupytext|kernelspec):", re.MULTILINE)


class _CommentError(Exception):
    """A comment that cannot be removed safely, and where it starts in the text."""

    def __init__(self, start: int, cause: str) -> None:
        super().__init__(cause)
        self.start = start


def comments_plugin(markdown: MarkdownIt, path: Path) -> None:
    """Remove comments before parsing, and give the tokens their line numbers in the file.

    `meta["lines"]` lists the file's line numbers for what remains of each token. With
    `env["is_field"]`, the text is the value of a field, and so starts within a line of the file.
    """

    def remove(state: StateCore) -> None:
        text, lines = state.src, list(range(state.src.count("\n") + 1))
        is_myst = bool(_SIGN_OF_MYST.search(text))
        try:
            while span := _first_comment(markdown, text, "is_field" in state.env):
                if _may_be_text(text, *span, is_myst):
                    line = lines[text.count("\n", 0, span[0])] + 1
                    state.env.setdefault("warnings", []).append((line, _LEFT_OUT))
                text = _cut(text, lines, *span)
        except _CommentError as error:
            line = lines[text.count("\n", 0, error.start)] + 1
            raise LessonError(path, line, str(error)) from error
        state.src, state.env["lines"] = text, lines

    markdown.core.ruler.before("block", "remove_comments", remove)
    markdown.core.ruler.after("block", "restore_lines", _restore_lines)


def _may_be_text(text: str, start: int, end: int, is_myst: bool) -> bool:
    """Whether the percent signs of this comment could also be those of a sentence."""
    if re.fullmatch(r"%% .* %%", text[start:end]):
        return bool(re.match(r" [a-z\d]", text[end:]) and re.search(r"\w \Z", text[:start]))
    return not is_myst and bool(re.match(r"%(?!%)\s*\S", text[start:end]))


def _is_operator(text: str, start: int) -> bool:
    """Whether this `%%` is between two numbers or letters, as R's remainder is."""
    has_left = re.search(r"(\b[^\W\d]|\d) \Z", text[max(start - 3, 0) : start])
    return bool(has_left and re.match(r"%% ([^\W\d]\b|\d)", text[start : start + 5]))


def _cut(text: str, lines: list[int], start: int, end: int) -> str:
    """Return the text without this span, and delete the numbers of the lines that go with it."""
    row, last = text.count("\n", 0, start), text.count("\n", 0, end)
    before, after = text[:start], text[end:]
    indent, (rest, newline, below) = before.rpartition("\n")[2], after.partition("\n")
    if indent.strip(" \t>"):
        del lines[row + 1 : last + 1]
        return before + after
    if rest.strip() or not newline:
        del lines[row:last]
        return before + after.lstrip(" \t")
    del lines[row : last + 1]  # An empty line in its place would end a table or a paragraph.
    return before.removesuffix(indent) + below


def _first_comment(markdown: MarkdownIt, text: str, is_field: bool) -> tuple[int, int] | None:
    """Find where the first comment outside code starts and ends.

    Only the first is certain, since the text after a comment may parse differently without it.
    """
    for mark in marks_in_source(markdown, text, _OPENING):
        tool = str(mark.match.lastgroup)
        start, end = mark.match.start(tool), None
        if mark.is_in_formula and tool != "html":
            continue
        if tool == "obsidian":
            end = _end_of_obsidian_comment(markdown, mark)
        elif tool != "myst":
            _, closing, written = _DELIMITED[tool]
            if found := re.compile(closing, re.MULTILINE).search(text, mark.match.end()):
                end = found.end()
            elif tool != "jinja":  # That is more likely a heading's id.
                raise _CommentError(start, f"this comment is not closed with {written}")
        elif text[:start].strip() or not is_field:
            end = _end_of_myst_comment(mark, start)
        if end is not None:
            if cause := comment_problem(text[start:end]):
                raise _CommentError(start, cause)
            return start, end
    return None


def _end_of_myst_comment(mark: Mark, start: int) -> int | None:
    """The end of a line that starts with `%`, or None if that starts one of IPython's magics."""
    text = mark.match.string
    line, above = text[start:].partition("\n")[0], text[mark.block[0] : mark.match.start()].rstrip()
    if _MAGIC.match(line):
        return None
    word = line[1:].lstrip()[:1]
    goes_on = re.search(r"[\w,`$*]\Z", above) and (word.islower() or word.isdigit())
    below = text[start + len(line) + 1 :].partition("\n")[0]
    paragraph = text[:start].rpartition("\n\n")[2] + "\n" + below
    if goes_on or _PERCENT_AS_WORD.match(line) or ("|" in line and has_table_rule(paragraph)):
        cause = (
            "this line may be a comment or part of the text: "
            r"put a comment between <!-- and -->, and write \% for a percent sign"
        )
        raise _CommentError(start, cause)
    return start + len(line)


def _end_of_obsidian_comment(markdown: MarkdownIt, mark: Mark) -> int | None:
    """The end of the comment that `%%` opens, or None if it is as in `%%time` or `100%%`."""
    text, start = mark.match.string, mark.match.start()
    later = [
        each.match.start()
        for each in marks_in_source(markdown, text, _DOUBLE_PERCENT)
        if each.match.start() > start and not _MAGIC.match(text, each.match.start())
    ]
    if _MAGIC.match(text, start) or re.match(r"\d%%\W", text[start - 1 : start + 3] + " "):
        others = [place for place in later if place < mark.block[1]]
        if len(others) % 2 == 0:
            return None
    if _is_operator(text, start) and not later:
        return None
    if later and (_is_operator(text, start) or _is_operator(text, later[0])):
        cause = r"this %% may start a comment or be an operator: write <!-- -->, or use backticks"
        raise _CommentError(start, cause)
    if later:
        before, after = text[start : later[0]], text[later[0] + 2 :].partition("\n")[0]
        # In MyST, two lines that start with `%%` are two comments.
        if not (re.search(rf"\n{LINE_PREFIX}\Z", before) and after.strip()):
            return later[0] + 2
    cause = r"this comment is not closed with %%: if it is no comment, write \%\% or use backticks"
    raise _CommentError(start, cause)


def _restore_lines(state: StateCore) -> None:
    for token in state.tokens:
        if token.map and (lines := state.env["lines"][token.map[0] : token.map[1]]):
            token.map, token.meta["lines"] = [lines[0], lines[-1] + 1], lines
