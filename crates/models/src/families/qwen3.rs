//! Qwen3: Qwen2 with an RMSNorm of each head's query and key, in place of their biases.

use super::llama::{Defaults, Variant};
use super::{Family, qwen2};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;

pub(super) const FAMILY: Family = Family { model_type: "qwen3", build };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    let attention_bias = config.or("attention_bias", false)?;
    let qwen2 = qwen2::variant(config)?;
    let variant = Variant {
        defaults: Defaults { head_dim: Some(128), ..qwen2.defaults },
        input_bias: attention_bias,
        output_bias: attention_bias,
        normalises_heads: true,
        ..qwen2
    };
    variant.build(config, options)
}
