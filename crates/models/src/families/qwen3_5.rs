//! Qwen3.5 and Qwen3-Next: most blocks have linear attention, and the others gate their attention.

use sworn_program::limits;

use super::decoder::{Decoder, Defaults};
use super::layer_types::linear_blocks;
use super::mixture::Mixture;
use super::mlp::Mlp;
use super::{Family, qwen3, qwen3_moe};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{LinearAttention, NormSpan, Rope};
use crate::outline::Norm;

pub(super) const FAMILY: Family = Family { model_type: "qwen3_5_text", build };
pub(super) const MIXTURE: Family = Family { model_type: "qwen3_5_moe_text", build: build_mixture };
pub(super) const NEXT: Family = Family { model_type: "qwen3_next", build: build_next };

const DEFAULTS: Defaults = Defaults {
    vocabulary: 248_320,
    positions: 32_768,
    depth: 32,
    width: 4096,
    hidden: 12_288,
    heads: 16,
    shared_heads: Some(4),
    head_dim: Some(256),
    ..qwen3::DEFAULTS
};
const DEFAULTS_OF_MIXTURE: Defaults =
    Defaults { depth: 40, width: 2048, shared_heads: Some(2), ..DEFAULTS };
const DEFAULTS_OF_NEXT: Defaults =
    Defaults { vocabulary: 151_936, depth: 48, hidden: 5632, ..DEFAULTS_OF_MIXTURE };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("mlp_only_layers", Vec::<usize>::new());
    describe(config, &DEFAULTS, false)?.build(options)
}

fn build_mixture(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("mlp_only_layers", Vec::<usize>::new());
    config.only("norm_topk_prob", true)?;
    let mut decoder = describe(config, &DEFAULTS_OF_MIXTURE, false)?;
    let mixture = mixture(config, decoder.mlp(), [256, 8])?;
    decoder.set_mixture(&mixture, |_| true);
    decoder.build(options)
}

fn build_next(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("use_sliding_window", false);
    let mut decoder = describe(config, &DEFAULTS_OF_NEXT, true)?;
    let mut mixture = mixture(config, decoder.mlp(), [512, 10])?;
    mixture.router.normalises = config.or("norm_topk_prob", true)?;
    qwen3_moe::set_sparse_blocks(config, &mut decoder, &mixture)?;
    decoder.build(options)
}

fn describe(config: &mut Config, defaults: &Defaults, is_fused: bool) -> Result<Decoder> {
    // The blocks that predict further tokens only ever draft them.
    config.ignore(&["mamba_ssm_dtype", "mtp_num_hidden_layers", "mtp_use_dedicated_embeddings"]);
    config.only("attn_output_gate", true)?;
    Rope::drop_image_axes(config);
    let mut decoder = Decoder::without_rope(config, defaults)?;
    decoder.outline.norm = Norm::AroundOne { epsilon: decoder.outline.norm.epsilon() };
    decoder.read_attention_bias(config)?;
    let fields = ["rope_theta", "partial_rotary_factor"];
    let rope =
        Rope::partial_from_config(config, fields, decoder.head_dim(), decoder.outline.positions)?;
    for attention in decoder.attentions() {
        (attention.norms, attention.is_gated) = (Some(NormSpan::Head), true);
        attention.heads.rope = Some(rope.clone());
    }

    let value_heads = config.size("linear_num_value_heads", 32)?;
    let linear = LinearAttention {
        key_heads: config.divisor("linear_num_key_heads", 16, value_heads)?,
        value_heads,
        key_dim: config.count("linear_key_head_dim", 128, limits::KEY_CHANNELS)?,
        value_dim: config.size("linear_value_head_dim", 128)?,
        taps: config.count("linear_conv_kernel_dim", 4, limits::TAPS)?,
        activation: decoder.mlp().activation,
        is_fused,
    };
    let is_linear = linear_blocks(config, decoder.blocks.len())?;
    for (block, is_linear) in decoder.blocks.iter_mut().zip(is_linear) {
        block.linear_attention = is_linear.then_some(linear);
    }
    Ok(decoder)
}

/// The counts are what transformers assumes.
fn mixture(config: &mut Config, mlp: Mlp, [experts, choices]: [usize; 2]) -> Result<Mixture> {
    let counts = [("num_experts", experts), ("num_experts_per_tok", choices)];
    let hidden = config.size("moe_intermediate_size", 512)?;
    let mixture = Mixture::read(config, counts, hidden, mlp.activation)?;
    let hidden = config.size("shared_expert_intermediate_size", 512)?;
    let shared = Some(Mlp { module: "shared_expert", hidden, ..mlp });
    Ok(Mixture { shared, shared_gate: Some("shared_expert_gate"), ..mixture })
}
