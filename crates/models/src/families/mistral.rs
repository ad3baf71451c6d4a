//! Mistral: Llama with a sliding window in every block, or in those that `layer_types` names.

use super::decoder::{Decoder, Defaults};
use super::layer_types::windowed_blocks;
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;

pub(super) const FAMILY: Family = Family { model_type: "mistral", build };

pub(super) const DEFAULTS: Defaults =
    Defaults { positions: 131_072, hidden: 14336, shared_heads: Some(8), ..llama::DEFAULTS };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore_at("attention_bias", false);
    config.ignore_at("mlp_bias", false);
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    let depth = decoder.blocks.len();
    let is_windowed = windowed_blocks(config, depth)?.unwrap_or(vec![true; depth]);
    decoder.set_windows(config.window("sliding_window", 4096)?, &is_windowed);
    decoder.build(options)
}
