"""The edit that several rules about effects share."""

import ast

from ....traces.model import Edit, Library, Site
from ....traces.syntax import rewritten


def copied(site: Site, node: ast.expr | ast.stmt | None, library: Library) -> Edit | None:
    """The edit that makes a copy of what an expression gives."""
    return rewritten(site, node, after=".copy()" if library == "numpy" else ".clone()")
