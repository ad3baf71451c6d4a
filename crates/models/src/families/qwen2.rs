//! Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and a window in some blocks.

use super::decoder::{Decoder, Defaults};
use super::layer_types::windowed_blocks;
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;

pub(super) const FAMILY: Family = Family { model_type: "qwen2", build };

pub(super) const DEFAULTS: Defaults = Defaults {
    vocabulary: 151_936,
    positions: 32768,
    hidden: 22016,
    shared_heads: Some(32),
    ..llama::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("use_mrope", false);
    describe(config, &DEFAULTS)?.build(options)
}

pub(super) fn describe(config: &mut Config, defaults: &Defaults) -> Result<Decoder> {
    let mut decoder = Decoder::read(config, defaults)?;
    decoder.attentions().for_each(|attention| attention.input_bias = true);
    // Some checkpoints that use no window state one of 0.
    let window = if config.or("use_sliding_window", false)? {
        config.window("sliding_window", 4096)?
    } else {
        config.ignore(&["sliding_window"]);
        None
    };
    let (depth, first_windowed) = (decoder.blocks.len(), config.or("max_window_layers", 28)?);
    let is_windowed = windowed_blocks(config, depth)?
        .unwrap_or_else(|| (0..depth).map(|block| block >= first_windowed).collect());
    decoder.set_windows(window, &is_windowed);
    Ok(decoder)
}
