"""Draws the grids of one dependence, and says what the selected cell means."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from ....analysis.dependence import follow_cell
from ....analysis.dependence.model import Dependence, Grid, Trail
from ....core import Index, TensorError
from ....running.checks import Checks
from ....scene.colours import MATRIX_FILLS
from ....scene.model import LEAK, SEEN, CellLook, Matrix, Remark, Scene
from ....scene.text import Axis, RichText, TextRun, plain_text
from ....traces.model import Note, Step
from .summary import axis_of, grid_title
from .trails import cause_remark, hop_remark, trail_cards, with_cause
from .words import Words, parse_words, with_words

_MAX_DIAGONAL = 1024
_SHOULD_NOT = TextRun("but should not", "wrong", True)


class DependenceGrids:
    """The grids of dependence `number`, with a `cell` selected in the one numbered `grid`.

    Both numbers count from 1, and a `grid` of 0 is the most telling one. `cell` is a position of
    the result and one of the input, or () for the first that is marked or else a middle one.
    `words` is the text of that setting.
    """

    def __init__(self, checks: Checks, number: int, grid: int, cell: Index, words: str) -> None:
        self.dependence = dependence = checks.dependences[number - 1]
        grids = dependence.grids
        if grid > len(grids):
            raise TensorError(f"The grids of {dependence.title} are 1 to {len(grids)}.")
        parsed = parse_words(words)
        most_telling = max(grids, key=lambda each: (_interest(each), each.name in parsed))
        self.grid = grids[grid - 1] if grid else most_telling
        self._is_chosen = bool(cell)
        self.matrices = {
            each: _matrix(f"grid{n}", dependence, each, axis_of(checks, dependence, each), parsed)
            for n, each in enumerate(grids, 1)
        }
        self.matrix = self.matrices[self.grid]
        self.matrix.selected = self._index_of(cell) if cell else _first_cell(self.matrix)

    def _index_of(self, cell: Index) -> Index:
        rows, positions = self.matrix.shape[0], self.matrix.positions
        if len(cell) != 2 or not 0 <= cell[0] < rows or cell[1] not in positions:
            raise TensorError(f"The grid of {self.grid.name} has no cell {cell}.")
        return cell[0], positions.index(cell[1])

    def settings_for(self, key: str, index: Index) -> dict[str, object]:
        """The values of `grid` and `cell` that select an index of the block `key`."""
        number = int(key.removeprefix("grid"))
        positions = self.matrices[self.dependence.grids[number - 1]].positions
        return {"grid": number, "cell": (index[0], positions[index[1]])}

    @cached_property
    def trail(self) -> Trail | None:
        """The way through the steps of a cell that was chosen, if it joins two positions."""
        index = self.matrix.selected
        if not (self._is_chosen and index and self.matrix.states[index]):
            return None
        position = self.matrix.positions[index[1]]
        if (index[0] == position or self.grid.pattern == "independent") and not self.is_marked:
            return None
        trail = follow_cell(self.dependence, self.grid, index[0], position)
        return trail and with_cause(trail)

    @property
    def is_marked(self) -> bool:
        index = self.matrix.selected
        return index is not None and self.matrix.states[index] == LEAK

    def sentence(self) -> RichText:
        """What the selected cell says."""
        index, grid = self.matrix.selected, self.grid
        if index is None:
            return self.matrix.heading
        column, state = self.matrix.positions[index[1]], int(self.matrix.states[index])
        return cell_text(grid, self.matrix.axes, index[0], column, state)

    def scene(self, step_scene: Scene, hop: int, is_of_trap: bool) -> Scene:
        """The grids, or `step_scene` at a `hop` of the trail. An exercise hides a trap's grids."""
        readout = [self.sentence(), *([[_SHOULD_NOT]] if self.is_marked else [])]
        blocks = [[*self.matrices.values()]]
        scene = Scene([], blocks, readout, self._remarks(), focus=self.matrix.key)
        if not (trail := self.trail):
            return replace(scene, spoiler_free=step_scene if is_of_trap else None)
        remark = cause_remark(trail, self.is_marked)
        if hop:
            scene, remark = step_scene, hop_remark(trail, hop, self.sentence())
        cards = [[trail_cards(trail, hop)]]
        return replace(scene, controls=cards, remarks=[remark, *scene.remarks])

    def _remarks(self) -> list[Remark]:
        grids, remarks = self.dependence.grids, []
        if self.grid.leaks.any():
            how = "" if self.trail else " Click one to follow it to its line."
            remarks.append(Remark([f"The marked cells should be empty: {self.grid.intent}.{how}"]))
        reasons: dict[str, list[str]] = {}
        for grid in grids:
            if grid.pattern == "not checked":
                reasons.setdefault(grid.reason, []).append(grid.name)
        for reason, names in reasons.items():
            remarks.append(Remark([f"Not checked along {', '.join(names)}: {reason}."], "note"))
        for grid in grids:
            if grid.pattern != "not checked" and not grid.columns:
                text = f"“{grid.text}” follows from the operations alone. No values were tried."
                remarks.append(Remark([text]))
        if any(grid.columns for grid in grids):
            source = self.dependence.input.name or "the input"
            text = f"Each column changes {source} at one position, and fills the rows that move."
            remarks.append(Remark([text]))
        return remarks


