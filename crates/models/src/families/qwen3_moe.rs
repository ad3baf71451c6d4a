//! Qwen3's mixtures: Qwen3 with experts in some or all blocks.

use super::decoder::{Decoder, Defaults};
use super::mixture::Mixture;
use super::{Family, qwen3};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Joint, NormSpan};

pub(super) const FAMILY: Family = Family { model_type: "qwen3_moe", build };
pub(super) const OF_VISION: Family =
    Family { model_type: "qwen3_vl_moe_text", build: build_of_vision };

const DEFAULTS: Defaults = Defaults {
    depth: 24,
    width: 2048,
    hidden: 6144,
    shared_heads: Some(4),
    head_dim: None,
    ..qwen3::DEFAULTS
};

const DEFAULTS_OF_VISION: Defaults = Defaults {
    positions: 128_000,
    hidden: 5632,
    heads: 16,
    shared_heads: Some(16),
    rope_base: 500_000.0,
    ..DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["max_window_layers"]);
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    let window = match config.or("use_sliding_window", false)? {
        true => config.window("sliding_window", 4096)?,
        false => None,
    };
    config.ignore(&["sliding_window"]);
    decoder.attentions().for_each(|attention| attention.window = window);
    let normalises = config.or("norm_topk_prob", false)?;
    adapt(config, &mut decoder, [128, 8, 768], normalises)?;
    decoder.build(options)
}

fn build_of_vision(config: &mut Config, options: Options) -> Result<Builder> {
    config.only("norm_topk_prob", true)?;
    let mut decoder = Decoder::read(config, &DEFAULTS_OF_VISION)?;
    adapt(config, &mut decoder, [60, 4, 1408], true)?;
    decoder.build(options)
}

/// The sizes are what transformers assumes.
fn adapt(
    config: &mut Config,
    decoder: &mut Decoder,
    [experts, choices, hidden]: [usize; 3],
    normalises: bool,
) -> Result<()> {
    decoder.read_attention_bias(config)?;
    decoder.attentions().for_each(|attention| attention.norms = Some(NormSpan::Head));
    let experts = (config.either("num_local_experts", "num_experts"), experts);
    let (hidden, activation) =
        (config.size("moe_intermediate_size", hidden)?, decoder.mlp().activation);
    let mut mixture =
        Mixture::read(config, [experts, ("num_experts_per_tok", choices)], hidden, activation)?;
    mixture.router.normalises = normalises;
    mixture.experts.joint = Joint::Either;
    set_sparse_blocks(config, decoder, &mixture)
}

pub(super) fn set_sparse_blocks(
    config: &mut Config,
    decoder: &mut Decoder,
    mixture: &Mixture,
) -> Result<()> {
    let step = config.size("decoder_sparse_step", 1)?;
    let dense: Vec<usize> = config.or("mlp_only_layers", vec![])?;
    decoder.set_mixture(mixture, |block| (block + 1) % step == 0 && !dense.contains(&block));
    Ok(())
}
