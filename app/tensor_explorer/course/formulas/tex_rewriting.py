"""Rewrites common LaTeX that math-core refuses or garbles into TeX that it renders.

Changing the output for a formula that already renders renames exercises: see course/identity.py.
docs/formulas.md says why KaTeX is not used instead.
"""

import re

MACROS = {
    "C": r"\mathbb{C}",
    "LaTeX": r"\text{LaTeX}",
    "TeX": r"\text{TeX}",
    "dotsb": r"\cdots",
    "dotsc": r"\ldots",
    "mathclap": "{#1}",
    "pmb": r"\boldsymbol{#1}",
    "sdot": r"\cdot",
    "smash": "{#1}",
    "textcolorRGB": r"{\color[RGB]{#1}#2}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
}
_NUMBERED_ENVIRONMENT = re.compile(r"\\begin\{(equation|align|gather|multline)\*?\}")
_TAG = re.compile(r"\\tag\*?\s*\{(?:[^{}]|\{[^{}]*\})*\}")
_EQNARRAY_BODY = re.compile(r"(?<=\\begin\{eqnarray)(.*?)(?=\\end\{eqnarray)", re.S)
_STARRED_MATRIX = re.compile(
    r"\\begin\{(\w?)matrix\*\}(?:\[([lcr])\])?(.*?)\\end\{\1matrix\*\}", re.S
)
_HEX_COLOUR = re.compile(r"(\\(?:text)?color)\{#([0-9A-Fa-f]{6}|[0-9A-Fa-f]{3})\}")
_TEXT_WITH_MATH = re.compile(r"(\\text\w*)\{((?:[^{}$]|\\\$)*(?:(?<!\\)\$[^$]+\$[^{}$]*)+)\}")
_ENVIRONMENT = re.compile(r"(\\(?:begin|end)\{)(\w+)")
_ENVIRONMENT_ALIASES = {
    "split": "aligned",
    "alignedat": "aligned",
    "alignat": "align",
    "eqnarray": "align",
    "displaymath": "equation*",
}
_BRACKETS = {"": "..", "p": "()", "b": "[]", "B": (r"\{", r"\}"), "v": "||", "V": (r"\|", r"\|")}
_REWRITES = [
    # Comments go first, so that no later rule matches within one.
    (r"(?<!\\)((?:\\\\)*)%.*", r"\1"),
    (r"\\label\{[^{}]*\}", ""),
    (r"\\(?:mbox|hbox|textnormal)\b", r"\\text"),
    # The extra space of \\[4pt], and a line break with no line after it.
    (r"\\\\\*?\[\s*-?[\d.]+\s*[a-z]{2}\s*\]", r"\\\\"),
    (r"\\\\\s*(?=\\end\b|\Z)", ""),
    (r"(\\begin\{align(?:ed)?at\*?\})\s*\{\d+\}", r"\1"),
    (r"\\begin\{smallmatrix\}", r"{\\scriptstyle\\begin{subarray}{c}"),
    (r"\\end\{smallmatrix\}", r"\\end{subarray}}"),
    (r"\\DeclareMathOperator(\*?)\{(\\\w+)\}\{([^{}]*)\}", r"\\def\2{\\operatorname\1{\3}}"),
    # Lessons often define \R or \vec, which the converter has already.
    (r"\\(?:re)?newcommand\*?\s*\{?(\\[A-Za-z]+)\}?", r"\\providecommand{\1}{}\\renewcommand{\1}"),
]


def rewrite_tex(tex: str) -> str:
    for pattern, replacement in _REWRITES:
        tex = re.sub(pattern, replacement, tex)
    tex = _EQNARRAY_BODY.sub(_merge_relation_column, tex)
    tex = _ENVIRONMENT.sub(lambda m: m[1] + _ENVIRONMENT_ALIASES.get(m[2], m[2]), tex)
    tex = _STARRED_MATRIX.sub(_starred_matrix_to_array, tex)
    tex = _HEX_COLOUR.sub(_hex_colour_to_rgb, tex)
    tex = _TEXT_WITH_MATH.sub(_split_text_at_math, tex)
    if _NUMBERED_ENVIRONMENT.search(tex):
        return tex
    tags, tex = _TAG.findall(tex), _TAG.sub("", tex)
    if _breaks_lines(tex):
        tex = rf"\begin{{gathered}}{tex}\end{{gathered}}"
    if len(tags) > 1:
        raise ValueError(r"it has more than one \tag, which needs the `align` environment")
    return rf"\begin{{equation*}}{tex}{tags[0]}\end{{equation*}}" if tags else tex


def _merge_relation_column(body: re.Match[str]) -> str:
    """Turn `eqnarray`'s `a &=& b` into `align`'s `a &= b`."""
    return re.sub(r"&([^&\n]*)&", r"&\1 ", body[0])


def _starred_matrix_to_array(matrix: re.Match[str]) -> str:
    left, right = _BRACKETS.get(matrix[1], "..")
    columns = (matrix[2] or "c") * max(row.count("&") + 1 for row in matrix[3].split(r"\\"))
    return rf"\left{left}\begin{{array}}{{{columns}}}{matrix[3]}\end{{array}}\right{right}"


def _hex_colour_to_rgb(found: re.Match[str]) -> str:
    digits = found[2] if len(found[2]) == 6 else "".join(digit * 2 for digit in found[2])
    command = r"\textcolorRGB" if "text" in found[1] else r"\color[RGB]"
    return command + "{" + ",".join(map(str, bytes.fromhex(digits))) + "}"


def _split_text_at_math(found: re.Match[str]) -> str:
    r"""`\text{if $x$ is}` becomes `\text{if }x\text{ is}`."""
    pieces = enumerate(re.split(r"(?<!\\)\$", found[2]))
    return "{" + "".join(f"{'' if n % 2 else found[1]}{{{piece}}}" for n, piece in pieces) + "}"


def _breaks_lines(tex: str) -> bool:
    """Whether there is a line break outside all groups and environments."""
    depth = 0
    for sign in re.findall(r"\\[A-Za-z]+|\\.|[{}]", tex):
        depth += (sign in ("{", r"\begin")) - (sign in ("}", r"\end"))
        if sign in (r"\\", r"\newline") and not depth:
            return True
    return False