grids_of = lru_cache(maxsize=1)(DependenceGrids)


def grid_of_trap(checks: Checks, step: Step, trap: Note | None) -> tuple[int, int]:
    """The numbers of the dependence and of the grid whose leaks raised a trap, or else zeros."""
    for number, dependence in enumerate(checks.dependences, 1):
        for place, grid in enumerate(dependence.grids, 1):
            if grid.trap and grid.trap == (step, trap) and grid.leaks.any():
                return number, place
    return 0, 0


def _interest(grid: Grid) -> tuple[bool, bool, bool]:
    is_drawn = grid.pattern != "not checked" and bool(grid.columns)
    return grid.trap is not None, is_drawn, grid.pattern in ("causal", "local")


def _first_cell(matrix: Matrix) -> Index | None:
    states = matrix.states
    if not states.size:
        return None
    if states.max() == LEAK:
        return tuple(np.argwhere(states == LEAK)[0].tolist())
    column = states.shape[1] // 2
    rows = np.flatnonzero(states[:, column]).tolist() or [0]
    own = matrix.positions[column]
    if matrix.axes[0].entry_names and column and own in rows and states[own, column - 1]:
        return own, column - 1  # Two words show which way a cell is read, and one twice does not.
    return own if own in rows else rows[len(rows) // 2], column


def _matrix(key: str, dependence: Dependence, grid: Grid, axis: Axis, words: Words) -> Matrix:
    size = dependence.input.tensor.shape[grid.input_axis]
    axes = row_and_column_axes(dependence, grid, axis, words)
    columns, states = grid.columns, np.zeros((0, 0), np.int8)
    if grid.leaks.any():
        states = np.where(grid.leaks, np.int8(LEAK), grid.sees)
    elif columns and grid.pattern != "not checked":
        states = grid.sees.astype(np.int8)
    elif grid.pattern == "independent" and size <= _MAX_DIAGONAL:
        columns, states = range(size), np.eye(size, dtype=np.int8)
    elif grid.pattern == "causal" and size <= _MAX_DIAGONAL:
        columns, states = range(size), np.tri(size, dtype=np.int8)

    def look(index: Index) -> CellLook:
        state = int(states[index])
        said = plain_text(cell_text(grid, axes, index[0], columns[index[1]], state))
        said += f", {_SHOULD_NOT.text}" if state == LEAK else ""
        return CellLook("", MATRIX_FILLS[state], description=said)

    is_partial = states.size and len(columns) < size
    caption = [[f"{len(columns)} of {size:,} tried"]] if is_partial else []
    return Matrix(
        *(key, grid.text, states.shape, axes, look),
        caption=caption,
        heading=grid_title(grid, axis),
        states=states,
        positions=columns,
        length=size,
        is_main=bool(grid.leaks.any() or axes[1].entry_names or len(dependence.grids) == 1),
    )


def row_and_column_axes(
    dependence: Dependence, grid: Grid, axis: Axis, words: Words
) -> tuple[Axis, Axis]:
    """A grid's axis in the result and in the input. After a stride, only the input has words."""
    size = dependence.input.tensor.shape[grid.input_axis]
    across = with_words(axis, size, words)
    return across if grid.rows and grid.rows.size == size else axis, across


def cell_text(grid: Grid, axes: Sequence[Axis], row: int, column: int, state: int) -> RichText:
    """What a cell says, such as "result at T=2 sees input at T=1" or "“sat” sees “cat”"."""
    seer = ["result"] if grid.output_axis is None else _position_text("result", axes[0], row)
    verb = " sees " if state >= SEEN else " does not see "
    return [*seer, verb, *_position_text("input", axes[1], column)]


def _position_text(tensor: str, axis: Axis, position: int) -> RichText:
    place: RichText = [" at ", axis.highlight(f"{axis.name}={position}")]
    if not axis.entry_names:
        return [tensor, *place]
    word = axis.entry_names[position]
    return [axis.highlight(f"“{word}”"), *(place if axis.entry_names.count(word) > 1 else ())]
