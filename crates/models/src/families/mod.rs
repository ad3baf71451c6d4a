//! One file for each architecture. Llama's relatives are descriptions, which `decoder` builds.

mod beside_experts;
mod block;
mod common;
mod decoder;
mod deepseek_v3;
mod feed_forward;
mod gemma;
mod gemma2;
mod gemma3;
mod gemma4;
mod gpt2;
mod gpt_neox;
mod gpt_oss;
mod llama;
mod llama4;
mod mistral;
mod mixtral;
mod mixture;
mod olmo2;
mod opt;
mod phi3;
mod qwen2;
mod qwen3;
mod qwen3_moe;

use crate::builder::{Builder, Options};
use crate::config::{Config, Reading};
use crate::{Error, Result};

struct Family {
    model_type: &'static str,
    /// Takes each field that transformers reads for this family alone.
    build: fn(&mut Config, Options) -> Result<Builder>,
}

const FAMILIES: [Family; 19] = [
    deepseek_v3::FAMILY,
    gemma::FAMILY,
    gemma2::FAMILY,
    gemma3::FAMILY,
    gemma4::FAMILY,
    gpt2::FAMILY,
    gpt_neox::FAMILY,
    gpt_oss::FAMILY,
    deepseek_v3::KIMI,
    llama::FAMILY,
    llama4::FAMILY,
    mistral::FAMILY,
    mixtral::FAMILY,
    olmo2::FAMILY,
    opt::FAMILY,
    phi3::FAMILY,
    qwen2::FAMILY,
    qwen3::FAMILY,
    qwen3_moe::FAMILY,
];

/// What the families of mixtures call their number of experts.
const EXPERTS: [&str; 4] =
    ["n_routed_experts", "num_experts", "num_experts_per_tok", "num_local_experts"];

pub(crate) fn build(mut config: Config, options: Options) -> Result<(Builder, Reading)> {
    let family = family(&mut config)?;
    common::refuse_other_sorts(&mut config)?;
    let builder = (family.build)(&mut config, options)?;
    common::refuse_overrides(&mut config)?;
    common::refuse_short_caches(&mut config, builder.graph.context)?;
    Ok((builder, config.finish()))
}

fn family(config: &mut Config) -> Result<Family> {
    let model_type: String = config.required("model_type")?;
    if let Some(family) = FAMILIES.into_iter().find(|family| family.model_type == model_type) {
        return Ok(family);
    }
    if let Some(field) = EXPERTS.into_iter().find(|field| config.peek(field).is_some()) {
        return Err(Error::Experts(field));
    }
    let classes: Vec<String> = config.or("architectures", vec![])?;
    let known = FAMILIES.map(|family| family.model_type).join(", ");
    let expected = format!("the families are {known} (its `architectures` are {classes:?})");
    Err(config.refuse("model_type", model_type, expected))
}
