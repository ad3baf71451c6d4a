//! Mistral: Llama with a sliding window in every block, or in those that `layer_types` names.

use super::Family;
use super::common::windowed_blocks;
use super::llama::{Defaults, Variant};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;

pub(super) const FAMILY: Family = Family { model_type: "mistral", build };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("attention_bias", false);
    config.ignore_at("mlp_bias", false);
    let depth = config.depth("num_hidden_layers", 32)?;
    let variant = Variant {
        defaults: Defaults {
            vocabulary: 32000,
            positions: 131_072,
            hidden: 14336,
            shared_heads: Some(8),
            head_dim: None,
        },
        input_bias: false,
        output_bias: false,
        mlp_bias: false,
        normalises_heads: false,
        window: config.window("sliding_window", 4096)?,
        is_windowed: windowed_blocks(config, depth)?.unwrap_or(vec![true; depth]),
    };
    variant.build(config, options)
}
