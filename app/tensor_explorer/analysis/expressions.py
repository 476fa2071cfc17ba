"""Reads the text of a step."""

import ast


def parsed(source: str) -> ast.expr | None:
    """The expression of a step's source, which may be only one link of a chain."""
    try:
        return ast.parse("x" + source if source[:1] in ".[" else source, mode="eval").body
    except SyntaxError:
        return None
