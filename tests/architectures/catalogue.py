"""Architectures of transformers, timm and diffusers, built from tiny configurations.

The sizes differ from each other, so that an axis cannot pass for another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import torch

BATCH, TIME, SOURCE_TIME, HEIGHT, WIDTH = 5, 7, 11, 32, 64
HIDDEN, HEADS, INNER, WORDS, CLASSES = 48, 4, 52, 59, 13


@dataclass(frozen=True)
class Architecture:
    """A model of `package`, and what is known about it.

    The first input has the result's batch, and with `has_time` its axis 1 too. `masks` names the
    padding mask of each input that takes one. It `trains` if a training step is checked as well.
    """

    name: str
    package: str
    build: Callable[..., torch.nn.Module]
    inputs: Callable[[], dict]
    masks: dict[str, str] = field(default_factory=dict)
    has_time: bool = False
    is_causal: bool = False
    attentions: tuple[str, ...] = ("",)
    trains: bool = False


def tokens(time=TIME):
    return torch.randint(3, WORDS, (BATCH, time))


def images(channels=3, height=HEIGHT, width=WIDTH):
    return torch.randn(BATCH, channels, height, width)


def timesteps():
    return torch.randint(1000, (BATCH,))


EAGER, BOTH = ("eager",), ("eager", "sdpa")
LAYERS = {"hidden_size": HIDDEN, "num_hidden_layers": 2, "num_attention_heads": HEADS}
BLOCKS = LAYERS | {"intermediate_size": INNER}
GROUPED = BLOCKS | {"num_key_value_heads": 2, "head_dim": HIDDEN // HEADS}
VOCABULARY = {"vocab_size": WORDS, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
TWO_STACKS = {
    "d_model": HIDDEN,
    **{f"{side}_layers": 2 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": HEADS for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": INNER for side in ("encoder", "decoder")},
    "decoder_start_token_id": 1,
}
T5 = {"d_model": HIDDEN, "d_kv": 10, "d_ff": INNER, "num_layers": 2, "num_heads": HEADS}
WAVES = BLOCKS | {
    "conv_dim": (18, 22),
    "conv_kernel": (10, 3),
    "conv_stride": (5, 2),
    "num_conv_pos_embeddings": 6,
    "num_conv_pos_embedding_groups": 2,
}


def from_transformers(name, config, inputs, attentions=BOTH, **known):
    def build(attention):
        kind = getattr(import_module("transformers"), name)
        return kind(kind.config_class(**config, attn_implementation=attention))

    return Architecture(name, "transformers", build, inputs, attentions=attentions, **known)


def encoder(name, config, **known):
    known |= {"masks": {"input_ids": "attention_mask"}, "has_time": True}
    return from_transformers(name, VOCABULARY | config, lambda: {"input_ids": tokens()}, **known)


def decoder(name, config, **known):
    return encoder(name, config, is_causal=True, **known)


def translator(name, config, source=lambda: {"input_ids": tokens(SOURCE_TIME)}, **known):
    def inputs():
        return {"decoder_input_ids": tokens(), **source()}

    masks = {"input_ids": "attention_mask", "decoder_input_ids": "decoder_attention_mask"}
    known |= {"masks": masks, "has_time": True, "is_causal": True}
    return from_transformers(name, VOCABULARY | config, inputs, **known)


def listener(name, config, *shape, **known):
    return from_transformers(
        name, config, lambda: {"input_values": torch.randn(BATCH, *shape)}, **known
    )


def viewer(name, config, **known):
    config = {"image_size": (HEIGHT, WIDTH), "num_labels": CLASSES} | config
    return from_transformers(name, config, lambda: {"pixel_values": images()}, **known)


def from_timm(name, attentions=("",), trains=False, **config):
    def build(attention):
        timm = import_module("timm")
        timm.layers.set_fused_attn(attention == "sdpa")
        return getattr(timm.models, name)(num_classes=CLASSES, **config)

    return Architecture(
        name, "timm", build, lambda: {"x": images()}, attentions=attentions, trains=trains
    )


def from_diffusers(name, config, inputs, attentions=("",), **known):
    def build(attention):
        diffusers = import_module("diffusers")
        model = getattr(diffusers, name)(**config)
        if attention == "eager":
            model.set_attn_processor(diffusers.models.attention_processor.AttnProcessor())
        return model

    return Architecture(name, "diffusers", build, inputs, attentions=attentions, **known)


EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 28}
PICTURE = {"img_size": (HEIGHT, WIDTH)}
LEVELS = {"block_out_channels": (24, 40), "layers_per_block": 1, "norm_num_groups": 4}
CODER = LEVELS | {
    "down_block_types": ("DownEncoderBlock2D",) * 2,
    "up_block_types": ("UpDecoderBlock2D",) * 2,
    "latent_channels": 6,
}
PATCHES = {"num_attention_heads": HEADS, "attention_head_dim": 12, "num_layers": 2}

ARCHITECTURES = [
    # Decoders
    decoder("GPT2LMHeadModel", LAYERS, trains=True),
    decoder("LlamaForCausalLM", GROUPED, trains=True),
    decoder("OPTForCausalLM", LAYERS | {"ffn_dim": INNER, "word_embed_proj_dim": 22}),
    decoder("GPTNeoXForCausalLM", BLOCKS | {"rotary_pct": 0.5}),
    decoder("BloomForCausalLM", LAYERS, attentions=EAGER),
    decoder("FalconForCausalLM", LAYERS),
    decoder("GPTJForCausalLM", LAYERS | {"rotary_dim": 6}, attentions=EAGER),
    decoder("MistralForCausalLM", GROUPED | {"sliding_window": 3}),
    decoder("Gemma2ForCausalLM", GROUPED | {"sliding_window": 3}, attentions=EAGER),
    # Mixtures of experts
    decoder(
        "MixtralForCausalLM",
        GROUPED | {"num_local_experts": 6, "num_experts_per_tok": 2},
        trains=True,
    ),
    decoder(
        "DeepseekV3ForCausalLM",
        BLOCKS
        | EXPERTS
        | {"num_key_value_heads": HEADS, "n_routed_experts": 6, "first_k_dense_replace": 1}
        | {"n_group": 2, "topk_group": 1, "q_lora_rank": 22, "kv_lora_rank": 18}
        | {"qk_rope_head_dim": 8, "qk_nope_head_dim": 9, "v_head_dim": 10},
    ),
    decoder(
        "Qwen2MoeForCausalLM",
        GROUPED | EXPERTS | {"num_experts": 6, "shared_expert_intermediate_size": 22},
    ),
    # State spaces and recurrences
    decoder(
        "MambaForCausalLM",
        {"hidden_size": HIDDEN, "num_hidden_layers": 2, "state_size": 6},
        attentions=EAGER,
    ),
    decoder(
        "RwkvForCausalLM",
        {"hidden_size": HIDDEN, "num_hidden_layers": 2, "intermediate_size": INNER},
        attentions=EAGER,
    ),
    decoder(
        "Mamba2ForCausalLM",
        {"hidden_size": HIDDEN, "num_hidden_layers": 2, "state_size": 6, "chunk_size": 3}
        | {"num_heads": 8, "head_dim": 12, "n_groups": 2},
        attentions=EAGER,
    ),
    # Encoders
    encoder("BertForMaskedLM", BLOCKS, trains=True),
    encoder(
        "DebertaV2Model",
        BLOCKS
        | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 8},
        attentions=EAGER,
    ),
    encoder(
        "ModernBertModel", BLOCKS | {"local_attention": 4, "cls_token_id": 1, "sep_token_id": 2}
    ),
    encoder("DistilBertModel", LAYERS | {"hidden_dim": INNER}),
    encoder(
        "ConvBertModel", BLOCKS | {"embedding_size": 22, "conv_kernel_size": 3}, attentions=EAGER
    ),
    encoder("RobertaModel", BLOCKS),
    # Encoders with decoders
    translator(
        "T5ForConditionalGeneration",
        T5 | {"decoder_start_token_id": 0},
        attentions=EAGER,
        trains=True,
    ),
    translator("BartForConditionalGeneration", TWO_STACKS),
    translator("M2M100ForConditionalGeneration", TWO_STACKS),
    # Audio
    translator(
        "WhisperForConditionalGeneration",
        TWO_STACKS | {"num_mel_bins": 9, "max_source_positions": SOURCE_TIME},
        source=lambda: {"input_features": torch.randn(BATCH, 9, 2 * SOURCE_TIME)},
    ),
    listener("Wav2Vec2Model", WAVES, 200),
    listener("ASTModel", BLOCKS | {"max_length": 46, "num_mel_bins": 26}, 46, 26),
    # Vision in transformers
    viewer("ViTForImageClassification", BLOCKS | {"patch_size": 16}, trains=True),
    viewer(
        "SwinForImageClassification",
        {"patch_size": 4, "embed_dim": 18, "depths": (2, 2), "num_heads": (3, 6), "window_size": 2},
        attentions=EAGER,
    ),
    viewer(
        "SegformerForSemanticSegmentation",
        {"num_encoder_blocks": 2, "depths": (1, 1), "hidden_sizes": (18, 28), "sr_ratios": (2, 1)}
        | {"num_attention_heads": (3, 2), "decoder_hidden_size": 22},
        attentions=EAGER,
    ),
    # timm
    from_timm("resnet10t", channels=(12, 20, 28, 36), trains=True),
    from_timm("vit_tiny_patch16_224", BOTH, **PICTURE, embed_dim=HIDDEN, depth=2, num_heads=HEADS),
    from_timm("test_efficientnet"),
    from_timm(
        "swin_tiny_patch4_window7_224",
        BOTH,
        **PICTURE,
        embed_dim=18,
        depths=(2, 2),
        num_heads=(3, 6),
        window_size=2,
    ),
    from_timm("convnext_atto", depths=(1, 1, 1, 1), dims=(12, 20, 28, 36)),
    from_timm("xcit_nano_12_p16_224", BOTH, **PICTURE, embed_dim=HIDDEN, depth=2),
    from_timm("MlpMixer", **PICTURE, embed_dim=HIDDEN, num_blocks=2),
    from_timm("MetaFormer", depths=(1, 1), dims=(12, 20)),
    from_timm("pvt_v2_b0", BOTH, depths=(1, 1, 1, 1), embed_dims=(12, 20, 30, 48)),
    # diffusers
    from_diffusers(
        "UNet2DModel",
        LEVELS
        | {"down_block_types": ("DownBlock2D", "AttnDownBlock2D"), "attention_head_dim": 10}
        | {"up_block_types": ("AttnUpBlock2D", "UpBlock2D")},
        lambda: {"sample": images(3, 12, 16), "timestep": timesteps()},
        trains=True,
    ),
    from_diffusers(
        "UNet2DConditionModel",
        LEVELS
        | {"down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"), "attention_head_dim": 2}
        | {"up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"), "cross_attention_dim": 22},
        lambda: {
            "sample": images(4, 12, 16),
            "timestep": timesteps(),
            "encoder_hidden_states": torch.randn(BATCH, SOURCE_TIME, 22),
        },
        BOTH,
        masks={"encoder_hidden_states": "encoder_attention_mask"},
    ),
    from_diffusers(
        "UNet1DModel",
        {"in_channels": 3, "out_channels": 3, "block_out_channels": (32, 64)}
        | {"down_block_types": ("DownResnetBlock1D",) * 2, "up_block_types": ("UpResnetBlock1D",)}
        | {"mid_block_type": "MidResTemporalBlock1D", "out_block_type": "OutConv1DBlock"}
        | {"time_embedding_type": "positional", "use_timestep_embedding": True, "act_fn": "mish"},
        lambda: {"sample": torch.randn(BATCH, 3, 20), "timestep": timesteps()},
    ),
    from_diffusers(
        "DiTTransformer2DModel",
        PATCHES | {"in_channels": 3, "sample_size": 14, "num_embeds_ada_norm": CLASSES},
        lambda: {
            "hidden_states": images(3, 14, 14),
            "timestep": timesteps(),
            "class_labels": torch.randint(CLASSES, (BATCH,)),
        },
    ),
    from_diffusers("AutoencoderKL", CODER, lambda: {"sample": images(3, 12, 16)}, BOTH),
    from_diffusers(
        "SD3Transformer2DModel",
        PATCHES
        | {"in_channels": 3, "out_channels": 3, "sample_size": 16, "pos_embed_max_size": 9}
        | {"joint_attention_dim": 22, "caption_projection_dim": HIDDEN}
        | {"pooled_projection_dim": 26},
        lambda: {
            "hidden_states": images(3, 14, 16),
            "timestep": timesteps(),
            "encoder_hidden_states": torch.randn(BATCH, SOURCE_TIME, 22),
            "pooled_projections": torch.randn(BATCH, 26),
        },
    ),
    from_diffusers(
        "FluxTransformer2DModel",
        PATCHES
        | {"num_layers": 1, "num_single_layers": 1, "in_channels": 9, "axes_dims_rope": (2, 4, 6)}
        | {"joint_attention_dim": 22, "pooled_projection_dim": 26},
        lambda: {
            "hidden_states": torch.randn(BATCH, TIME, 9),
            "timestep": torch.rand(BATCH),
            "encoder_hidden_states": torch.randn(BATCH, SOURCE_TIME, 22),
            "pooled_projections": torch.randn(BATCH, 26),
            "img_ids": torch.rand(TIME, 3),
            "txt_ids": torch.zeros(SOURCE_TIME, 3),
        },
        has_time=True,
    ),
    from_diffusers(
        "VQModel", CODER | {"num_vq_embeddings": WORDS}, lambda: {"sample": images(3, 12, 16)}
    ),
    from_diffusers(
        "PixArtTransformer2DModel",
        PATCHES
        | {"in_channels": 3, "out_channels": 6, "sample_size": 16, "caption_channels": 22}
        | {"cross_attention_dim": HIDDEN, "use_additional_conditions": False},
        lambda: {
            "hidden_states": images(3, 14, 16),
            "timestep": timesteps(),
            "encoder_hidden_states": torch.randn(BATCH, SOURCE_TIME, 22),
        },
        masks={"encoder_hidden_states": "encoder_attention_mask"},
    ),
    # No rule was tuned on the rest, which give the figure for a first try in docs/traps.md.
    decoder("Qwen3ForCausalLM", GROUPED, trains=True),
    decoder("Phi3ForCausalLM", BLOCKS),
    decoder("Olmo2ForCausalLM", BLOCKS),
    decoder(
        "GPTNeoForCausalLM",
        LAYERS | {"attention_types": [[["global", "local"], 1]], "window_size": 3},
        attentions=EAGER,
    ),
    decoder("GPTBigCodeForCausalLM", LAYERS),
    decoder("MptForCausalLM", LAYERS, attentions=EAGER),
    decoder("CohereForCausalLM", BLOCKS),
    decoder("CodeGenForCausalLM", LAYERS | {"rotary_dim": 6}, attentions=EAGER),
    encoder("AlbertModel", BLOCKS | {"embedding_size": 22}),
    encoder("MPNetModel", BLOCKS, attentions=EAGER),
    encoder("RoFormerModel", BLOCKS, attentions=EAGER),
    encoder("ElectraModel", BLOCKS | {"embedding_size": 22}),
    translator("PegasusForConditionalGeneration", TWO_STACKS),
    listener("HubertModel", WAVES, 200),
    viewer("BeitForImageClassification", BLOCKS | {"patch_size": 16}),
    viewer("MobileNetV2ForImageClassification", {"depth_multiplier": 0.25}, attentions=EAGER),
    from_timm("regnetx_002", trains=True),
    from_timm("mobilevit_xxs"),
    from_timm("ghostnet_050"),
    from_diffusers(
        "AutoencoderTiny",
        {
            "encoder_block_out_channels": (12, 12),
            "decoder_block_out_channels": (12, 12),
            "num_encoder_blocks": (1, 1),
            "num_decoder_blocks": (1, 1),
        },
        lambda: {"sample": images(3, 12, 16)},
    ),
]
