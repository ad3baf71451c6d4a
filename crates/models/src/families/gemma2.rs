//! Gemma 2: Gemma with norms around attention and the MLP, a window in every other block, and soft
//! caps of scores and logits.

use super::block::Norms;
use super::decoder::{Decoder, Defaults};
use super::layer_types::periodic_windows;
use super::{Family, gemma};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::tables::Activation;

pub(super) const FAMILY: Family = Family { model_type: "gemma2", build };

pub(super) const DEFAULTS: Defaults = Defaults {
    depth: 26,
    width: 2304,
    hidden: 9216,
    heads: 8,
    shared_heads: Some(4),
    activation: ("hidden_activation", Activation::GeluNew),
    ..gemma::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("hidden_act", "gelu_pytorch_tanh");
    if let Some(window) = config.peek("sliding_window").cloned() {
        config.ignore_at("sliding_window_size", window);
    }
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    adapt(&mut decoder, config, 2)?;
    let cap = soft_cap(config, "attn_logit_softcapping", Some(50.0))?;
    decoder.attentions().for_each(|attention| attention.score_cap = cap);
    decoder.logit_cap = soft_cap(config, "final_logit_softcapping", Some(30.0))?;
    decoder.build(options)
}

/// What Gemma 3 has too. Returns for each block whether it has a window: as `layer_types` says, or
/// else all but the last of every `period`.
pub(super) fn adapt(
    decoder: &mut Decoder,
    config: &mut Config,
    period: usize,
) -> Result<Vec<bool>> {
    config.only("use_bidirectional_attention", false)?;
    gemma::adapt(decoder, config, 1.0)?;
    let divisor = libm::sqrt(config.within("query_pre_attn_scalar", 256.0, 1.0..=1e6)?);
    for block in &mut decoder.blocks {
        block.norms = Norms::Around;
        block.attention.score_divisor = divisor;
    }
    let is_windowed = periodic_windows(config, decoder.blocks.len(), period)?;
    decoder.set_windows(config.window("sliding_window", 4096)?, &is_windowed);
    Ok(is_windowed)
}

/// A null means that there is none.
pub(super) fn soft_cap(
    config: &mut Config,
    field: &str,
    default: Option<f64>,
) -> Result<Option<f64>> {
    let default = default.filter(|_| !config.is_null(field));
    let is_stated = config.peek(field).is_some();
    let cap = is_stated.then(|| config.within(field, 1.0, 1.0..=100.0)).transpose()?;
    Ok(cap.or(default))
}
