//! Phi-3 and Phi-4: Llama with fused modules, and LongRoPE on a part of each head.

use super::block::Inputs;
use super::decoder::{Decoder, Defaults};
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::Rope;

pub(super) const FAMILY: Family = Family { model_type: "phi3", build };

const DEFAULTS: Defaults = Defaults {
    vocabulary: 32064,
    positions: 4096,
    width: 3072,
    hidden: 8192,
    epsilon: 1e-5,
    ..llama::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["embd_pdrop", "resid_pdrop"]);
    for bias in ["attention_bias", "lm_head_bias", "mlp_bias"] {
        config.ignore_at(bias, false);
    }
    let mut decoder = Decoder::without_rope(config, &DEFAULTS)?;
    let rope = Rope::long_from_config(config, decoder.head_dim(), decoder.outline.positions)?;
    let window = config.window("sliding_window", u32::MAX as usize)?;
    for attention in decoder.attentions() {
        attention.inputs = Inputs::Fused;
        attention.heads.rope = Some(rope.clone());
        attention.window = window;
    }
    decoder.mlps().for_each(|mlp| mlp.is_fused = true);
    decoder.build(options)
}
