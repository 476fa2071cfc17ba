"""`nn.Transformer`, and its encoder and decoder, which each run copies of one layer in a row."""

from __future__ import annotations

import math
from copy import deepcopy
from typing import Any

import numpy as np

from .....errors import sequences as explain
from .....traces import recorder
from ...machinery import NotSimulated, entry_point
from ...machinery.operations import FUNCTIONS
from ...machinery.types import Tensor
from .. import init
from ..containers import ModuleList
from ..module import Module
from .attention import Masks
from .layer import Layer
from .norms import LayerNorm
from .settings import Arguments, NotStored, Printed
from .transformer import TransformerDecoderLayer, TransformerEncoderLayer


class _Stack(Module):
    def __init__(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        self.layers = ModuleList([deepcopy(layer) for _ in range(num_layers)])
        self.num_layers, self.norm = num_layers, norm

    def _apply_norm(self, output: Tensor) -> Any:
        return output if self.norm is None else self.norm(output)


class TransformerEncoder(_Stack):
    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Any:
        padding, output = src_key_padding_mask, src
        Masks(mask, padding).check_types()
        skips_padding = mask is None and padding is not None and self._skips_padding(src, padding)
        for layer in self.layers:
            output = layer(
                output, src_mask=mask, is_causal=is_causal is True, src_key_padding_mask=padding
            )
        return self._apply_norm(_zero_padding(output, padding) if skips_padding else output)

    def _skips_padding(self, src: Tensor, padding: Tensor) -> bool:
        """Whether PyTorch skips padded tokens and gives 0 for them, which needs them at the end."""
        first = self.layers[0]
        if not (
            self.enable_nested_tensor
            and isinstance(first, TransformerEncoderLayer)
            and not first.norm_first
            and first._suits_fast_kernel(src)
            and padding._shape == src._shape[:2]
            and padding._has_values
        ):
            return False
        is_at_end = bool((np.diff((padding._array() != 0).astype(np.int8)) >= 0).all())
        if not is_at_end and not self.mask_check:
            raise NotSimulated("mask_check=False is simulated here only for padding at the end.")
        return is_at_end


def _fill_padding(output: Tensor, padding: Tensor) -> Tensor:
    return output.masked_fill(padding.bool().unsqueeze(-1), 0)


_zero_padding = entry_point("masked_fill", _fill_padding)


class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Any:
        for layer in self.layers:
            tgt = layer(
                tgt,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal is True,
                memory_is_causal=memory_is_causal,
            )
        return self._apply_norm(tgt)


def _causal_mask(sz: int, device: Any = None, dtype: Any = None) -> Tensor:
    hidden: Tensor = FUNCTIONS["full"]((sz, sz), -math.inf, device=device, dtype=dtype)
    return hidden.triu(1)


class Transformer(Layer):
    generate_square_subsequent_mask = staticmethod(
        entry_point("generate_square_subsequent_mask", _causal_mask)
    )
    d_model: int = 512
    nhead: int = 8
    num_encoder_layers: NotStored[int] = 6
    num_decoder_layers: NotStored[int] = 6
    dim_feedforward: NotStored[int] = 2048
    dropout: NotStored[float] = 0.1
    activation: NotStored[Any] = "relu"
    custom_encoder: NotStored[Any] = None
    custom_decoder: NotStored[Any] = None
    layer_norm_eps: NotStored[float] = 1e-5
    batch_first: bool = False
    norm_first: NotStored[bool] = False
    bias: NotStored[bool] = True
    device: NotStored[Any] = None
    dtype: NotStored[Any] = None
    _printed = Printed()

    def _build_parts(self, given: Arguments) -> None:
        def build(custom: Any, stack: Any, layer: Any, count: int) -> Any:
            if custom is not None:
                return custom
            first = layer(**{name: vars(given)[name] for name in layer._declared})
            options = (given.bias, given.device, given.dtype)
            norm = LayerNorm(self.d_model, given.layer_norm_eps, True, *options)
            return stack(first, count, norm)

        encoder = (TransformerEncoder, TransformerEncoderLayer, given.num_encoder_layers)
        decoder = (TransformerDecoder, TransformerDecoderLayer, given.num_decoder_layers)
        self.encoder = build(given.custom_encoder, *encoder)
        self.decoder = build(given.custom_decoder, *decoder)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for matrix in (each for each in self.parameters() if each.ndim > 1):
            init.xavier_uniform_(matrix)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Any:
        axis = 0 if self.batch_first else 1
        if src.size(axis) != tgt.size(axis) and src.ndim == 3:
            error = RuntimeError(f"On axis {axis}, {src._shape} and {tgt._shape} differ in batch.")
            notes = explain.failed_batches(tgt._shape, src._shape, self.batch_first)
            raise recorder.attach_notes(error, *notes)
        for shape in (src._shape, tgt._shape):
            if shape[-1] != self.d_model:
                error = RuntimeError(f"The model takes {self.d_model} features, not shape {shape}.")
                notes = explain.failed_features(shape, self.d_model, "d_model")
                raise recorder.attach_notes(error, *notes)
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
