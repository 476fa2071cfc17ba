"""Imitates IPython for pasted cells: shows each cell's value and adds `_`, `Out` and `display`."""

from __future__ import annotations

import ast
import io
import re
import reprlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import redirect_stdout

from ..libraries.limits import refusals_ignored
from ..traces import recorder
from .forms.lines import CodeCell
from .forms.syntax import parsed, unbound_names

HISTORY_NAME = re.compile(r"_{1,3}|_\d+|Out")
_MAX_SHOWN = 20_000
_RECENT = ("_", "__", "___")


def provide_session(builtins: dict[str, object]) -> None:
    """Add the session's names as built-ins, so that a snippet's own variables can shadow them."""
    results: dict[int, object] = {}
    recent: list[object] = []

    def display(*values: object) -> None:
        for value in values:
            print(repr(value))

    def show(value: object, number: int) -> None:
        if value is not None:
            display(value)
            results[number] = builtins[f"_{number}"] = value
            recent[:] = [value, *recent[:2]]
            builtins.update(zip(_RECENT, recent, strict=False))

    builtins.update(
        {
            "display": display,
            "Out": results,
            "<show>": show,
            "<capture>": lambda: redirect_stdout(_Discarded()),
        }
    )


def final_text(value: object) -> str:
    """Format the last value as a notebook would. Call it mid-run, as `__repr__` may need that."""
    if value is None or recorder.is_traced(value):
        return ""
    shortener = reprlib.Repr()
    shortener.maxstring, shortener.maxother = 200, _MAX_SHOWN
    shortener.maxtuple = shortener.maxlist = shortener.maxdict = 40
    with refusals_ignored(), recorder.one_step():
        return shortener.repr(value)[:_MAX_SHOWN]


class _Discarded(io.TextIOBase):
    """A stream that drops what is written to it, for `%%capture`."""

    def write(self, text: str) -> int:
        return len(text)


def show_cell_values(tree: ast.Module, cells: list[CodeCell]) -> ast.Module:
    """Rewrite a tree to show what its cells would. Its last expression is left for the caller."""
    for statement, number in list(_shown(tree, cells)):
        statement.value = _call("<show>", statement.value, statement.value, ast.Constant(number))
    body: list[ast.stmt] = []
    for cell, statements in _statements_by_cell(tree, cells):
        if cell.is_captured:
            capture = ast.withitem(_call("<capture>", statements[0]))
            body.append(ast.copy_location(ast.With([capture], statements), statements[0]))
        else:
            body += statements
    return ast.fix_missing_locations(ast.Module(body, []))


def pop_last_expression(tree: ast.Module) -> ast.Expression:
    """Remove a program's final expression and return it. If it has none, return a None."""
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        tree.body.pop()
        return ast.Expression(last.value)
    return ast.Expression(ast.Constant(None, lineno=1, col_offset=0))


def without_session(source: str, cells: list[CodeCell]) -> str:
    """The same lines, with the session's names spelt out in plain Python where they are used."""
    tree = parsed(source)
    if tree is None:
        return source
    unbound = unbound_names(tree)
    edits: list[tuple[int, int, int, str]] = []  # The line, two byte offsets and the new text.
    if "display" in unbound:
        edits += [
            (name.lineno, name.col_offset, name.col_offset + len(name.id), "print")
            for name in ast.walk(tree)
            if isinstance(name, ast.Name) and name.id == "display"
        ]
    if any(map(HISTORY_NAME.fullmatch, unbound)):
        edits += _history_edits(tree, cells, unbound)
    lines = [line.encode() for line in source.split("\n")]
    for line, start, end, text in sorted(edits, reverse=True):
        lines[line - 1] = lines[line - 1][:start] + text.encode() + lines[line - 1][end:]
    return b"\n".join(lines).decode()


def _history_edits(
    tree: ast.Module, cells: list[CodeCell], unbound: set[str]
) -> Iterator[tuple[int, int, int, str]]:
    """Yield text edits that store each shown value in `_n`, and in `_` and `Out` if used."""
    depth = max((len(name) for name in _RECENT if name in unbound), default=0)
    recent = ", ".join(_RECENT[:depth])
    for statement, number in _shown(tree, cells):
        name, after = f"_{number}", ""
        if "Out" in unbound:
            after += f'; Out = {{**globals().get("Out", {{}}), {number}: {name}}}'
        if depth:
            earlier = [f'globals().get("{each}")' for each in _RECENT[:depth]]
            kept, moved = ", ".join(earlier), ", ".join([name, *earlier[:-1]])
            after += f"; {recent} = ({kept}) if {name} is None else ({moved})"
        end = statement.end_col_offset or 0
        yield statement.lineno, statement.col_offset, statement.col_offset, f"{name} = "
        yield statement.end_lineno or statement.lineno, end, end, after


def _shown(tree: ast.Module, cells: list[CodeCell]) -> Iterator[tuple[ast.Expr, int]]:
    """The expressions whose values are shown before the last one, with their cells' numbers."""
    number = 0
    for cell, statements in _statements_by_cell(tree, cells):
        number = number + 1 if cell.number is None else cell.number
        last = statements[-1]
        if cell.is_console:
            found = [each for statement in statements for each in _console_expressions(statement)]
        elif (
            isinstance(last, ast.Expr)
            and not cell.is_captured
            and not _ends_in_semicolon(last, cell)
        ):
            found = [last]
        else:
            found = []
        yield from ((each, number) for each in found if each is not tree.body[-1])


def _console_expressions(node: ast.AST) -> Iterator[ast.Expr]:
    """Yield the expressions whose values a `>>>` console shows: all outside `def` and `class`."""
    if isinstance(node, ast.Expr):
        yield node
    elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _console_expressions(child)


def _ends_in_semicolon(statement: ast.Expr, cell: CodeCell) -> bool:
    """Whether a semicolon follows the statement, which makes IPython hide its value."""
    texts = (line.text for line in cell.lines if line.number == statement.end_lineno)
    return next(texts, "").encode()[statement.end_col_offset :].lstrip().startswith(b";")


def _statements_by_cell(
    tree: ast.Module, cells: list[CodeCell]
) -> list[tuple[CodeCell, list[ast.stmt]]]:
    """Pair each cell with its top-level statements, leaving out cells that have none."""
    groups: list[tuple[CodeCell, list[ast.stmt]]] = [(cell, []) for cell in cells if cell.lines]
    starts = [cell.lines[0].number for cell, _ in groups]
    for statement in tree.body:
        groups[bisect_right(starts, statement.lineno) - 1][1].append(statement)
    return [(cell, statements) for cell, statements in groups if statements]


def _call(helper: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(helper, ast.Load()), list(arguments), []), place)
