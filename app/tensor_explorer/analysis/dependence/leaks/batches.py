"""Works out which axis of an input is its batch, from names, layers and position."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....traces.factors import Factors, axis_name
from ....traces.model import Step
from ....traces.properties import Attends, Recurs, Slides
from ...traps.formatting import line_of
from ...traps.roles import BATCH, TIME, has_code_name
from ..positions import is_along
from ..subjects import Subject
from .padded_cells import paddings

_ANY_COUNT = {"n", "m", "n_samples", "num_samples", "samples"}
"""Names that a batch may have, as many other axes do."""


class Batch(NamedTuple):
    """The input's batch axis. It `is_named`, or its padding shows it, or a `layer`, or a guess."""

    axis: int
    factors: Factors
    evidence: str
    is_named: bool = False
    layer: Step | None = None

    @property
    def is_guess(self) -> bool:
        return not self.is_named and self.layer is None


class LayerAxes(NamedTuple):
    """The axes of a layer's input that it takes as its batch, and that it works along."""

    step: Step
    batch: int | None
    along: Sequence[int]


def layers_axes(steps: Sequence[Step]) -> Iterator[LayerAxes]:
    for step in steps:
        if sequence := step.fact(Recurs) or step.fact(Attends):
            yield LayerAxes(step, sequence.batch, [sequence.time])
        elif slides := step.fact(Slides):
            yield LayerAxes(step, slides.batch, slides.axes)


def batch_of(subject: Subject) -> Batch | None:
    axes = subject.input.axes
    for axis, factors in enumerate(axes):
        if len(factors) == 1 and (names := sorted(filter(BATCH.fullmatch, factors[0].code_names))):
            return Batch(axis, factors, f"the axis {names[0]} is named like a batch", True)
    padding = next(paddings(subject), None) if subject.replay.baseline else None
    if padding and len({*padding.cells.shape}) > 1 and not _has_other_name(axes[padding.batch]):
        evidence = f"the padding shows that axis {padding.batch} is the batch"
        return Batch(padding.batch, axes[padding.batch], evidence, True)
    layers = [*layers_axes(subject.replay.steps)]
    for step, own, along in layers:
        given = step.inputs[0]
        for axis, factors in enumerate(axes):
            if own is not None and len(given.axes[own]) == 1 and is_along(given, [own], factors):
                # The layer takes an axis that is named like time, so its sequence is the batch.
                is_swapped = axis == 1 and is_along(given, along, axes[0])
                if is_swapped and _is_time(factors) and not _has_other_name(axes[0]):
                    evidence = (
                        f"axis 1 is named {axis_name(factors)}, which leaves axis 0 as the batch"
                    )
                    return Batch(0, axes[0], evidence, True)
                evidence = f"the layer on {line_of(step)} takes axis {axis} as its batch"
                return (
                    None if _has_other_name(factors) else Batch(axis, factors, evidence, layer=step)
                )
    if not subject.is_model or len(axes) < 2 or _has_other_name(axes[0]):
        return None
    if any(own is None or is_along(x.inputs[0], along, axes[0]) for x, own, along in layers):
        return None
    return Batch(0, axes[0], "axis 0 leads the model's input")


def _is_time(axis: Factors) -> bool:
    return has_code_name(axis, TIME) and _has_other_name(axis)


def _has_other_name(axis: Factors) -> bool:
    return bool({name.lower() for factor in axis for name in factor.code_names} - _ANY_COUNT)
