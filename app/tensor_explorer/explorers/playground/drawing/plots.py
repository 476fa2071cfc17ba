"""Draws the result of a plotting call, such as imshow, in the colours that the code asked for."""

from functools import lru_cache

from ....core import Tensor
from ....scene.model import Block, Grid, Photo
from ....traces.model import Step


def plot_block(step: Step, grid: Grid) -> Block:
    """Turn the grid of a plot's output into a photo, unless there are no values to paint."""
    colours = _colours(step)
    if colours is None:
        return grid
    tensor = step.output.tensor
    photo = Photo.from_block(grid, tensor=tensor, reading="HWC"[: len(tensor.shape)])
    photo.colours = colours
    return photo


@lru_cache(maxsize=2)
def _colours(step: Step) -> Tensor | None:
    tensor = step.output.tensor
    if step.paint is None or not tensor.has_values or not tensor.layout.size:
        return None
    return Tensor.of(step.paint(tensor.array()))
