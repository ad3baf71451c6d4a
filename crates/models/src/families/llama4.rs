//! Llama 4's text model: blocks with RoPE and without, and experts beside a shared one.

use super::decoder::{Decoder, Defaults};
use super::mixture::Mixture;
use super::mlp::Mlp;
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Joint, Rule};

pub(super) const FAMILY: Family = Family { model_type: "llama4_text", build };

const DEFAULTS: Defaults = Defaults {
    vocabulary: 202_048,
    positions: 131_072,
    depth: 48,
    width: 5120,
    hidden: 8192,
    heads: 40,
    shared_heads: Some(8),
    head_dim: Some(128),
    rope_base: 500_000.0,
    epsilon: 1e-5,
    ..llama::DEFAULTS
};

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(&["cache_implementation", "for_llm_compressor"]);
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    decoder.read_attention_bias(config)?;
    attention(config, &mut decoder)?;

    let (mlp, experts) = (decoder.mlp(), ("num_local_experts", 16));
    let mut mixture =
        Mixture::read(config, [experts, ("num_experts_per_tok", 1)], mlp.hidden, mlp.activation)?;
    (mixture.module, mixture.router_module) = ("feed_forward", "router");
    (mixture.router.rule, mixture.router.normalises) = (Rule::Sigmoid, false);
    (mixture.experts.shares_input, mixture.experts.joint) = (true, Joint::Transposed);
    mixture.shared = Some(Mlp { module: "shared_expert", ..mlp });
    let hidden = config.size("intermediate_size_mlp", 16384)?;
    decoder.mlps().for_each(|mlp| (mlp.module, mlp.hidden) = ("feed_forward", hidden));
    let step = config.size("interleave_moe_layer_step", 1)?;
    let listed: Option<Vec<usize>> = config.optional("moe_layers")?;
    decoder.set_mixture(&mixture, |block| {
        listed.as_ref().map_or((block + 1) % step == 0, |listed| listed.contains(&block))
    });
    decoder.build(options)
}

fn attention(config: &mut Config, decoder: &mut Decoder) -> Result<()> {
    // Within its first chunk a text attends as usual, and its temperature is 1.
    config.ignore(&["attn_scale", "attn_temperature_tuning", "layer_types"]);
    let chunk = config.window("attention_chunk_size", 8192)?.unwrap_or(usize::MAX);
    let most = chunk.min(config.count("floor_scale", 8192, u32::MAX as usize)?);
    decoder.outline.positions = decoder.outline.positions.min(most);

    let (depth, period) = (decoder.blocks.len(), config.size("no_rope_layer_interval", 4)?);
    // Despite its name, it has a 1 for each block with RoPE.
    let listed: Vec<u8> = config.or("no_rope_layers", vec![])?;
    if (1..depth).contains(&listed.len()) {
        let expected = format!("`no_rope_layers` lists {} blocks", listed.len());
        return Err(config.refuse("num_hidden_layers", depth, expected));
    }
    let has_norms = config.or("use_qk_norm", true)?;
    for (block, attention) in decoder.attentions().enumerate() {
        let turns = listed.get(block).map_or((block + 1) % period != 0, |own| *own != 0);
        attention.heads.rope.take_if(|_| !turns);
        attention.heads.rope.iter_mut().for_each(|rope| rope.is_interleaved = true);
        attention.has_bare_norms = has_norms && turns;
    }
    Ok(())
}
