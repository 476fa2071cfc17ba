"""Writes a placeholder's value as MathML. It runs in the browser, where there is no converter."""

import re
from html import escape

_PIECE = re.compile(r"(?P<mn>\d+(?:\.\d+)?(?:e[-+]?\d+)?)|(?P<mi>[^\W\d]\w*)|(?P<mo>\.\.\.|\S)")


def value_mathml(value: str, is_base: bool) -> str:
    """The base of a power gets brackets where it needs them: −3² is not (−3)²."""
    if re.search(r"\\[A-Za-z]", value):
        raise ValueError(f"the value {value} is TeX, which a placeholder cannot put in a formula")
    if is_base and re.match(r"[^(\[]*[-+*/]", value):
        value = f"({value})"
    pieces = list(_PIECE.finditer(value))
    return f"<mrow>{''.join(_element(piece, value[: piece.start()]) for piece in pieces)}</mrow>"


def _element(piece: re.Match[str], before: str) -> str:
    text, tag = escape(piece[0]).replace("-", "−"), piece.lastgroup
    if text in "()[]{}|":
        return f'<mo stretchy="false">{text}</mo>'
    if text == "−" and not re.search(r"[\w)\]]\s*$", before):
        return '<mo form="prefix">−</mo>'
    if tag == "mi" and re.search(r"\w\s+$", before):
        return f'<mspace width="0.25em"></mspace><mi>{text}</mi>'
    return f"<{tag}>{text}</{tag}>"
