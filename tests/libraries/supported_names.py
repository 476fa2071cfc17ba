"""Rewrites the manual's list of names: `python -m tests.libraries.supported_names`."""

import textwrap
from pathlib import Path

from tensor_explorer.libraries.torch import TORCH
from tensor_explorer.libraries.torch.machinery.namespaces.missing_names import Namespace
from tensor_explorer.libraries.torch.machinery.namespaces.packages import Package

PAGE = Path(__file__).parents[2] / "docs/torch-names.md"
OPENING = """# The names in the simulated `torch`

These are all the public names that a snippet can use. [The simulated `torch`](torch.md) says how
they behave, and which of their forms are declined. This page is written from the code by
`python -m tests.libraries.supported_names`, and a test keeps it current.
"""


def owners():
    """Each part of torch with its own names, under the shortest path that reaches it."""
    waiting, seen = [("torch", TORCH)], {id(TORCH)}
    for path, owner in waiting:
        names = []
        for name in sorted(dir(owner) if isinstance(owner, Package) else vars(owner)):
            if name.startswith("_"):
                continue
            member = getattr(owner, name)
            if not isinstance(member, Package | Namespace):
                names.append(name)
            elif id(member) not in seen:
                seen.add(id(member))
                waiting.append((f"{path}.{name}", member))
        yield path, names
    yield "torch.Tensor", [name for name in dir(TORCH.Tensor) if not name.startswith("_")]


def page():
    sections = [
        f"## `{path}`\n\n" + textwrap.fill(", ".join(f"`{name}`" for name in names), 100) + "\n"
        for path, names in sorted(owners())
        if names
    ]
    return "\n".join([OPENING, *sections])


if __name__ == "__main__":
    PAGE.write_text(page())
