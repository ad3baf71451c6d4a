//! OLMo 2: Llama with its norms after attention and the MLP, and one over all queries and all keys.

use super::block::Norms;
use super::decoder::{Decoder, Defaults};
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::NormSpan;

pub(super) const FAMILY: Family = Family { model_type: "olmo2", build };

const DEFAULTS: Defaults = Defaults { vocabulary: 50304, epsilon: 1e-5, ..llama::DEFAULTS };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    decoder.read_attention_bias(config)?;
    for block in &mut decoder.blocks {
        block.norms = Norms::After;
        block.attention.norms = Some(NormSpan::AllHeads);
    }
    decoder.build(options)
}
