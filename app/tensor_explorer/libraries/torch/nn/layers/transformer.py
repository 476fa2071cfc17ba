"""A Transformer's layers: attention and a small network, each added to what it read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...machinery.arguments import checked
from ...machinery.composing import composite
from ...machinery.dtypes import BOOL
from ...machinery.gradients import tracks
from ...machinery.operations import FUNCTIONAL
from ...machinery.tensors import Tensor
from ..functions import activations
from ..functions.sequences import Axes, Reading, relinked
from ..module import Module, single_step
from .attention import Masks, MultiheadAttention, token_readings
from .dropout import Dropout
from .function_layers import FunctionLayer
from .linear import Linear
from .norms import LayerNorm

Block = Callable[[Tensor], Tensor]
_PLAIN_ACTIVATIONS: dict[str, Block] = {"relu": activations.relu, "gelu": activations.gelu}


class _Layer(Module):
    """The names of the parts, and of the `_block` methods that subclasses use, are PyTorch's."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shared = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._attentions:
            attention = MultiheadAttention(
                d_model, nhead, dropout, batch_first=batch_first, **shared
            )
            self.add_module(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        for number in self._block_numbers():
            self.add_module(f"norm{number}", LayerNorm(d_model, layer_norm_eps, **shared))
        for number in self._block_numbers():
            self.add_module(f"dropout{number}", Dropout(dropout))
        if isinstance(activation, str) and activation not in _PLAIN_ACTIVATIONS:
            raise RuntimeError(f'activation is "relu", "gelu" or a function, not {activation!r}.')
        self.activation = FUNCTIONAL[activation] if isinstance(activation, str) else activation
        self.norm_first = norm_first

    def _block_numbers(self) -> range:
        return range(1, len(self._attentions) + 2)

    def _last(self, kind: str) -> Any:
        return self._modules[f"{kind}{self._block_numbers()[-1]}"]

    def _sa_block(
        self, x: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Any:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        attended, _ = self.self_attn(x, x, x, **masks, need_weights=False, is_causal=is_causal)
        return self.dropout1(attended)

    def _ff_block(self, x: Tensor) -> Any:
        return self._last("dropout")(self.linear2(self.dropout(self.activation(self.linear1(x)))))

    def _through(self, input: Tensor, blocks: Sequence[Block], *others: object) -> Tensor:
        """`others` are the tensors that the blocks read besides."""

        @composite
        def run(x: Tensor, *_: object) -> Tensor:
            for number, block in enumerate(blocks, start=1):
                norm = self._modules[f"norm{number}"]
                x = x + block(norm(x)) if self.norm_first else norm(x + block(x))
            return x

        return run(input, *others, *self.parameters())

    def _linked(self, result: Tensor, readings: Iterable[Reading]) -> Tensor:
        """Only the last part's parameters belong to one feature. All others reach every one."""
        last = self.linear2 if self.norm_first else self._last("norm")
        parts = [each for each in self.children() if each is not last]
        return relinked(
            result, [*readings, *((x, ()) for part in parts for x in part.parameters())]
        )


class TransformerEncoderLayer(_Layer):
    _attentions = ("self_attn",)

    def _plain_activation(self) -> Block | None:
        for name, function in _PLAIN_ACTIVATIONS.items():
            is_layer = (
                isinstance(self.activation, FunctionLayer) and self.activation._function == name
            )
            if is_layer or self.activation is FUNCTIONAL[name]:
                return function
        return None

    def _suits_fast_kernel(self, src: Tensor) -> bool:
        """PyTorch has a kernel for evaluation without gradients, which has rules of its own."""
        return (
            not self.training
            and not tracks([src, *self.parameters()])
            and isinstance(self.self_attn, MultiheadAttention)
            and self.self_attn.suits_fast_kernel(src)
            and self._plain_activation() is not None
            and self.norm1.eps == self.norm2.eps
        )

    @single_step("transformer_encoder_layer")
    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        checked("TransformerEncoderLayer", "src", "Tensor", src)
        masks = Masks(src_mask, src_key_padding_mask)
        masks.check_types()
        is_watched = any(each._forward_hooks or each._forward_pre_hooks for each in self.modules())
        if self._suits_fast_kernel(src) and not is_watched:
            result = self._fast(src, masks)
        else:
            # As floats, the masks also keep the attention inside from its own fast kernel.
            mask, padding = (each if self.training else _as_floats(each, src) for each in masks[:2])
            blocks = [lambda x: self._sa_block(x, mask, padding, is_causal), self._ff_block]
            result = self._through(src, blocks, masks)
            masks = masks._replace(is_causal=is_causal and src_key_padding_mask is None)
        axes = Axes.of(src, self.self_attn.batch_first)
        return self._linked(result, token_readings(src, [src], masks, axes, axes))

    def _fast(self, src: Tensor, masks: Masks) -> Tensor:
        """It has no dropout, hides a key wherever a mask is not 0, and its result is contiguous."""
        activation = self._plain_activation()
        assert activation is not None

        def attend(x: Tensor) -> Any:
            attention, padding = (None if each is None else each.bool() for each in masks[:2])
            return self.self_attn.attend(x, x, x, Masks(attention, padding), False, True)[0]

        blocks = [attend, lambda x: self.linear2(activation(self.linear1(x)))]
        whole = composite(lambda x, *_: self._through(x.contiguous(), blocks, masks))
        return whole(src, masks, *self.parameters())


def _as_floats(mask: Any, like: Tensor) -> Any:
    if mask is None or mask.dtype is not BOOL:
        return mask
    return like.new_zeros(mask._shape).masked_fill(mask, -math.inf)


class TransformerDecoderLayer(_Layer):
    _attentions = ("self_attn", "multihead_attn")

    def _mha_block(
        self, x: Tensor, mem: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Any:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        attended, _ = self.multihead_attn(
            x, mem, mem, **masks, need_weights=False, is_causal=is_causal
        )
        return self.dropout2(attended)

    @single_step("transformer_decoder_layer")
    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        own = Masks(tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        other = Masks(memory_mask, memory_key_padding_mask, memory_is_causal)
        blocks = [
            lambda x: self._sa_block(x, *own),
            lambda x: self._mha_block(x, memory, *other),
            self._ff_block,
        ]
        result = self._through(tgt, blocks, memory, own, other)
        axes = Axes.of(tgt, self.self_attn.batch_first)
        readings = [
            *token_readings(tgt, [tgt], own, axes, axes),
            *token_readings(tgt, [memory], other, axes, axes),
        ]
        return self._linked(result, readings)
