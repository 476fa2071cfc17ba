"""Fills in a grid for each axis, by changing the input at one position after another."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...traces.factors import Factors, axis_name
from ...traces.model import NotReplayable, Operand, Step
from ...traces.properties import Recurs, Reduces, Reshapes
from ..traps.roles import BATCH, has_code_name
from .model import Grid, Pattern
from .positions import Positions, places_of, positions_in
from .replay import Array, Cells, Replay, Work

ESCAPES = "the code takes values out of its tensors, as item() does"
ROUNDING = "what passes between positions is too little to tell from rounding in half precision"
STILL = "no change of the input moved the result"
_FEWEST_COLUMNS, _FEWEST_FOR_A_PATTERN = 3, 7
_SHORT, _ENOUGH_IF_PLAIN = 16, 8
"""Along a long axis, a grid that is full or diagonal is taken to go on as it began."""
_CHEAP, _MOST_COLUMNS = 50_000, 64
_MOST_KEPT = 200_000


def empty_grids(replay: Replay, output: Operand) -> list[Grid]:
    """A grid for each axis of the input that is longer than 1, paired with the result's axis."""
    input = replay.source
    old, new = input.tensor.shape, output.tensor.shape
    found = {axis: positions_in(output, factors) for axis, factors in enumerate(input.axes)}
    free = {*range(len(new))} - {digit.axis for x in found.values() if x for digit in x.digits}
    has_features = len(old) == len(new) and input.tensor.dtype.kind == "f"
    has_own_batch = has_code_name(input.axes[0], BATCH)
    grids = []
    for axis, rows in found.items():
        factors = input.axes[axis]
        if old[axis] == 1 or (rows is None and any(places_of(output, x) for x in factors)):
            continue  # It may be there twice, as in scores for every pair.
        # A layer's features take the place of its input's, and so does an axis that was remade.
        alike = [each for each in free if new[each] == old[axis]]
        places = [axis] if axis in alike or (axis in free and has_features) else alike
        if rows is None and len(places) == 1 and not pools(step_that_drops(replay, factors)):
            rows = Positions.along(output, places[0])
            free.remove(places[0])
        # After a wrong reshape, the axis is scattered, but the code takes it to be in its place.
        is_scattered = rows and rows != Positions.along(output, rows.axis)
        if is_scattered and new[axis : axis + 1] == old[axis : axis + 1]:
            rows = Positions.along(output, axis)
        name = axis_name(factors)
        # A layer that takes the wrong axis for its batch does not make it one.
        is_misnamed = name == "batch" and axis > 0 and not factors[0].code_names and has_own_batch
        grids.append(Grid(name if name and not is_misnamed else f"axis {axis}", axis, rows))
    return grids


def step_that_drops(replay: Replay, axis: Factors) -> Step | None:
    """The step after which no tensor has an axis of the input any more."""
    for step in reversed(replay.steps):
        if any(places_of(x, axis[0]) for x in step.operands):
            return None if places_of(step.output, axis[0]) else step
    return None


def pools(step: Step | None) -> bool:
    """Whether a step that drops an axis sums it up or picks from it, and does not remake it."""
    if step is None or step.fact(Reshapes) or not step.inputs:
        return False
    has_fewer = len(step.output.axes) < max(len(each.axes) for each in step.inputs)
    return has_fewer or bool(step.fact(Reduces) or step.fact(Recurs))


