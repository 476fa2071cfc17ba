"""Runs an RNN, GRU or LSTM cell over all time steps as one operation, with its backward pass.

A cell takes the input's and the state's terms of its gates, the state `h` and an LSTM's memory `c`.
It returns the new `h` and `c`, and a function that maps their gradients to its four arguments'.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from operator import eq, lt
from typing import Any

import numpy as np

from .....traces.links.related import Either, Related, Relation
from ...families import Input, primitive
from ...machinery import check_held, modes
from ...machinery.types import Array, Tensor
from .activations import logistic
from .helpers import wide_reader

Backward = Callable[[Array, Array], tuple[Any, Any, Any, Any]]
TimeStep = tuple[Array, Array, Backward]
Cell = Callable[[Array, Array, Array, Array], TimeStep]

# The measured cost of one gate, with its gradient. Work is in elements of a simple operation.
_BYTES_A_GATE, _WORK_A_GATE = 128, 40


def _split_gates(values: Array, count: int) -> Array:
    return values.reshape(len(values), count, -1).swapaxes(0, 1)


def _simple_cell(activate: Callable[[Array], Any], slope: Callable[[Array], Any]) -> Cell:
    def cell(by_input: Array, by_state: Array, h: Array, c: Array) -> TimeStep:
        new = activate(by_input + by_state)
        return new, c, lambda dh, dc: (dh * slope(new), dh * slope(new), 0, dc)

    return cell


def _gru(by_input: Array, by_state: Array, h: Array, c: Array) -> TimeStep:
    x, s = _split_gates(by_input, 3), _split_gates(by_state, 3)
    reset, update = logistic(x[:2] + s[:2])
    new = np.tanh(x[2] + reset * s[2])

    def backward(dh: Array, dc: Array) -> tuple[Any, Any, Any, Any]:
        d_new = dh * (1 - update) * (1 - new**2)
        gates = [d_new * s[2] * reset * (1 - reset), dh * (h - new) * update * (1 - update)]
        return np.hstack([*gates, d_new]), np.hstack([*gates, d_new * reset]), dh * update, dc

    return new + update * (h - new), c, backward


def _lstm(by_input: Array, by_state: Array, h: Array, c: Array) -> TimeStep:
    """Take one LSTM step. The gates i, f, g and o are input, forget, candidate and output."""
    gates = _split_gates(by_input + by_state, 4)
    (i, f, _, o), g = logistic(gates), np.tanh(gates[2])
    squashed = np.tanh(memory := f * c + i * g)

    def backward(dh: Array, dc: Array) -> tuple[Any, Any, Any, Any]:
        dc = dc + dh * o * (1 - squashed**2)
        di, df, dg = dc * g * i * (1 - i), dc * c * f * (1 - f), dc * i * (1 - g**2)
        d_gates = np.hstack([di, df, dg, dh * squashed * o * (1 - o)])
        return d_gates, d_gates, 0, dc * f

    return o * squashed, memory, backward


CELLS: dict[str, Cell] = {
    "RNN_TANH": _simple_cell(np.tanh, lambda new: 1 - new**2),
    "RNN_RELU": _simple_cell(lambda x: np.maximum(x, 0), lambda new: new > 0),
    "GRU": _gru,
    "LSTM": _lstm,
}
GATE_COUNTS = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


class _Loop:
    """The forward and the backward loop over time, on arrays. `run_cell` names its inputs."""

    def __init__(self, cell: Cell, inputs: dict[str, Tensor]) -> None:
        self._cell = cell
        self._readers = {name: wide_reader(each) for name, each in inputs.items()}
        self._size, self._width = inputs["gates"].numel(), inputs["h"]._shape[-1]
        self._seed: Array | None = None
        self._found: dict[str, Any] = {}

    def _forward(self) -> tuple[dict[str, Array], list[tuple[Array, Array, Array, Backward]]]:
        """The inputs, and for each step: h before any projection, h, c and the backward rule."""
        budget = modes.run.budget
        budget.check(self._size, _BYTES_A_GATE)
        budget.multiply(self._size * self._width)
        budget.charge(_WORK_A_GATE * self._size)
        given = {name: read() for name, read in self._readers.items()}
        h, c, history = given["h"], given.get("c", given["h"][:, :0]), []
        for by_input in given["gates"]:
            by_state = h @ given["weight"].T + given.get("bias", 0)
            hidden, c, back = self._cell(by_input, by_state, h, c)
            h = hidden @ given["projection"].T if "projection" in given else hidden
            history.append((hidden, h, c, back))
        return given, history

    def states(self, inputs: Iterable[Tensor]) -> Array:
        check_held(*inputs)
        _, outputs, memories, _ = zip(*self._forward()[1], strict=True)
        return np.concatenate([outputs, memories], -1)

    def gradient(self, name: str, g: Array) -> Any:
        """One input's gradient. A single pass back through time serves all the inputs."""
        if g is not self._seed:
            self._found, self._seed = self._backward(g), g
        return self._found[name]

    def _backward(self, g: Array) -> dict[str, Any]:
        given, history = self._forward()
        dh: Any = 0
        dc: Any = 0
        flows = []
        for (*_, back), arriving in zip(reversed(history), g[::-1], strict=True):
            d_output = dh + arriving[:, : self._width]
            d_hidden = d_output @ given["projection"] if "projection" in given else d_output
            d_input, d_state, dh, dc = back(d_hidden, dc + arriving[:, self._width :])
            dh = dh + d_state @ given["weight"]
            flows.append((d_output, d_input, d_state))
        d_outputs, d_inputs, d_states = map(np.array, zip(*reversed(flows), strict=True))
        unprojected, outputs, _, _ = zip(*history, strict=True)
        found = {"gates": d_inputs, "h": dh, "c": dc, "bias": d_states}
        over_steps = ((0, 1), (0, 1))
        found["weight"] = np.tensordot(d_states, np.array([given["h"], *outputs[:-1]]), over_steps)
        if "projection" in given:
            found["projection"] = np.tensordot(d_outputs, np.array(unprojected), over_steps)
        return found


