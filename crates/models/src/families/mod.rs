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
mod layer_types;
mod llama;
mod llama4;
mod mistral;
mod mixtral;
mod mixture;
mod mlp;
mod olmo2;
mod opt;
mod phi3;
mod qwen2;
mod qwen3;
mod qwen3_5;
mod qwen3_moe;
mod vision;

use vision::WITH_VISION;

use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::{Config, Reading};

struct Family {
    model_type: &'static str,
    /// Takes each field that transformers reads for this family alone.
    build: fn(&mut Config, Options) -> Result<Builder>,
}

const FAMILIES: [Family; 23] = [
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
    qwen3_moe::OF_VISION,
    qwen3_5::FAMILY,
    qwen3_5::MIXTURE,
    qwen3_5::NEXT,
];

pub(crate) fn build(mut config: Config, options: Options) -> Result<(Builder, Reading)> {
    let model_type: String = config.required("model_type")?;
    let builder = match WITH_VISION.iter().find(|known| known.model_type == model_type) {
        Some(with_vision) => with_vision.build(&mut config, options)?,
        None => {
            let family = family_named(&model_type, &mut config)?;
            common::refuse_other_sorts(&mut config, "CausalLM")?;
            family.build_whole(&mut config, options)?
        }
    };
    Ok((builder, config.finish()))
}

impl Family {
    /// Also refuses what the family left, where transformers would read it.
    fn build_whole(&self, config: &mut Config, options: Options) -> Result<Builder> {
        let builder = (self.build)(config, options)?;
        common::refuse_overrides(config)?;
        layer_types::refuse_short_caches(config, builder.graph.context)?;
        Ok(builder)
    }
}

fn family_named(model_type: &str, config: &mut Config) -> Result<Family> {
    if let Some(family) = FAMILIES.into_iter().find(|family| family.model_type == model_type) {
        return Ok(family);
    }
    let classes: Vec<String> = config.or("architectures", vec![])?;
    let known = FAMILIES.map(|family| family.model_type).join(", ");
    let with_vision = WITH_VISION.map(|known| known.model_type).join(", ");
    let expected = format!(
        "the families are {known}, and the text models of {with_vision} (its `architectures` are \
         {classes:?})"
    );
    Err(config.refuse("model_type", model_type, expected))
}
