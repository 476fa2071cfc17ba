"""Rewrites what KaTeX accepts, and the converter refuses or garbles, into TeX that it renders."""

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
_NUMBERING = re.compile(r"\\begin\{(equation|align|gather|multline)\*?\}")
_TAG = re.compile(r"\\tag\*?\s*\{(?:[^{}]|\{[^{}]*\})*\}")
_SYNONYMS = {
    "split": "aligned",
    "alignedat": "aligned",
    "alignat": "align",
    "eqnarray": "align",
    "displaymath": "equation*",
}
_BRACKETS = {"": "..", "p": "()", "b": "[]", "B": (r"\{", r"\}"), "v": "||", "V": (r"\|", r"\|")}
_REWRITES = [
    (r"(?<!\\)((?:\\\\)*)%.*", r"\1"),
    (r"\\label\{[^{}]*\}", ""),
    (r"\\(?:mbox|hbox|textnormal)\b", r"\\text"),
    (r"\\\\\*?\[\s*-?[\d.]+\s*[a-z]{2}\s*\]", r"\\\\"),
    (r"\\\\\s*(?=\\end\b|\Z)", ""),
    (r"(\\begin\{align(?:ed)?at\*?\})\s*\{\d+\}", r"\1"),
    (r"\\begin\{smallmatrix\}", r"{\\scriptstyle\\begin{subarray}{c}"),
    (r"\\end\{smallmatrix\}", r"\\end{subarray}}"),
    (r"\\DeclareMathOperator(\*?)\{(\\\w+)\}\{([^{}]*)\}", r"\\def\2{\\operatorname\1{\3}}"),
    # Lessons often define \R or \vec, which the converter has already.
    (r"\\(?:re)?newcommand\*?\s*\{?(\\[A-Za-z]+)\}?", r"\\providecommand{\1}{}\\renewcommand{\1}"),
]


def rewritten(tex: str) -> str:
    for pattern, replacement in _REWRITES:
        tex = re.sub(pattern, replacement, tex)
    tex = re.sub(r"(?<=\\begin\{eqnarray)(.*?)(?=\\end\{eqnarray)", _two_columns, tex, flags=re.S)
    tex = re.sub(r"(\\(?:begin|end)\{)(\w+)", lambda m: m[1] + _SYNONYMS.get(m[2], m[2]), tex)
    tex = re.sub(
        r"\\begin\{(\w?)matrix\*\}(?:\[([lcr])\])?(.*?)\\end\{\1matrix\*\}", _array, tex, flags=re.S
    )
    tex = re.sub(r"(\\(?:text)?color)\{#([0-9A-Fa-f]{6}|[0-9A-Fa-f]{3})\}", _colour, tex)
    tex = re.sub(r"(\\text\w*)\{((?:[^{}$]|\\\$)*(?:(?<!\\)\$[^$]+\$[^{}$]*)+)\}", _mixed_text, tex)
    if _NUMBERING.search(tex):
        return tex
    tags, tex = _TAG.findall(tex), _TAG.sub("", tex)
    if _breaks_lines(tex):
        tex = rf"\begin{{gathered}}{tex}\end{{gathered}}"
    if len(tags) > 1:
        raise ValueError(r"it has more than one \tag, which needs the `align` environment")
    return rf"\begin{{equation*}}{tex}{tags[0]}\end{{equation*}}" if tags else tex


def _two_columns(body: re.Match[str]) -> str:
    return re.sub(r"&([^&\n]*)&", r"&\1 ", body[0])


def _array(matrix: re.Match[str]) -> str:
    left, right = _BRACKETS.get(matrix[1], "..")
    columns = (matrix[2] or "c") * max(row.count("&") + 1 for row in matrix[3].split(r"\\"))
    return rf"\left{left}\begin{{array}}{{{columns}}}{matrix[3]}\end{{array}}\right{right}"


def _colour(found: re.Match[str]) -> str:
    digits = found[2] if len(found[2]) == 6 else "".join(digit * 2 for digit in found[2])
    command = r"\textcolorRGB" if "text" in found[1] else r"\color[RGB]"
    return command + "{" + ",".join(map(str, bytes.fromhex(digits))) + "}"


def _mixed_text(found: re.Match[str]) -> str:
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
