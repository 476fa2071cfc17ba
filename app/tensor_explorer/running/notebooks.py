"""Reads the code cells of a Jupyter notebook."""

from __future__ import annotations

import json
import re

from ..core.errors import TensorError

_JSON_START = re.compile(r'\ufeff?\s*\{\s*"(cells|metadata|nbformat|nbformat_minor)"\s*:')
_DAMAGED = "This notebook is damaged: {}."


def is_notebook(text: str) -> bool:
    """Whether text starts as a notebook's JSON does. It may still be damaged."""
    has_own_key = '"nbformat"' in text or '"cell_type"' in text
    return has_own_key and _JSON_START.match(text) is not None


def as_paste(text: str) -> str:
    """Return the code of a notebook's JSON, and any other text as it is."""
    return notebook_code(text) if is_notebook(text) else text


def notebook_code(text: str) -> str:
    """The code cells of an .ipynb file, each below a comment like `# In[1]:`."""
    blocks = []
    for cell in _cells(text):
        if cell.get("cell_type") not in ("code", "markdown", "raw"):
            raise TensorError(_DAMAGED.format("one of its cells is of no known type"))
        if cell["cell_type"] == "code" and (source := _source(cell)):
            count = cell.get("execution_count")
            blocks.append(f"# In[{count if isinstance(count, int) else ' '}]:\n{source}\n")
    if not blocks:
        raise TensorError("This notebook has no code cells to run.")
    return "\n".join(blocks)


def _cells(text: str) -> list[dict[str, object]]:
    try:
        notebook = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        if not _JSON_START.match(text):
            raise TensorError("This is not a Jupyter notebook, because it is not JSON.") from None
        place = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise TensorError(_DAMAGED.format(f"its JSON is cut short or broken{place}")) from None
    match notebook:
        case {"metadata": {"kernelspec": {"language": str(name)}}} if "python" not in name.lower():
            raise TensorError(f"This notebook is written in {name}, and only Python runs here.")
        case {"cells": list(cells)} if all(isinstance(cell, dict) for cell in cells):
            return cells
        case {"cells": _}:
            raise TensorError(_DAMAGED.format("its cells are not a list of cells"))
        case {"worksheets": _}:
            raise TensorError("This notebook has an old format: open it in Jupyter and save it.")
    raise TensorError("This is not a Jupyter notebook, because it has no cells.")


def _source(cell: dict[str, object]) -> str:
    source = cell.get("source")
    if isinstance(source, list) and all(isinstance(piece, str) for piece in source):
        source = "".join(source)
    if not isinstance(source, str):
        raise TensorError(_DAMAGED.format("one of its code cells holds no text"))
    return source.rstrip()
