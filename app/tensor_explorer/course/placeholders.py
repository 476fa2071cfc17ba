"""Protects an exercise's `{{placeholders}}` from Markdown and TeX while a field is rendered.

Each is replaced by a numbered marker of Unicode private-use characters, and put back afterwards.
"""

import ast
import re
from html import escape

PLACEHOLDER = re.compile(r"\{\{(.+?)\}\}")
MARKER = re.compile("\ue001([0-9]+)\ue001")


def marker_for(number: int) -> str:
    return f"\ue001{number}\ue001"


def hide_placeholders(text: str) -> tuple[str, list[str]]:
    """Return the text with markers for its placeholders, and the placeholders' expressions.

    Braces that hold no Python are left, so `x^{{{n}}}` has TeX's braces round a placeholder.
    """
    expressions: list[str] = []
    position = 0
    while found := PLACEHOLDER.search(text, position):
        if _is_python(found[1]):
            text = text[: found.start()] + marker_for(len(expressions)) + text[found.end() :]
            expressions.append(found[1])
        position = found.start() + 1
    return text, expressions


def restore_placeholders(html: str, expressions: list[str]) -> str:
    return MARKER.sub(lambda found: "{{" + escape(expressions[int(found[1])]) + "}}", html)


def _is_python(expression: str) -> bool:
    try:
        ast.parse(expression.strip(), mode="eval")
    except SyntaxError:
        return False
    return True
