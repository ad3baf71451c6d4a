//! Qwen3's mixtures: Qwen3 with experts in some or all blocks.

use super::decoder::{Decoder, Defaults};
use super::mixture::Mixture;
use super::{Family, qwen3};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Joint, NormSpan};

pub(super) const FAMILY: Family = Family { model_type: "qwen3_moe", build };

const DEFAULTS: Defaults = Defaults {
    depth: 24,
    width: 2048,
    hidden: 6144,
    shared_heads: Some(4),
    head_dim: None,
    ..qwen3::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["max_window_layers"]);
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    decoder.read_attention_bias(config)?;
    let window = match config.or("use_sliding_window", false)? {
        true => config.window("sliding_window", 4096)?,
        false => None,
    };
    config.ignore(&["sliding_window"]);
    decoder.attentions().for_each(|own| (own.norms, own.window) = (Some(NormSpan::Head), window));

    let experts = (config.either("num_local_experts", "num_experts"), 128);
    let (hidden, activation) =
        (config.size("moe_intermediate_size", 768)?, decoder.mlp().activation);
    let mut mixture =
        Mixture::read(config, [experts, ("num_experts_per_tok", 8)], hidden, activation)?;
    mixture.router.normalises = config.or("norm_topk_prob", false)?;
    mixture.experts.joint = Joint::Either;
    let step = config.size("decoder_sparse_step", 1)?;
    let dense: Vec<usize> = config.or("mlp_only_layers", vec![])?;
    decoder.set_mixture(&mixture, |block| (block + 1) % step == 0 && !dense.contains(&block));
    decoder.build(options)
}
