"""Writes the value of an exercise's `{{placeholder}}` as MathML, at run time in the browser."""

import re
from html import escape

_TOKEN = re.compile(r"(?P<mn>\d+(?:\.\d+)?(?:e[-+]?\d+)?)|(?P<mi>[^\W\d]\w*)|(?P<mo>\.\.\.|\S)")


def value_mathml(value: str, is_base: bool) -> str:
    """Write the value as MathML, in parentheses if the base of a power needs them, as in (−3)²."""
    if re.search(r"\\[A-Za-z]", value):
        raise ValueError(f"the value {value} is TeX, which a placeholder cannot put in a formula")
    if is_base and re.match(r"[^(\[]*[-+*/]", value):
        value = f"({value})"
    tokens = list(_TOKEN.finditer(value))
    return f"<mrow>{''.join(_element(token, value[: token.start()]) for token in tokens)}</mrow>"


def _element(token: re.Match[str], before: str) -> str:
    text, tag = escape(token[0]).replace("-", "−"), token.lastgroup
    if text in "()[]{}|":
        return f'<mo stretchy="false">{text}</mo>'
    if text == "−" and not re.search(r"[\w)\]]\s*$", before):
        return '<mo form="prefix">−</mo>'
    if tag == "mi" and re.search(r"\w\s+$", before):
        return f'<mspace width="0.25em"></mspace><mi>{text}</mi>'
    return f"<{tag}>{text}</{tag}>"
