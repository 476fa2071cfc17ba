"""A markdown-it plugin that finds formulas, and tells them from prices and escaped brackets."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_OPENING = re.compile(r"\$\$?|\\[(\[]|\\begin\{[^{}\s]*\}")
_CLOSING = {"$": "$", "$$": "$$", r"\(": r"\)", r"\[": r"\]"}
_SIGN_OF_TEX = re.compile(r"\\[A-Za-z]|\^|_\{|\b[A-Za-z]_\w\b")
# An unclosed block must not swallow the lesson up to the next formula.
_END_OF_TEX = re.compile(r"\n *(```|~~~|#+ )|\n\s*\n *[^\W\d]{2,},?( [^\W\d]+,?){2}")
_AFTER_BLOCK = re.compile(r"\s*(?:\((?P<tag>[^()$\s]+)\)|\{#[^{}]*\})?\s*")
_TABLE_RULE = re.compile(r"^[ |:]*-[ :-]*\|[ |:-]*$", re.MULTILINE)


class FormulaMatch(NamedTuple):
    """A formula in a text: its opening delimiter, its TeX, and the position after it."""

    opening: str
    tex: str | None
    """None if the formula is not closed."""
    end: int


def closing_of(opening: str) -> str:
    return _CLOSING.get(opening) or opening.replace("begin", "end", 1)


def formulas_plugin(markdown: MarkdownIt) -> None:
    """Adds `math_block` and `math_inline` tokens, whose content is TeX."""
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    markdown.block.ruler.before("fence", "math_block", _block_rule, {"alt": interrupts})
    markdown.inline.ruler.before("escape", "math_inline", _inline_rule)


def has_table_rule(text: str) -> bool:
    return bool(_TABLE_RULE.search(text))


def splits_a_cell(row: str) -> bool:
    """Whether a formula in this row of a table holds a bar, at which Markdown ends the cell."""
    formulas = re.finditer(r"`[^`]*`|\\\$|\$(?![\s|])([^$]*[^\s$|]\|?)\$(?!\d)|\\\((.*?)\\\)", row)
    with_bar_first = re.search(r"(^|\s)\$\|[^\s$][^$]*(?<!\s)\$", row)
    return bool(with_bar_first) or any(
        re.search(r"(?<!\\)\|", found[1] or found[2] or "") and not _is_price(found[1] or "")
        for found in formulas
    )


def _is_price(text: str) -> bool:
    """Whether the text after a dollar is that of `$5 or more` or of `price ($)`."""
    is_money = re.match(r"[)/]|\d[\d.,]*(\s*\||\s+[^\W\d]{2,}\s)", text)
    return bool(is_money) and "=" not in text and not _SIGN_OF_TEX.search(text)


def match_formula(text: str, start: int) -> FormulaMatch | None:
    """The formula that opens at `start`, or None if what stands there is ordinary text."""
    if not (match := _OPENING.match(text, start)):
        return None
    opening, rest = match[0], text[match.end() :]
    length = _distance_to_closing(rest, closing_of(opening))
    if length is None:
        near = re.split(r"[\s`]", rest)[0] if opening == "$" else rest.partition("`")[0]
        is_meant = opening not in ("$", r"\(", r"\[") or _SIGN_OF_TEX.search(near)
        return FormulaMatch(opening, None, match.end()) if is_meant else None
    tex, end = rest[:length], match.end() + length + len(closing_of(opening))
    before, after = text[start - 1 : start] if start else "", text[end : end + 1]
    if opening == "$" and not _is_dollar_formula(before, tex, after):
        return None
    if opening == r"\[" and not _is_bracket_formula(before, tex, after):
        return None
    return FormulaMatch(opening, tex if opening in _CLOSING else text[start:end], end)


def _distance_to_closing(text: str, closing: str) -> int | None:
    """How far it is to the closing delimiter. Dollars within `\\text{...}` do not close."""
    inner_text = r"\\text\w*\{[^{}$]*(?:\$[^$]+\$[^{}$]*)+\}"
    for found in re.finditer(rf"({re.escape(closing)}|`)|{inner_text}|\\.", text, re.DOTALL):
        if found[1]:
            return found.start() if found[1] == closing else None
    return None


def _is_dollar_formula(before: str, tex: str, after: str) -> bool:
    """Whether `$tex$` is a formula, given the characters just before and after it."""
    if not tex.strip() or _is_price(tex):
        return False
    if before.isdigit() or after.isdigit():
        return bool(re.match(r"\\[A-Za-z]|\^", tex))
    if tex == tex.strip():
        return True
    has_words = re.search(r"(?<![\\{\w])[^\W\d_]{3}|^[\d.,]+ [^\W\d]{2}", tex)
    is_padded = tex[0].isspace() and tex[-1].isspace()
    if _SIGN_OF_TEX.search(tex):
        return not (has_words and tex[0].isdigit())
    return is_padded and not has_words and bool(re.match(r"\s+[^\d\s]|.*[=+]", tex))


def _is_bracket_formula(before: str, tex: str, after: str) -> bool:
    r"""Whether `\[tex\]` is a formula, and not Markdown's plain brackets as in `X\[0\]`."""
    if before.isalnum():
        return bool(re.search(r"\\[A-Za-z]", tex))
    stands_alone = before in ("", "\n") and after in ("", "\n")
    return stands_alone or tex != tex.strip() or "=" in tex or bool(_SIGN_OF_TEX.search(tex))


def _inline_rule(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    if not (found := match_formula(state.src[: state.posMax], state.pos)):
        return False
    if not silent:
        token = state.push("math_inline", "math", 0)
        token.content, token.markup = found.tex or "", found.opening
        token.meta = {"closed": found.tex is not None, "row": state.src.count("\n", 0, state.pos)}
    state.pos = found.end
    return True


def _block_rule(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    def line(row: int) -> str:
        return state.src[state.bMarks[row] + state.tShift[row] : state.eMarks[row]]

    opening = _OPENING.match(line(first))
    if not opening or opening[0] in ("$", r"\(") or state.sCount[first] - state.blkIndent > 3:
        return False
    if silent:  # The line may belong to a formula that the paragraph above has opened.
        above = re.sub("`[^`]*`", "", "\n".join(map(line, range(state.line, first))))
        if opening[0] not in _CLOSING or above.count("$$") % 2:
            return False
    end = first + 1
    while end < limit and (state.isEmpty(end) or state.sCount[end] >= state.blkIndent):
        end += 1
    text = "\n".join(map(line, range(first, end)))
    found = match_formula(text, 0)
    if not found or found.tex is None or _END_OF_TEX.search(found.tex):
        return False
    if not (after := _AFTER_BLOCK.fullmatch(text[found.end :].partition("\n")[0])):
        return False
    if not silent:
        state.line = first + text.count("\n", 0, found.end) + 1
        token = state.push("math_block", "math", 0)
        token.content = found.tex + (rf"\tag{{{after['tag']}}}" if after["tag"] else "")
        token.markup, token.map = found.opening, [first, state.line]
    return True
