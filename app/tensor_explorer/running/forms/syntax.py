"""Parses text that may not be Python, or that is nested deeply enough to crash the parser."""

from __future__ import annotations

import ast
import io
import tokenize
import warnings
from contextlib import suppress
from functools import lru_cache
from keyword import iskeyword

_MAX_NESTING = 150
_WORDS = (tokenize.NAME, tokenize.NUMBER)


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        if line := _line_nested_too_deeply(code):
            message = "This expression is too long or too deeply nested: split it up."
            raise SyntaxError(message, ("", line, 1, ""))
        return ast.parse(code)


def parsed(code: str) -> ast.Module | None:
    try:
        return parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def unbound_names(tree: ast.AST) -> set[str]:
    """The names that code reads and nowhere sets. What a comprehension sets does not outlast it."""
    read: set[str] = set()
    bound: set[str] = set()
    passing: set[ast.AST] = set()
    for node in ast.walk(tree):
        match node:
            case ast.comprehension():
                passing.update(ast.walk(node.target))
            case ast.Name(ctx=ast.Load()):
                read.add(node.id)
            case ast.Name() if node not in passing:
                bound.add(node.id)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.arg(arg=name):
                bound.add(name)
            case ast.alias():
                bound.add(node.asname or node.name)
    return read - bound


@lru_cache(maxsize=2)  # A run parses its code several times, and this is the slow part.
def _line_nested_too_deeply(code: str) -> int | None:
    """Find a line with so many operators or words in a row that parsing could crash Pyodide."""
    rows = [0]  # Operators since the last comma, in each open bracket.
    previous = tokenize.NEWLINE
    # Python 3.12 raises SystemError for a null character.
    with suppress(SyntaxError, ValueError, SystemError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type == tokenize.NEWLINE or token.string == ",":
                rows[-1] = 0
            elif token.string in (")", "]", "}"):
                rows = rows[:-1] or [0]
            elif token.type == tokenize.OP or iskeyword(token.string):
                rows[-1] += 1
                rows += [0] if token.string in ("(", "[", "{") else []
            elif token.type in _WORDS and previous in _WORDS:
                rows[-1] += 1
            previous = tokenize.OP if iskeyword(token.string) else token.type
            if sum(rows) > _MAX_NESTING:
                return token.start[0]
    return None
