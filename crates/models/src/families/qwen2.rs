//! Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and a window in some blocks.

use super::Family;
use super::common::windowed_blocks;
use super::llama::{Defaults, Variant};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;

pub(super) const FAMILY: Family = Family { model_type: "qwen2", build };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("use_mrope", false);
    variant(config)?.build(config, options)
}

pub(super) fn variant(config: &mut Config) -> Result<Variant> {
    let depth = config.depth("num_hidden_layers", 32)?;
    // Some checkpoints that use no window state one of 0.
    let window = if config.or("use_sliding_window", false)? {
        config.window("sliding_window", 4096)?
    } else {
        config.ignore(&["sliding_window"]);
        None
    };
    let first_windowed = config.or("max_window_layers", 28)?;
    let is_windowed = windowed_blocks(config, depth)?
        .unwrap_or_else(|| (0..depth).map(|block| block >= first_windowed).collect());
    Ok(Variant {
        defaults: Defaults {
            vocabulary: 151_936,
            positions: 32768,
            hidden: 22016,
            shared_heads: Some(32),
            head_dim: None,
        },
        input_bias: true,
        output_bias: false,
        mlp_bias: false,
        normalises_heads: false,
        window,
        is_windowed,
    })
}
