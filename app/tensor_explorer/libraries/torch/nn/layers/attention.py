"""`nn.MultiheadAttention`, which splits the features among heads that each attend alone."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from .....errors import sequences as explain
from .....traces import recorder
from .....traces.links.sequences import SequenceAxes, in_attention_layer
from ...machinery import NotSimulated, as_non_view, check_argument, needs_gradient
from ...machinery.composing import composite
from ...machinery.dtypes import BOOL, FLOAT32, promote_types
from ...machinery.types import Tensor
from ...rearranging.joining import cat
from .. import init
from ..functions.attention import attention_weights, seen_keys
from ..functions.dropout import dropout
from ..functions.linear import linear
from ..functions.sequences import Dependence, link_directly, time_first
from ..module import single_step
from .layer import Layer, Shapes, add_parameters, call
from .linear import Linear
from .settings import Arguments, NotStored, Printed


class Masks(NamedTuple):
    """The masks of one attention. In both tensors, True hides a key."""

    attention: Tensor | None
    padding: Tensor | None
    is_causal: bool = False

    @property
    def tensors(self) -> list[Tensor]:
        return [each for each in (self.attention, self.padding) if each is not None]

    def check_types(self) -> None:
        for mask in self.tensors:
            check_argument("attention", "a mask", "Tensor", mask)
            if mask.dtype is not BOOL and not mask.is_floating_point():
                error = AssertionError(f"A mask holds booleans or floats, not {mask.dtype}.")
                raise recorder.attach_notes(error, *explain.failed_mask_type(true_hides=True))


def token_dependences(
    query: Tensor,
    others: list[Tensor],
    masks: Masks,
    in_axes: SequenceAxes,
    out_axes: SequenceAxes,
) -> Iterator[Dependence]:
    """Say what each output token depends on: its own query, and the tokens that it may see."""
    seen = seen_keys(masks.attention, True), seen_keys(masks.padding, True)
    mask = masks.attention
    mask_shape = () if mask is None else mask._shape
    found = in_attention_layer(query._shape, mask_shape, in_axes, out_axes, *seen, masks.is_causal)
    yield query, found.query
    yield from ((each, found.keys) for each in others)
    yield masks.padding, found.padding
    if len(mask_shape) > 1:
        yield mask, found.mask


class NonDynamicallyQuantizableLinear(Linear):
    """A plain Linear. PyTorch prints the last projection under this name."""


class MultiheadAttention(Layer):
    embed_dim: int
    num_heads: int
    dropout: float = 0.0
    bias: NotStored[bool] = True
    add_bias_kv: NotStored[bool] = False
    add_zero_attn: bool = False
    kdim: Any = None
    vdim: Any = None
    batch_first: bool = False
    device: NotStored[Any] = None
    dtype: NotStored[Any] = None
    _printed = Printed()

    def _build_parts(self, given: Arguments) -> None:
        width, heads = self.embed_dim, self.num_heads
        if min(width, heads) <= 0:
            raise ValueError(f"There must be features and heads, not {width} and {heads}.")
        if width % heads:
            error = AssertionError(f"{width} features cannot be split into {heads} heads.")
            raise recorder.attach_notes(error, *explain.failed_heads(width, heads))
        self.head_dim = width // heads
        self.kdim, self.vdim = (width if size is None else size for size in (self.kdim, self.vdim))
        self._qkv_same_embed_dim = is_packed = self.kdim == self.vdim == width
        shapes: Shapes = {
            "in_proj_weight": (3 * width, width) if is_packed else None,
            "q_proj_weight": None if is_packed else (width, width),
            "k_proj_weight": None if is_packed else (width, self.kdim),
            "v_proj_weight": None if is_packed else (width, self.vdim),
            "in_proj_bias": (3 * width,) if given.bias else None,
            "bias_k": (1, 1, width) if given.add_bias_kv else None,
            "bias_v": (1, 1, width) if given.add_bias_kv else None,
        }
        add_parameters(self, shapes, given)
        options = (given.bias, given.device, given.dtype)
        self.out_proj = NonDynamicallyQuantizableLinear(width, width, *options)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        fills = {1: init.zeros_, 2: init.xavier_uniform_, 3: init.xavier_normal_}
        for each in (*self._parameters.values(), self.out_proj.bias):
            if each is not None:
                fills[each.ndim](each)

    @single_step("multi_head_attention")
    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        for name, each in (("query", query), ("key", key), ("value", value)):
            check_argument("MultiheadAttention", name, "Tensor", each)
        masks = Masks(attn_mask, key_padding_mask)
        masks.check_types()
        is_fast = (
            query is key is value
            and self.suits_fast_kernel(query)
            and not self.training
            and not needs_gradient([query, *self.parameters()])
            and all(mask.dtype is BOOL for mask in masks.tensors)
            and self.bias_k is None
            and not self.add_zero_attn
        )
        if is_causal and not is_fast:
            if attn_mask is None:
                raise RuntimeError(
                    "is_causal only says that attn_mask is causal, so give that mask too. "
                    "nn.Transformer.generate_square_subsequent_mask(length) makes one."
                )
            if key_padding_mask is None and not need_weights:
                masks = Masks(None, None, is_causal=True)

        @composite
        def output_and_weights(*_: object) -> tuple[Tensor, Tensor | None]:
            output, weights = self.attend(query, key, value, masks, need_weights, is_fast)
            if not need_weights:
                return output, None
            weights = weights.mean(1) if average_attn_weights else weights.view(weights._shape)
            return output, weights.squeeze(0) if query.ndim == 2 else weights

        output, weights = output_and_weights(query, key, value, masks, *self.parameters())
        axes = SequenceAxes.of(query._shape, self.batch_first)
        own = [(each, ()) for each in self._parameters.values()]
        link_directly(output, [*token_dependences(query, [key, value], masks, axes, axes), *own])
        if weights is not None:
            made = axes.of_weights()
            link_directly(weights, token_dependences(query, [key], masks, axes, made))
        return output, weights

    def suits_fast_kernel(self, input: Tensor) -> bool:
        """Whether PyTorch's kernel for inference, which keeps the batch first, can take this."""
        return (
            input.ndim == 3
            and not input.is_meta
            and self.batch_first
            and self.num_heads % 2 == 0
            and self._qkv_same_embed_dim
            and self.in_proj_bias is not None
        )

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        masks: Masks,
        need_weights: bool,
        is_fast: bool,
    ) -> tuple[Tensor, Tensor]:
        """Return the output, and the weights as (batch, head, query, key).

        In PyTorch, `need_weights` also changes the output.
        """
        self._check_sequences(query, key, value, RuntimeError if is_fast else AssertionError)
        q, k, v = self._project_to_heads(query, key, value)
        shape = (*q._shape[:3], k._shape[2])
        fitted = self._fit_masks(masks, shape, query, need_weights, is_fast)
        extras: list[Any] = [] if self.bias_k is None else [(self.bias_k, self.bias_v)]
        if self.add_zero_attn:
            extras.append((q.new_zeros(self.embed_dim),) * 2)
        for pair in extras:
            more = [each.view(-1, 1, self.head_dim).expand(len(q), -1, -1, -1) for each in pair]
            k, v = cat((k, more[0]), 2), cat((v, more[1]), 2)
            fitted = [call("pad", mask, (0, 1)) for mask in fitted]
        weights = attention_weights(
            *(q, k, 1 / math.sqrt(self.head_dim), fitted),
            true_hides=True,
            is_causal=masks.is_causal,
            if_all_hidden=math.nan if need_weights or is_fast else 0,
        )
        if self.training and self.dropout > 0:
            weights = dropout(weights, self.dropout)
        tokens = (weights @ v).permute((0, 2, 1, 3) if is_fast else (2, 0, 1, 3))
        rows = linear(tokens.reshape(-1, self.embed_dim), self.out_proj.weight, self.out_proj.bias)
        output = rows.view(*tokens._shape[:2], rows._shape[1])
        if is_fast:
            return as_non_view(output), weights
        if query.ndim == 2:
            return output.squeeze(1), weights
        return output.transpose(0, 1) if self.batch_first else output, weights

    def _project_to_heads(self, *inputs: Tensor) -> Iterator[Tensor]:
        """The queries, the keys and the values, each as (batch, head, token, feature)."""
        weights: Any = (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)
        if self.in_proj_weight is not None:
            weights = self.in_proj_weight.chunk(3)
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        for input, weight, bias in zip(inputs, weights, biases, strict=True):
            tokens = time_first(input, self.batch_first)
            rows = linear(tokens.flatten(0, 1), weight, bias)
            yield rows.view(*tokens._shape[:2], self.num_heads, self.head_dim).permute(1, 2, 0, 3)

    def _check_sequences(
        self, query: Tensor, key: Tensor, value: Tensor, kind: type[Exception]
    ) -> None:
        shapes = f"{query._shape}, {key._shape} and {value._shape}"
        if query.ndim not in (2, 3) or not query.ndim == key.ndim == value.ndim:
            error = kind(f"The query, key and value need 3 axes each, or 2 each, not {shapes}.")
            notes = explain.failed_axis_count(query._shape, self.batch_first)
            raise recorder.attach_notes(error, *notes)
        if key._shape[:-1] != value._shape[:-1]:
            raise kind(f"Each key needs one value, but they are {key._shape} and {value._shape}.")
        sizes = {"embed_dim": self.embed_dim, "kdim": self.kdim, "vdim": self.vdim}
        for (setting, size), each in zip(sizes.items(), (query, key, value), strict=True):
            if each._shape[-1] != size:
                # Keys and values that are wrong alike get as far as PyTorch's matrix product.
                is_late = (
                    each is not query and self._qkv_same_embed_dim and key.shape == value.shape
                )
                error = (RuntimeError if is_late and setting != "embed_dim" else kind)(
                    f"The layer takes {size} features, but was given shape {each._shape}."
                )
                notes = explain.failed_features(each._shape, size, setting)
                raise recorder.attach_notes(error, *notes)
        batch = SequenceAxes.of(query._shape, self.batch_first).batch
        if batch is not None and query._shape[batch] != key._shape[batch]:
            error = RuntimeError(f"The batches, on axis {batch}, differ in {shapes}.")
            notes = explain.failed_batches(query._shape, key._shape, self.batch_first)
            raise recorder.attach_notes(error, *notes)
        if not (query.numel() and key.numel()):
            raise NotSimulated("Attention is simulated here only for tensors that hold elements.")

    def _fit_masks(
        self,
        masks: Masks,
        scores: tuple[int, ...],
        query: Tensor,
        need_weights: bool,
        is_fast: bool,
    ) -> list[Tensor]:
        """Check the masks, and give them axes that broadcast to the scores."""
        batch, heads, queries, keys = scores
        kind = RuntimeError if is_fast else AssertionError
        fitted = []
        if (mask := masks.attention) is not None:
            if mask._shape not in ((queries, keys), (batch * heads, queries, keys)):
                has_usual_axes = mask.ndim in (2, query.ndim)
                error = (RuntimeError if has_usual_axes else kind)(
                    f"The attention mask must be {(queries, keys)} or "
                    f"{(batch * heads, queries, keys)}, not {mask._shape}."
                )
                notes = explain.failed_attention_mask(mask._shape, scores, self.batch_first)
                raise recorder.attach_notes(error, *notes)
            fitted.append(mask if mask.ndim == 2 else mask.unflatten(0, (batch, heads)))
        if (mask := masks.padding) is not None:
            if mask._shape != (wanted := (batch, keys) if query.ndim == 3 else (keys,)):
                error = kind(f"The padding mask must be {wanted}, not {mask._shape}.")
                notes = explain.failed_padding_mask(mask._shape, wanted, self.batch_first)
                raise recorder.attach_notes(error, *notes)
            fitted.append(mask[..., None, None, :])
        types = [query.dtype if each.dtype is BOOL else each.dtype for each in fitted]
        added = reduce(promote_types, types or [query.dtype])
        if added is not query.dtype and (need_weights or added is not FLOAT32):
            error = RuntimeError(f"A mask of {added} does not suit a query of {query.dtype}.")
            raise recorder.attach_notes(error, *explain.failed_mask_type(true_hides=True))
        return fitted
