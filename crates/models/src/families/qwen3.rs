//! Qwen3: Qwen2 with an RMSNorm of each head's query and key, in place of their biases.

use super::decoder::{Decoder, Defaults};
use super::{Family, qwen2};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::NormSpan;

pub(super) const FAMILY: Family = Family { model_type: "qwen3", build };

pub(super) const DEFAULTS: Defaults = Defaults { head_dim: Some(128), ..qwen2::DEFAULTS };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    describe(config, &DEFAULTS)?.build(options)
}

pub(super) fn describe(config: &mut Config, defaults: &Defaults) -> Result<Decoder> {
    let mut decoder = qwen2::describe(config, defaults)?;
    decoder.read_attention_bias(config)?;
    decoder.attentions().for_each(|attention| attention.norms = Some(NormSpan::Head));
    Ok(decoder)
}
