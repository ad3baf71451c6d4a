//! Llama: RoPE, RMSNorm, grouped keys and a gated MLP.

use super::Family;
use super::decoder::{Decoder, Defaults};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::tables::Activation;

pub(super) const FAMILY: Family = Family { model_type: "llama", build };

pub(super) const DEFAULTS: Defaults = Defaults {
    vocabulary: 32000,
    positions: 2048,
    depth: 32,
    width: 4096,
    hidden: 11008,
    heads: 32,
    shared_heads: None,
    head_dim: None,
    rope_base: 10_000.0,
    activation: ("hidden_act", Activation::Silu),
    epsilon: 1e-6,
    is_tied: false,
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["is_llama_config", "pretraining_tp"]);
    config.ignore_at("rope_interleaved", false);
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    decoder.read_attention_bias(config)?;
    let has_bias = config.or("mlp_bias", false)?;
    decoder.mlps().for_each(|mlp| mlp.has_bias = has_bias);
    decoder.build(options)
}
