//! Gemma: Llama with a scaled embedding, and gains that are stored less 1.

use super::decoder::{Decoder, Defaults};
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::outline::Norm;
use crate::tables::Activation;

pub(super) const FAMILY: Family = Family { model_type: "gemma", build };

pub(super) const DEFAULTS: Defaults = Defaults {
    vocabulary: 256_000,
    positions: 8192,
    depth: 28,
    width: 3072,
    hidden: 24576,
    heads: 16,
    shared_heads: Some(16),
    head_dim: Some(256),
    activation: ("hidden_act", Activation::GeluNew),
    is_tied: true,
    ..llama::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("hidden_activation", "gelu_pytorch_tanh");
    config.only("use_bidirectional_attention", false)?;
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    adapt(&mut decoder, config, 1.0)?;
    // The first checkpoints say `gelu` and mean its approximation, which transformers gives them.
    for mlp in decoder.mlps().filter(|mlp| mlp.activation == Activation::Gelu) {
        mlp.activation = Activation::GeluNew;
    }
    decoder.build(options)
}

/// What every generation has. A norm's gain is `offset` plus what is stored.
pub(super) fn adapt(decoder: &mut Decoder, config: &mut Config, offset: f64) -> Result<()> {
    config.ignore(&["cache_implementation"]);
    decoder.embedding_scale = libm::sqrt(decoder.outline.width as f64);
    decoder.outline.norm = Norm::Unfolded { epsilon: decoder.outline.norm.epsilon(), offset };
    decoder.read_attention_bias(config)
}
