"""RNN, GRU and LSTM, which read a sequence one time step after another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import eq, ge, le
from typing import Any

from .....errors import layers
from .....errors import sequences as explain
from .....traces import recorder
from .....traces.links.related import Relation, anywhere
from ...machinery.arguments import checked
from ...machinery.composing import composite
from ...machinery.dtypes import FLOAT32
from ...machinery.gradients import keeping, standalone
from ...machinery.strides import CONTIGUOUS
from ...machinery.tensors import Tensor, called
from ...placing.rearranging import cat, stack
from .. import init
from ..functions.dropout import dropout
from ..functions.linear import linear
from ..functions.primitives import check_same_dtype
from ..functions.recurrence import GATE_COUNTS, scan
from ..functions.sequences import Axes, Reading, relinked, time_first
from ..module import Module, single_step
from ..parameter import empty_parameter


class Recurrent(Module):
    mode: str
    input_size: int
    hidden_size: int
    bias: bool

    def _add_weights(self, suffix: str, inputs: int, projected: int, *where: Any) -> None:
        gates = GATE_COUNTS[self.mode] * self.hidden_size
        shapes: dict[str, tuple[int, ...]] = {"weight_ih": (gates, inputs)}
        shapes["weight_hh"] = (gates, projected or self.hidden_size)
        if self.bias:
            shapes["bias_ih"] = shapes["bias_hh"] = (gates,)
        if projected:
            shapes["weight_hr"] = (projected, self.hidden_size)
        for name, shape in shapes.items():
            self.register_parameter(name + suffix, empty_parameter(shape, *where))

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.hidden_size or 1)
        for each in self.parameters():
            init.uniform_(each, -bound, bound)

    def _scan(self, suffix: str, steps: Tensor, first: Sequence[Tensor]) -> list[Tensor]:
        """h at every step, and for an LSTM also c. `first` holds what they start from."""
        names = ("weight_ih", "bias_ih", "weight_hh", "bias_hh", "weight_hr")
        w_input, b_input, weight, bias, projection = (self._weight(n + suffix) for n in names)
        check_same_dtype(type(self).__name__, first[0], weight)
        gates = linear(steps.flatten(0, 1), w_input, b_input).unflatten(0, steps._shape[:2])
        start = dict(zip("hc", first, strict=False))
        states = scan(
            self.mode, gates=gates, **start, weight=weight, bias=bias, projection=projection
        )
        return [*states.split([each._shape[-1] for each in first], -1)]

    def _weight(self, name: str) -> Any:
        return self._parameters.get(name, vars(self).get(name))

    def _check_features(self, input: Tensor) -> None:
        if input._shape[-1] != self.input_size:
            error = RuntimeError(
                f"The layer takes {self.input_size} features, but was given shape {input._shape}."
            )
            notes = explain.failed_features(input._shape, self.input_size, "input_size")
            raise recorder.explained(error, *notes)

    def _described(self, **defaults: object) -> str:
        """The sizes, and the settings that are not at their defaults."""
        changed = [
            f"{n}={vars(self)[n]}" for n, usual in defaults.items() if vars(self)[n] != usual
        ]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])


def copied(part: Tensor, name: str) -> Tensor:
    return called(part.clone(memory_format=CONTIGUOUS), name)


def keeping_itself(result: Tensor) -> Tensor:
    """PyTorch reads this result in the backward pass, so a write to it spoils that."""
    return keeping(result, result)


class RNNBase(Recurrent):
    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if not 0 <= float(dropout) <= 1 or isinstance(dropout, bool | str):
            raise ValueError(f"dropout is a probability, from 0 to 1, not {dropout!r}.")
        for name, flag in (("bias", bias), ("batch_first", batch_first)):
            checked(type(self).__name__, name, "bool", flag)
        for name, size in (("input_size", input_size), ("hidden_size", hidden_size)):
            if not isinstance(size, int):
                raise TypeError(f"{name} must be a Python int, not {type(size).__name__}.")
        if min(input_size, hidden_size, num_layers) <= 0:
            raise ValueError("input_size, hidden_size and num_layers must each be at least 1.")
        if not 0 <= proj_size < hidden_size:
            raise ValueError(f"proj_size must be from 0 to {hidden_size - 1}, not {proj_size}.")
        if mode not in GATE_COUNTS:
            raise ValueError(f"The mode is one of {', '.join(GATE_COUNTS)}, not {mode!r}.")
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = float(dropout), bidirectional, proj_size
        passed_on = (proj_size or hidden_size) * len(self._suffixes(0))
        for layer in range(num_layers):
            for suffix in self._suffixes(layer):
                self._add_weights(
                    suffix, passed_on if layer else input_size, proj_size, device, dtype
                )
        self.reset_parameters()

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"] if self.bidirectional else [f"_l{layer}"]

    @property
    def _flat_weights_names(self) -> list[str]:
        return list(self._parameters)

    @property
    def all_weights(self) -> list[list[Any]]:
        suffixes = [each for layer in range(self.num_layers) for each in self._suffixes(layer)]
        return [[x for name, x in self._parameters.items() if name.endswith(s)] for s in suffixes]

    def flatten_parameters(self) -> None:
        """This matters only on a GPU."""

    def extra_repr(self) -> str:
        return self._described(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )

    def _check_input(self, input: Tensor) -> None:
        if not isinstance(input, Tensor):
            raise AttributeError(
                f"{type(self).__name__} takes a tensor, not a {type(input).__name__}. A recurrent "
                "layer returns (output, state), so unpack that before the next layer."
            )
        if input.ndim not in (2, 3):
            error = ValueError(f"The input needs 3 axes, or 2, but has shape {input._shape}.")
            raise recorder.explained(
                error, *explain.failed_axis_count(input._shape, self.batch_first)
            )
        if input.dtype is not (wanted := self._weight("weight_ih_l0").dtype):
            error = ValueError(f"The input is {input.dtype}, but the weights are {wanted}.")
            raise recorder.explained(error, *layers.failed_dtype(input.dtype.name, wanted.name))
        self._check_features(input)

    def _first_states(self, input: Tensor, hx: Any) -> list[Tensor]:
        """Each as (layers × directions, batch, features)."""
        count, axis = (
            self.num_layers * len(self._suffixes(0)),
            Axes.of(input, self.batch_first).batch,
        )
        batch = () if axis is None else (input._shape[axis],)
        sizes = [self.proj_size or self.hidden_size, *[self.hidden_size] * (self.mode == "LSTM")]
        shapes = [(count, *batch, size) for size in sizes]
        states = [input.new_zeros(shape) for shape in shapes] if hx is None else self._unpacked(hx)
        for state, wanted in zip(states, shapes, strict=True):
            if state._shape != wanted:
                error = RuntimeError(
                    f"The first state must have shape {wanted}, not {state._shape}."
                )
                notes = explain.failed_state(state._shape, wanted, input._shape, self.batch_first)
                raise recorder.explained(error, *notes)
        return [each if batch else each.unsqueeze(1) for each in states]

    def _unpacked(self, hx: Any) -> list[Tensor]:
        if self.mode != "LSTM":
            if not isinstance(hx, Tensor):
                raise AttributeError("This layer's state is one tensor. Only an LSTM takes a pair.")
            return [hx]
        if isinstance(hx, Tensor) or len(hx) != 2:
            is_stacked = isinstance(hx, Tensor) and hx.ndim == 4
            raise (IndexError if len(hx) < 2 else TypeError if is_stacked else RuntimeError)(
                "The state of an LSTM is a pair of tensors, as in lstm(x, (h, c))."
            )
        return [*checked("LSTM", "hx", "Tensors", hx)]

    def _run(self, input: Tensor, hx: Any) -> tuple[Tensor, list[Tensor]]:
        self._check_input(input)
        output, *last = composite(self._layers)(input, hx, *self.parameters())
        axes = Axes.of(input, self.batch_first)
        in_batch = [] if axes.batch is None else [Relation(axes.batch, 1, eq)]
        return relinked(output, self._reach(input, axes)), [
            relinked(each, [(input, in_batch)]) for each in last
        ]

    def _reach(self, input: Tensor, axes: Axes) -> list[Reading]:
        """Which time steps an output has read."""
        in_batch = [] if axes.batch is None else [Relation(axes.batch, axes.batch, eq)]
        if self.bidirectional and self.num_layers > 1:
            return [(input, [*in_batch, Relation(axes.time, axes.time, anywhere)])]
        width = self.proj_size or self.hidden_size
        forward = [Relation(axes.time, axes.time, le), Relation(0, -1, lambda _, j: j < width)]
        reverse = [Relation(axes.time, axes.time, ge), Relation(0, -1, lambda _, j: j >= width)]
        return [(input, [*in_batch, *way]) for way in (forward, reverse)]

    def _layers(self, input: Tensor, hx: Any, *_: Tensor) -> list[Tensor]:
        """The output, and then the last h and c."""
        first, x = self._first_states(input, hx), time_first(input, self.batch_first)
        if not len(x):
            raise RuntimeError(f"A sequence needs a time step, but the shape is {input._shape}.")
        last: list[list[Tensor]] = []
        for layer in range(self.num_layers):
            if layer and self.dropout and self.training:
                x = dropout(x, self.dropout)
            outputs = []
            for is_reversed, suffix in enumerate(self._suffixes(layer)):
                start = [each[len(last)] for each in first]
                states = self._scan(suffix, x.flip(0) if is_reversed else x, start)
                last.append([each[-1] for each in states])
                outputs.append(states[0].flip(0) if is_reversed else states[0])
            x = (
                cat(tuple(outputs), -1)
                if self.bidirectional
                else copied(outputs[0], "StackBackward0")
            )
        # For the usual LSTM, PyTorch has one kernel for each layer and direction.
        is_fused = self.mode == "LSTM" and x.dtype is FLOAT32 and not self.proj_size
        if is_fused and x.numel() and not x.is_meta and not self.bidirectional:
            keeping_itself(called(x, "MkldnnRnnLayerBackward0"))
        ends = [stack(each) for each in zip(*last, strict=True)]
        if input.ndim == 2:
            return [each.squeeze(1) for each in (x, *ends)]
        if self.batch_first:
            x = x.transpose(0, 1)
            x = x if self.mode == "LSTM" else standalone(x, "TransposeBackward1")
        return [x, *ends]


def mode_of(nonlinearity: str, error: type[Exception]) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise error(f'nonlinearity is "tanh" or "relu", not {nonlinearity!r}.')
    return f"RNN_{nonlinearity.upper()}"


def _refuse_projection(settings: dict[str, Any]) -> None:
    if "proj_size" in settings:
        raise ValueError("Only an LSTM takes proj_size.")


class RNN(RNNBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        _refuse_projection(kwargs)
        mode = mode_of(nonlinearity, ValueError)
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity

    @single_step("rnn")
    def forward(self, input: Tensor, hx: Tensor | None = None) -> tuple[Tensor, Tensor]:
        output, (h,) = self._run(input, hx)
        return output, h


class GRU(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _refuse_projection(kwargs)
        super().__init__("GRU", *args, **kwargs)

    @single_step("gru")
    def forward(self, input: Tensor, hx: Tensor | None = None) -> tuple[Tensor, Tensor]:
        output, (h,) = self._run(input, hx)
        return output, h


class LSTM(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)

    @single_step("lstm")
    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        output, (h, c) = self._run(input, hx)
        return output, (h, c)