def run_cell(mode: str, **given: Tensor | None) -> Tensor:
    """The states at every time step, as (time, batch, h and then c).

    The keywords are `gates`, the input's term of the gates at every step; the first `h` and `c`;
    and the `weight`, `bias` and `projection` that apply to the state.
    """
    inputs = {name: each for name, each in given.items() if each is not None}
    loop, (steps, batch, gates) = _Loop(CELLS[mode], inputs), inputs["gates"]._shape
    units, width = gates // GATE_COUNTS[mode], inputs["h"]._shape[-1]
    shape = (steps, batch, width + units * (mode == "LSTM"))

    def is_same_unit(own: int, out: int) -> bool:
        """Whether a gate reaches a unit within one step. A projection mixes the units of h."""
        return own % units == (out - width) if out >= width else is_mixed or own % units == out

    is_mixed = "projection" in inputs
    first, later = Relation(0, 0, lambda _, t: t == 0), Relation(0, 0, lambda _, t: t > 0)
    unit, row = Relation(-1, 2, is_same_unit), Relation(0, 2, is_same_unit)
    in_batch = Relation(-2, 1, eq)
    # An input element reaches an output element if it passes all the tests in one of the lists.
    relations = {
        "gates": [[in_batch, Relation(0, 0, eq), unit], [in_batch, Relation(0, 0, lt)]],
        "h": [[in_batch]],
        "c": [[in_batch, first, unit], [in_batch, later]],
        "weight": [[first, row], [later]],
        "bias": [[first, row], [later]],
        "projection": [[first, Relation(0, 2, eq)], [later]],
    }

    saves, sources = [inputs.get(name) for name in ("h", "c", "weight", "projection")], []
    for name, tensor in inputs.items():
        link = Either([Related(tensor._shape, shape, each) for each in relations[name]])
        sources.append(Input(tensor, link, partial(loop.gradient, name), saves))
    return primitive(shape, inputs["gates"].dtype, partial(loop.states, inputs.values()), *sources)
