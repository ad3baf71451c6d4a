//! gpt-oss: sinks, a short window in every other block, and experts with biases and limited gates.

use serde_json::json;

use super::decoder::{Decoder, Defaults};
use super::layer_types::periodic_windows;
use super::mixture::Mixture;
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Gating, Joint};

pub(super) const FAMILY: Family = Family { model_type: "gpt_oss", build };

const DEFAULTS: Defaults = Defaults {
    vocabulary: 201_088,
    positions: 131_072,
    depth: 36,
    width: 2880,
    hidden: 2880,
    heads: 64,
    shared_heads: Some(8),
    head_dim: Some(64),
    rope_base: 150_000.0,
    epsilon: 1e-5,
    ..llama::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["experts_per_token", "hidden_act", "initial_context_length"]);
    if config.peek("rope_scaling").is_none() {
        let usual = json!({"rope_type": "yarn", "factor": 32, "truncate": false,
            "original_max_position_embeddings": 4096});
        config.assume("rope_parameters", usual);
    }
    config.assume("attention_bias", true);
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    decoder.read_attention_bias(config)?;
    decoder.attentions().for_each(|attention| attention.has_sinks = true);
    let is_windowed = periodic_windows(config, decoder.blocks.len(), 2)?;
    decoder.set_windows(config.window("sliding_window", 128)?, &is_windowed);

    let (mlp, experts) = (decoder.mlp(), (config.either("num_experts", "num_local_experts"), 128));
    let mut mixture =
        Mixture::read(config, [experts, ("num_experts_per_tok", 4)], mlp.hidden, mlp.activation)?;
    mixture.router_module = "router";
    (mixture.experts.has_bias, mixture.experts.joint) = (true, Joint::Interleaved);
    mixture.experts.gating = Gating::Limited {
        steepness: config.within("swiglu_alpha", 1.702, 0.25..=16.0)?,
        limit: config.within("swiglu_limit", 7.0, 0.0..=64.0)?,
    };
    decoder.set_mixture(&mixture, |_| true);
    decoder.build(options)
}
