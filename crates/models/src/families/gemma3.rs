//! Gemma 3: Gemma 2 with norms of queries and keys in place of the scores' cap, and another RoPE in
//! the blocks that have a window.

use super::decoder::{Decoder, Defaults};
use super::{Family, gemma2};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{NormSpan, Rope};

pub(super) const FAMILY: Family = Family { model_type: "gemma3_text", build };

const DEFAULTS: Defaults = Defaults { vocabulary: 262_208, positions: 131_072, ..gemma2::DEFAULTS };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    let mut decoder = Decoder::without_rope(config, &DEFAULTS)?;
    let period = config.size("sliding_window_pattern", 6)?;
    let is_windowed = gemma2::adapt(&mut decoder, config, period)?;
    let (head_dim, positions) = (decoder.head_dim(), decoder.outline.positions);
    let ropes = Rope::local_and_global_from_config(config, head_dim, positions)?;
    for (attention, is_windowed) in decoder.attentions().zip(is_windowed) {
        attention.heads.rope = Some(ropes.of(is_windowed).clone());
        attention.norms = Some(NormSpan::Head);
    }
    decoder.logit_cap = gemma2::soft_cap(config, "final_logit_softcapping", None)?;
    decoder.build(options)
}
