"""`TransformerEncoderLayer` and `TransformerDecoderLayer`, each a series of residual blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

from .....traces.links.sequences import SequenceAxes
from ...machinery import check_argument, needs_gradient
from ...machinery.composing import composite
from ...machinery.dtypes import BOOL
from ...machinery.operations import FUNCTIONAL
from ...machinery.types import Tensor
from ..functions import activations
from ..functions.sequences import Dependence, link_directly
from ..module import single_step
from .attention import Masks, MultiheadAttention, token_dependences
from .function_layers import Dropout
from .layer import FunctionLayer, Layer
from .linear import Linear
from .norms import LayerNorm
from .settings import Arguments, NotStored, Printed

Block = Callable[[Tensor], Tensor]
_PLAIN_ACTIVATIONS: dict[str, Block] = {"relu": activations.relu, "gelu": activations.gelu}


class _TransformerLayer(Layer):
    """The base of both layers. The child modules and the `_block` methods have PyTorch's names."""

    _attentions: ClassVar[tuple[str, ...]]
    d_model: NotStored[int]
    nhead: NotStored[int]
    dim_feedforward: NotStored[int] = 2048
    dropout: NotStored[Any] = 0.1
    activation: NotStored[Any] = "relu"
    layer_norm_eps: NotStored[float] = 1e-5
    batch_first: NotStored[bool] = False
    norm_first: bool = False
    bias: NotStored[bool] = True
    device: NotStored[Any] = None
    dtype: NotStored[Any] = None
    _printed = Printed()

    def _build_parts(self, given: Arguments) -> None:
        width, activation = given.d_model, given.activation
        shared = {"bias": given.bias, "device": given.device, "dtype": given.dtype}
        heads = {"num_heads": given.nhead, "batch_first": given.batch_first}
        for name in self._attentions:
            attention = MultiheadAttention(width, dropout=given.dropout, **heads, **shared)
            self.add_module(name, attention)
        self.linear1 = Linear(width, given.dim_feedforward, **shared)
        self.dropout = Dropout(given.dropout)
        self.linear2 = Linear(given.dim_feedforward, width, **shared)
        blocks = range(1, len(self._attentions) + 2)
        for number in blocks:
            self.add_module(f"norm{number}", LayerNorm(width, given.layer_norm_eps, **shared))
        for number in blocks:
            self.add_module(f"dropout{number}", Dropout(given.dropout))
        if isinstance(activation, str) and activation not in _PLAIN_ACTIVATIONS:
            raise RuntimeError(f'activation is "relu", "gelu" or a function, not {activation!r}.')
        self.activation = FUNCTIONAL[activation] if isinstance(activation, str) else activation

    def _last(self, part: str) -> Any:
        """The "norm" or the "dropout" of the last block, which is the feed-forward one."""
        return self._modules[f"{part}{len(self._attentions) + 1}"]

    def _sa_block(
        self, x: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Any:
        masks = {"attn_mask": attn_mask, "key_padding_mask": key_padding_mask}
        attended, _ = self.self_attn(x, x, x, **masks, need_weights=False, is_causal=is_causal)
        return self.dropout1(attended)

    def _ff_block(self, x: Tensor) -> Any:
        return self._last("dropout")(self.linear2(self.dropout(self.activation(self.linear1(x)))))

    def _run_blocks(self, input: Tensor, blocks: Sequence[Block], *others: object) -> Tensor:
        """Add each block's result to its input. `others` are the further tensors that they read."""

        @composite
        def run(x: Tensor, *_: object) -> Tensor:
            for number, block in enumerate(blocks, start=1):
                norm = self._modules[f"norm{number}"]
                x = x + block(norm(x)) if self.norm_first else norm(x + block(x))
            return x

        return run(input, *others, *self.parameters())

    def _link_result(self, result: Tensor, dependences: Iterable[Dependence]) -> Tensor:
        """Record what each result element reads: `dependences`, and earlier parameters in full."""
        last = self.linear2 if self.norm_first else self._last("norm")
        parts = [each for each in self.children() if each is not last]
        read_in_full = [(each, ()) for part in parts for each in part.parameters()]
        return link_directly(result, [*dependences, *read_in_full])


class TransformerEncoderLayer(_TransformerLayer):
    _attentions = ("self_attn",)

    def _plain_activation(self) -> Block | None:
        """The activation if it is ReLU or GELU, whether given as a layer or as a function."""
        if isinstance(self.activation, FunctionLayer):
            return _PLAIN_ACTIVATIONS.get(self.activation._function)
        plain = _PLAIN_ACTIVATIONS.items()
        return next((each for name, each in plain if self.activation is FUNCTIONAL[name]), None)

    def _suits_fast_kernel(self, src: Tensor) -> bool:
        """Whether PyTorch would use its kernel for evaluation without gradients."""
        return (
            not self.training
            and not needs_gradient([src, *self.parameters()])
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
        check_argument("TransformerEncoderLayer", "src", "Tensor", src)
        masks = Masks(src_mask, src_key_padding_mask)
        masks.check_types()
        has_hooks = any(each._forward_hooks or each._forward_pre_hooks for each in self.modules())
        if self._suits_fast_kernel(src) and not has_hooks:
            result = self._run_fast_kernel(src, masks)
        else:
            # As floats, the masks also keep the attention inside from its own fast kernel.
            mask, padding = (each if self.training else _as_floats(each, src) for each in masks[:2])
            blocks = [lambda x: self._sa_block(x, mask, padding, is_causal), self._ff_block]
            result = self._run_blocks(src, blocks, masks)
            masks = masks._replace(is_causal=is_causal and src_key_padding_mask is None)
        axes = SequenceAxes.of(src._shape, self.self_attn.batch_first)
        return self._link_result(result, token_dependences(src, [src], masks, axes, axes))

    def _run_fast_kernel(self, src: Tensor, masks: Masks) -> Tensor:
        """Imitate PyTorch's inference kernel: no dropout, boolean masks, a contiguous result."""
        activation = self._plain_activation()
        assert activation is not None

        def attend(x: Tensor) -> Any:
            attention, padding = (None if each is None else each.bool() for each in masks[:2])
            return self.self_attn.attend(x, x, x, Masks(attention, padding), False, True)[0]

        blocks = [attend, lambda x: self.linear2(activation(self.linear1(x)))]

        @composite
        def run(x: Tensor, *_: object) -> Tensor:
            return self._run_blocks(x.contiguous(), blocks, masks)

        return run(src, masks, *self.parameters())


def _as_floats(mask: Any, like: Tensor) -> Any:
    if mask is None or mask.dtype is not BOOL:
        return mask
    return like.new_zeros(mask._shape).masked_fill(mask, -math.inf)


class TransformerDecoderLayer(_TransformerLayer):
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
        result = self._run_blocks(tgt, blocks, memory, own, other)
        axes = SequenceAxes.of(tgt._shape, self.self_attn.batch_first)
        dependences = [
            *token_dependences(tgt, [tgt], own, axes, axes),
            *token_dependences(tgt, [memory], other, axes, axes),
        ]
        return self._link_result(result, dependences)
