"""Keeps an exercise's `{{placeholders}}` from Markdown and TeX while a field is rendered."""

import ast
import re
from html import escape

PLACEHOLDER = re.compile(r"\{\{(.+?)\}\}")
HIDDEN = re.compile("\ue001([0-9]+)\ue001")


def hidden(number: int) -> str:
    return f"\ue001{number}\ue001"


def hide_placeholders(text: str) -> tuple[str, list[str]]:
    """Braces that hold no Python are left, so `x^{{{n}}}` has TeX's braces round a placeholder."""
    expressions: list[str] = []
    position = 0
    while found := PLACEHOLDER.search(text, position):
        if _is_python(found[1]):
            text = text[: found.start()] + hidden(len(expressions)) + text[found.end() :]
            expressions.append(found[1])
        position = found.start() + 1
    return text, expressions


def restore_placeholders(html: str, expressions: list[str]) -> str:
    return HIDDEN.sub(lambda found: "{{" + escape(expressions[int(found[1])]) + "}}", html)


def _is_python(expression: str) -> bool:
    try:
        ast.parse(expression.strip(), mode="eval")
    except SyntaxError:
        return False
    return True
