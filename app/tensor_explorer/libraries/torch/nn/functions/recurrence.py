"""Runs a recurrent cell over time, as one operation. Without values it takes no turns at all.

A cell takes what the input and the state `h` give to its gates, then `h` itself and the memory `c`,
which only an LSTM has. It returns the new `h` and `c`, and a function that takes their gradients
back to those of its four arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import eq, lt
from typing import Any

import numpy as np

from .....traces.links import Link
from .....traces.links.related import Either, Related, Relation
from ...machinery import modes
from ...machinery.graph import Array
from ...machinery.tensors import Tensor
from .primitives import Use, computed, wide

Back = Callable[[Array, Array], tuple[Any, Any, Any, Any]]
Turn = tuple[Array, Array, Back]
Cell = Callable[[Array, Array, Array, Array], Turn]

# Measured, with the way back. The work is in elements of a simple operation.
_BYTES_A_GATE, _WORK_A_GATE = 128, 40


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _gates(values: Array, count: int) -> Array:
    return values.reshape(len(values), count, -1).swapaxes(0, 1)


def _plain(activate: Callable[[Array], Any], slope: Callable[[Array], Any]) -> Cell:
    def cell(by_input: Array, by_state: Array, h: Array, c: Array) -> Turn:
        new = activate(by_input + by_state)
        return new, c, lambda dh, dc: (dh * slope(new), dh * slope(new), 0, dc)

    return cell


def _gru(by_input: Array, by_state: Array, h: Array, c: Array) -> Turn:
    x, s = _gates(by_input, 3), _gates(by_state, 3)
    reset, keep = _sigmoid(x[:2] + s[:2])
    fresh = np.tanh(x[2] + reset * s[2])

    def back(dh: Array, dc: Array) -> tuple[Any, Any, Any, Any]:
        d_fresh = dh * (1 - keep) * (1 - fresh**2)
        both = [d_fresh * s[2] * reset * (1 - reset), dh * (h - fresh) * keep * (1 - keep)]
        return np.hstack([*both, d_fresh]), np.hstack([*both, d_fresh * reset]), dh * keep, dc

    return fresh + keep * (h - fresh), c, back


def _lstm(by_input: Array, by_state: Array, h: Array, c: Array) -> Turn:
    gates = _gates(by_input + by_state, 4)
    (write, keep, _, show), fresh = _sigmoid(gates), np.tanh(gates[2])
    memory = keep * c + write * fresh
    shown = np.tanh(memory)

    def back(dh: Array, dc: Array) -> tuple[Any, Any, Any, Any]:
        d_memory = dc + dh * show * (1 - shown**2)
        d_write = d_memory * fresh * write * (1 - write)
        d_keep = d_memory * c * keep * (1 - keep)
        d_fresh = d_memory * write * (1 - fresh**2)
        d_gates = np.hstack([d_write, d_keep, d_fresh, dh * shown * show * (1 - show)])
        return d_gates, d_gates, 0, d_memory * keep

    return show * shown, memory, back


CELLS: dict[str, Cell] = {
    "RNN_TANH": _plain(np.tanh, lambda new: 1 - new**2),
    "RNN_RELU": _plain(lambda x: np.maximum(x, 0), lambda new: new > 0),
    "GRU": _gru,
    "LSTM": _lstm,
}
GATE_COUNTS = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


class _Run:
    """Forward and back, on arrays. It knows its inputs by the names that `scan` gives them."""

    def __init__(self, cell: Cell, inputs: dict[str, Tensor]) -> None:
        self._cell = cell
        self._readers = {name: wide(each) for name, each in inputs.items()}
        self._size, self._width = inputs["gates"].numel(), inputs["h"]._shape[-1]
        self._seed: Array | None = None
        self._found: dict[str, Any] = {}

    def _turns(self) -> tuple[dict[str, Array], list[tuple[Array, Array, Array, Back]]]:
        """The inputs, and for each time step: h before any projection, h, c and the way back."""
        budget = modes.run.budget
        budget.check(self._size, _BYTES_A_GATE)
        budget.multiply(self._size * self._width)
        budget.charge(_WORK_A_GATE * self._size)
        given = {name: read() for name, read in self._readers.items()}
        h, c, turns = given["h"], given.get("c", given["h"][:, :0]), []
        for by_input in given["gates"]:
            whole, c, back = self._cell(
                by_input, h @ given["weight"].T + given.get("bias", 0), h, c
            )
            h = whole @ given["projection"].T if "projection" in given else whole
            turns.append((whole, h, c, back))
        return given, turns

    def states(self) -> Array:
        _, outputs, memories, _ = zip(*self._turns()[1], strict=True)
        return np.concatenate([outputs, memories], -1)

    def gradient(self, name: str, g: Array) -> Any:
        """One walk back through time serves all the inputs."""
        if g is not self._seed:
            self._found, self._seed = self._back(g), g
        return self._found[name]

    def _back(self, g: Array) -> dict[str, Any]:
        given, turns = self._turns()
        dh: Any = 0
        dc: Any = 0
        flows = []
        for (*_, back), arriving in zip(reversed(turns), g[::-1], strict=True):
            d_output = dh + arriving[:, : self._width]
            d_whole = d_output @ given["projection"] if "projection" in given else d_output
            d_input, d_state, dh, dc = back(d_whole, dc + arriving[:, self._width :])
            dh = dh + d_state @ given["weight"]
            flows.append((d_output, d_input, d_state))
        d_outputs, d_inputs, d_states = map(np.array, zip(*reversed(flows), strict=True))
        wholes, outputs, _, _ = zip(*turns, strict=True)
        found = {"gates": d_inputs, "h": dh, "c": dc, "bias": d_states}
        over_steps = ((0, 1), (0, 1))
        found["weight"] = np.tensordot(d_states, np.array([given["h"], *outputs[:-1]]), over_steps)
        if "projection" in given:
            found["projection"] = np.tensordot(d_outputs, np.array(wholes), over_steps)
        return found


def scan(mode: str, **given: Tensor | None) -> Tensor:
    """The states at every time step, as (time, batch, h and then c).

    It is given `gates`, the input's share of them at every step, the first `h` and `c`, and the
    `weight`, `bias` and `projection` that apply to the state.
    """
    inputs = {name: each for name, each in given.items() if each is not None}
    run, (steps, batch, gates) = _Run(CELLS[mode], inputs), inputs["gates"]._shape
    units, width = gates // GATE_COUNTS[mode], inputs["h"]._shape[-1]
    shape = (steps, batch, width + units * (mode == "LSTM"))

    def is_same_unit(own: int, out: int) -> bool:
        """Within one step a unit reads only its own gates, unless a projection mixes them."""
        return own % units == (out - width) if out >= width else is_mixed or own % units == out

    is_mixed = "projection" in inputs
    first, later = Relation(0, 0, lambda _, t: t == 0), Relation(0, 0, lambda _, t: t > 0)
    unit, row = Relation(-1, 2, is_same_unit), Relation(0, 2, is_same_unit)
    in_batch = Relation(-2, 1, eq)
    ways = {
        "gates": [[in_batch, Relation(0, 0, eq), unit], [in_batch, Relation(0, 0, lt)]],
        "h": [[in_batch]],
        "c": [[in_batch, first, unit], [in_batch, later]],
        "weight": [[first, row], [later]],
        "bias": [[first, row], [later]],
        "projection": [[first, Relation(0, 2, eq)], [later]],
    }

    def use(name: str, tensor: Tensor) -> Use:
        link: Link = Either([Related(tensor._shape, shape, way) for way in ways[name]])
        kept = [inputs.get(each) for each in ("h", "c", "weight", "projection")]
        return Use(tensor, link, lambda g: run.gradient(name, g), needs=kept)

    return computed("StackBackward0", shape, run.states, [use(*each) for each in inputs.items()])
