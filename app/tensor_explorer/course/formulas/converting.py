"""Converts a lesson's TeX formulas to MathML with the math-core library: see docs/formulas.md."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML

from ..model import LessonError
from ..placeholders import MARKER, marker_for
from .mathml import adapt_to_browsers, mathml_to_text
from .syntax import closing_of, formulas_plugin, has_table_rule, splits_a_cell
from .tex_rewriting import MACROS, rewrite_tex

_FIRST_LETTER = 0xE100
"""In TeX, placeholder n is the nth private letter from here, which fits wherever a symbol does."""
_LETTER = re.compile("[\ue100-\ue8ff]")


class FormulaConverter:
    """Gives each formula's token `meta["mathml"]` and, for titles, `meta["text"]`.

    One converter serves one lesson, so that macros and equation numbers last for that lesson.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._converter = LatexToMathML(
            macros=MACROS, global_group=True, fancy_error=False, allow_unreliable_rendering=True
        )

    def add_to(self, markdown: MarkdownIt) -> None:
        markdown.use(formulas_plugin)
        markdown.core.ruler.push("convert_formulas", self._convert_all)
        for kind in ("math_inline", "math_block"):
            markdown.add_render_rule(kind, lambda _, tokens, n, *__: _formula_html(tokens[n]))

    def _convert_all(self, state: StateCore) -> None:
        source = dict(zip(state.env["lines"], state.src.split("\n"), strict=True))
        for token in state.tokens:
            lines = token.meta.get("lines", [0])
            if token.type == "tr_open" or (token.children and has_table_rule(token.content)):
                for line in (line for line in lines if splits_a_cell(source[line])):
                    cause = r"a | in a formula ends the table's cell: write \vert, \Vert or \mid"
                    raise LessonError(self._path, line + 1, cause)
            if _is_closed_math_fence(token, source[lines[-1]] if token.map else ""):
                token.type, lines = "math_block", lines[1:]
            if token.type == "math_block":
                self._convert(token, lines)
            for child in token.children or []:
                if child.type == "math_inline":
                    self._convert(child, lines[child.meta["row"] :] or lines)

    def _convert(self, token: Token, lines: list[int]) -> None:
        if not token.meta.get("closed", True):
            cause = f"this formula is not closed with {closing_of(token.markup)}"
            raise LessonError(self._path, lines[0] + 1, cause)
        tex = MARKER.sub(lambda found: chr(_FIRST_LETTER + int(found[1])), token.content)
        is_display = token.markup not in ("$", r"\(")
        try:
            tex = rewrite_tex(tex)
            if re.search(r"\\(eq)?ref\b", tex):
                raise ValueError(r"references do not work, so give the equation a \tag to cite")
            mathml = self._converter.convert_with_global_state(tex, displaystyle=is_display)
        except (LatexError, ValueError) as error:
            line = lines[min(_row_at_fault(token.content, str(error)), len(lines) - 1)]
            cause = _error_message(token.content, str(error))
            raise LessonError(self._path, line + 1, cause) from error
        token.meta["text"] = mathml_to_text(mathml)
        # Braces in the result must not pass for a placeholder.
        mathml = adapt_to_browsers(mathml).replace("{{", "&#123;&#123;")
        mathml = re.sub(f"<mi[^<>]*>({_LETTER.pattern})</mi>", r"<mn>\1</mn>", mathml)
        token.meta["mathml"] = _LETTER.sub(lambda m: marker_for(ord(m[0]) - _FIRST_LETTER), mathml)


def _formula_html(token: Token) -> str:
    mathml, tag = token.meta["mathml"], "div" if token.type == "math_block" else "span"
    kind = "block" if mathml.startswith('<math display="block"') else "inline"
    return f'<{tag} class="math {kind}">{mathml}</{tag}>'


def _is_closed_math_fence(token: Token, last_line: str) -> bool:
    """Whether this is a closed `math` fence. The lesson reader reports an unclosed one."""
    is_math = token.type == "fence" and token.info.strip().lower() in ("math", "{math}")
    is_closed = len(token.meta.get("lines", ())) > 1 and token.markup in last_line
    return is_math and is_closed and token.markup not in token.content


def _row_at_fault(tex: str, error: str) -> int:
    """Find the row of the formula that holds the command which the error quotes, or else 0.

    The error's own offset is of no use, since it points into the rewritten formula.
    """
    quoted = re.search(r'Unknown \w+ "(.+?)"', error)
    found = quoted and re.search(re.escape(quoted[1]) + "(?![A-Za-z])", tex)
    return tex.count("\n", 0, found.start()) if found else 0


def _error_message(tex: str, error: str) -> str:
    if unknown := re.search(r'Unknown (command|environment) "(.+?)"', error):
        return f"{unknown[2]} is not a known TeX {unknown[1]}"
    reason = re.sub(r"^\d+: ", "", error).rstrip(".")
    shown = " ".join(MARKER.sub("{{…}}", tex).split())
    return f"the formula {shown} cannot be read: {reason[:1].lower()}{reason[1:]}"
