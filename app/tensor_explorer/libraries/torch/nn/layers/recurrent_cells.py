"""The cells of RNN, GRU and LSTM, which take one step in time."""

from __future__ import annotations

from typing import Any

from ....limits import NotSimulated
from ...machinery import strides
from ...machinery.arguments import checked
from ...machinery.tensors import Tensor
from ...placing.rearranging import read_through
from ..module import single_step
from .recurrent import Recurrent, copied, keeping_itself, mode_of


class RNNCellBase(Recurrent):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        self._add_weights("", input_size, 0, device, dtype)
        for name in () if bias else ("bias_ih", "bias_hh"):
            self.register_parameter(name, None)
        self.reset_parameters()

    def extra_repr(self) -> str:
        return self._described(bias=True)

    def _turn(self, input: Tensor, given: Any, *names: str) -> list[Tensor]:
        """The new states, whose `grad_fn` have these `names`. They still have a batch axis."""
        checked(type(self).__name__, "input", "Tensor", input)
        wanted = (*input._shape[:-1], self.hidden_size)
        states = [input.new_zeros(wanted)] * len(names) if given is None else given
        for each in (input, *states):
            if not isinstance(each, Tensor):
                raise AttributeError("This cell's state is one tensor. Only an LSTM takes a pair.")
            if each.ndim not in (1, 2):
                raise ValueError(
                    f"A cell takes one time step, as (batch, features), not shape {each._shape}. "
                    "Loop over time, or use the whole layer."
                )
        if isinstance(states, Tensor):
            if input.ndim == 1:
                raise NotSimulated("LSTMCell is simulated here only with a pair for its state.")
            raise TypeError("The state of an LSTM is a pair of tensors, as in cell(x, (h, c)).")
        self._check_features(input)
        if [each._shape for each in states] != [wanted] * len(names):
            shapes = " and ".join(str(each._shape) for each in states)
            raise RuntimeError(
                f"For an input of {input._shape}, a state is {wanted}, not {shapes}."
            )
        rows = [each if each.ndim == 2 else each.unsqueeze(0) for each in (input, *states)]
        new = self._scan("", rows[0].unsqueeze(0), rows[1:])
        return [copied(each[0], name) for each, name in zip(new, names, strict=True)]


def _like(input: Tensor, state: Tensor) -> Tensor:
    return state if input.ndim == 2 else state.squeeze(0)


class RNNCell(RNNCellBase):
    mode = "RNN_TANH"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = nonlinearity

    def extra_repr(self) -> str:
        return self._described(bias=True, nonlinearity="tanh")

    @single_step("rnn_cell")
    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        self.mode = mode_of(self.nonlinearity, RuntimeError)
        name = f"{self.nonlinearity.title()}Backward0"
        (h,) = self._turn(input, None if hx is None else [hx], name)
        return _like(input, keeping_itself(h))


class GRUCell(RNNCellBase):
    mode = "GRU"

    @single_step("gru_cell")
    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        (h,) = self._turn(input, None if hx is None else [hx], "AddBackward0")
        if hx is not None and hx.ndim == 2:
            # The new state is made from the old by element-wise steps, so it keeps its order.
            layout = strides.following(h._shape, [hx._layout, h._layout])
            h = h if layout.is_contiguous else read_through(h, h._layout, layout, "AddBackward0")
        return _like(input, h)


class LSTMCell(RNNCellBase):
    mode = "LSTM"

    @single_step("lstm_cell")
    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Tensor]:
        h, c = self._turn(input, hx, "MulBackward0", "AddBackward0")
        return _like(input, h), _like(input, c)