def changed_values(values: Array, whole: Array, is_bold: bool = False) -> Array:
    """Other values for a part of a tensor, in the whole's range, so that the code takes them.

    Bold ones lie well outside it, so that they move a maximum or a saturated softmax.
    """
    random = np.random.default_rng(0)
    if values.dtype.kind == "b":
        return ~values
    if values.dtype.kind in "iu":
        kinds = np.unique(whole)
        if len(kinds) == 1:
            return np.full_like(values, int(kinds[0] == 0))
        shifts = random.integers(1, len(kinds), values.shape)
        return np.asarray(kinds[(np.searchsorted(kinds, values) + shifts) % len(kinds)])
    finite = whole.real[np.isfinite(whole)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    high = high if high > low else low + 1
    with np.errstate(all="ignore"):
        shares = (np.nan_to_num(values.real) - low) / (high - low)
        shares = (shares + random.uniform(0.25, 0.75, values.shape)) % 1
        if is_bold:
            shares = np.where(shares > 0.5, 2 + shares, shares - 2)
        return np.asarray(low + shares * (high - low), values.dtype)


def changed_at(replay: Replay, axis: int, position: int) -> Array:
    values = replay.values(replay.source).copy()
    lane = np.moveaxis(values, axis, 0)[position, ...]
    lane[...] = changed_values(lane, values, replay.is_bold)
    return values


def fill(grid: Grid, replay: Replay, output: Operand, share: int, most: int) -> Work[None]:
    """Try positions of the input, and name the pattern.

    A full or diagonal grid gets its `share` of positions at most, and any other up to `most`.
    Cells that are filled already stay so.
    """
    size = replay.source.tensor.shape[grid.input_axis]
    wanted = size if size <= _SHORT else max(_ENOUGH_IF_PLAIN, int(_CHEAP / replay.cost))
    enough = max(min(share, wanted), _FEWEST_COLUMNS)
    most = min(max(most, share, _FEWEST_FOR_A_PATTERN), _MOST_COLUMNS)
    earlier = dict(zip(grid.columns, grid.sees.T, strict=False))
    seen, sure = dict[int, Cells](), dict[int, Cells]()
    grid.pattern = "not checked"
    try:
        for column in [*dict.fromkeys(telling_first(size))][:most]:
            versions = yield from replay.run(changed_at(replay, grid.input_axis, column))
            moved = replay.moved(output, versions)
            seen[column] = _rows_with(grid, moved) | earlier.get(column, False)
            if replay.rounding:
                sure[column] = _rows_with(grid, replay.moved(output, versions, replay.rounding))
            if moved.size <= _MOST_KEPT:
                grid.moved[column] = moved | grid.moved.get(column, False)
            if replay.has_escaped(versions):
                grid.reason = ESCAPES
            yield
            if len(seen) == enough and _is_plain(grid, seen, size):
                break
    except NotReplayable as error:
        grid.reason, grid.columns = str(error), ()
        return
    pattern = _pattern(grid, seen, size)
    if sure and pattern != "independent":
        plainer = _pattern(grid, sure, size)
        if plainer == pattern or plainer not in ("independent", "causal"):
            _pattern(grid, seen, size)
        elif pattern != "causal":
            grid.reason = ROUNDING
    if not grid.sees.any():
        grid.reason = grid.reason or STILL
    if not grid.reason or grid.sees.all():
        grid.pattern, grid.reason = pattern, ""


def _rows_with(grid: Grid, moved: Cells) -> Cells:
    return grid.rows.with_any(moved) if grid.rows else np.array([moved.any()])


def _is_plain(grid: Grid, seen: dict[int, Cells], size: int) -> bool:
    return _pattern(grid, seen, size) == "independent" or bool(grid.sees.all())


def telling_first(size: int) -> Iterator[int]:
    """Every position: first the ends and some neighbours, and then ever finer divisions."""
    middle = size // 2
    yield from (x for x in (size - 1, 0, middle + 1, middle, 1, 2, size - 2) if 0 <= x < size)
    step = size
    while step := step // 2:
        yield from range(step, min(size, step * _MOST_COLUMNS), step)


def last_own_position(row: Array, rows: int, size: int) -> Array:
    """The last position of an input that a row stands for, if a stride or a window left fewer."""
    if rows >= size:
        return row
    after_stride = -(-(row + 1) * size // rows) - 1
    return np.asarray(np.maximum(after_stride, row + size - rows))


def _pattern(grid: Grid, seen: dict[int, Cells], size: int) -> Pattern:
    """Put the columns in the grid, and name what they show."""
    grid.columns = sorted(seen)
    grid.sees = sees = np.stack([seen[column] for column in grid.columns], 1)
    grid.leaks = np.zeros_like(sees)
    if grid.rows is None:
        return "pooled"
    rows, places = np.nonzero(sees)
    columns, count = np.array(grid.columns)[places], len(sees)
    if count == size and (rows == columns).all():
        return "independent"
    if not len(rows) or count == 1:
        return "mixed"
    is_causal = (columns <= last_own_position(rows, count, size)).all()
    offsets = columns - rows * size / count
    is_band = np.ptp(offsets) < 2 * size - 3 and not sees[[0, -1], [-1, 0]].any()
    if is_causal and (count == size or not is_band):
        return "causal"
    # Without a stride, a column's height is the band's width too.
    lanes = sees if len(grid.columns) == size else sees.T
    width = max(int(np.ptp(np.flatnonzero(lane))) + 1 for lane in lanes if lane.any())
    is_exact = len(grid.columns) == size or count == size
    grid.width = width if is_exact else 0
    reach = width if is_exact else (width + 1) * size / count
    # A band repeats along the diagonal, which cells that moved by chance do not.
    cells = np.unique_counts(offsets).counts
    is_regular = count != size or (cells.mean() > 0.45 * len(grid.columns) and cells.min() > 1)
    is_narrow = np.ptp(offsets) < 2 * reach and (width < size or not is_exact)
    return "local" if is_band and is_narrow and is_regular else "mixed"
