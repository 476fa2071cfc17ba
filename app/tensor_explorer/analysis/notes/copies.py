"""Writes the note that tells a user why a reshape copied its data instead of making a view."""

import re
from collections.abc import Iterator

from ...core.reshaping import Unmergeable, view_layout
from ...errors.operation_names import FLATTENS, RESHAPES
from ...traces.model import Kind, Note, Step
from ...traces.note_tables import stride_table


def reshape_copied(step: Step) -> Iterator[Note]:
    source = step.inputs[0]
    if step.kind is not Kind.COPY or step.operation not in RESHAPES | FLATTENS:
        return
    has_other_order = re.search(r"""["'][FAK]["']""", step.source)
    if (source.library, step.operation) == ("numpy", "flatten") or has_other_order:
        return
    if source.tensor.layout.size != step.output.tensor.layout.size:
        return  # It was given a list of arrays.
    obstacle = view_layout(source.tensor.layout, step.output.tensor.shape)
    if isinstance(obstacle, Unmergeable):
        unit = " Strides here count elements, not bytes." if source.library == "numpy" else ""
        text = (
            f"This had to copy. {obstacle}{unit} A shape that keeps these axes apart needs no "
            "copy, and neither does a contiguous input."
        )
        yield Note("why", text, stride_table(obstacle))
    elif step.operation == "ravel":
        text = "ravel copies whatever is not contiguous. Here reshape(-1) would give a view."
        yield Note("why", text)
