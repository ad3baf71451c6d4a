//! DeepSeek-V3 and Kimi K2: latent attention, and after the first blocks, experts in groups beside
//! a shared one.

use super::block::{HeadLayout, Inputs};
use super::decoder::{Decoder, Defaults};
use super::mixture::Mixture;
use super::mlp::Mlp;
use super::{Family, llama};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Latent, Rope, Rule};

pub(super) const FAMILY: Family = Family { model_type: "deepseek_v3", build };
pub(super) const KIMI: Family = Family { model_type: "kimi_k2", build };

const DEFAULTS: Defaults = Defaults {
    vocabulary: 129_280,
    positions: 4096,
    depth: 61,
    width: 7168,
    hidden: 18432,
    heads: 128,
    shared_heads: Some(128),
    ..llama::DEFAULTS
};

/// They are for training, for a second head, or follow from other fields.
const INERT: &[&str] = &[
    "auto_map",
    "aux_loss_alpha",
    "ep_size",
    "head_dim",
    "num_mtp_layers",
    "num_nextn_predict_layers",
    "pretraining_tp",
    "qk_head_dim",
    "seq_aux",
];

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(INERT);
    let mut decoder = Decoder::without_rope(config, &DEFAULTS)?;
    attention(config, &mut decoder)?;
    let mixture = mixture(config, decoder.mlp())?;
    let first = config.or("first_k_dense_replace", 3)?;
    decoder.set_mixture(&mixture, |block| block >= first);
    decoder.build(options)
}

fn attention(config: &mut Config, decoder: &mut Decoder) -> Result<()> {
    let HeadLayout { queries, shared, .. } = decoder.blocks[0].attention.heads;
    if shared != queries {
        return Err(config.refuse("num_key_value_heads", shared, format!("only {queries} is")));
    }
    let has_query_rank = !config.is_null("q_lora_rank");
    let latent = Latent {
        query_rank: has_query_rank.then(|| config.size("q_lora_rank", 1536)).transpose()?,
        key_rank: config.size("kv_lora_rank", 512)?,
        still_dim: config.size("qk_nope_head_dim", 128)?,
        value_dim: config.size("v_head_dim", 128)?,
        has_bias: config.or("attention_bias", false)?,
    };
    let (dim, positions) = (config.size("qk_rope_head_dim", 64)?, decoder.outline.positions);
    let mut rope = Rope::from_config(config, DEFAULTS.rope_base, dim, positions)?;
    rope.is_interleaved =
        !config.is_null("rope_interleave") && config.or("rope_interleave", true)?;
    let score_divisor = libm::sqrt((latent.still_dim + dim) as f64) / rope.latent_score_scale;
    for attention in decoder.attentions() {
        (attention.heads.dim, attention.heads.rope) = (dim, Some(rope.clone()));
        (attention.inputs, attention.output_bias) = (Inputs::Latent(latent), latent.has_bias);
        attention.score_divisor = score_divisor;
    }
    Ok(())
}

fn mixture(config: &mut Config, mlp: Mlp) -> Result<Mixture> {
    // transformers assumes these, and the checkpoints' own code reads them.
    config.only("moe_layer_freq", 1)?;
    config.only("scoring_func", "sigmoid".to_owned())?;
    config.only("topk_method", "noaux_tc".to_owned())?;
    let experts = (config.either("num_local_experts", "n_routed_experts"), 256);
    let hidden = config.size("moe_intermediate_size", 2048)?;
    let mut mixture =
        Mixture::read(config, [experts, ("num_experts_per_tok", 8)], hidden, mlp.activation)?;
    let router = &mut mixture.router;
    let groups = config.divisor("n_group", 8, router.experts)?;
    let (kept, size) = (config.count("topk_group", 4, groups)?, router.experts / groups);
    if size < 2 || kept * size < router.choices {
        let expected =
            format!("each needs two experts, and the {kept} that are kept need {}", router.choices);
        return Err(config.refuse("n_group", groups, expected));
    }
    router.rule = Rule::Corrected { groups, kept };
    router.normalises = !config.is_null("norm_topk_prob") && config.or("norm_topk_prob", true)?;
    mixture.experts.scale = config.within("routed_scaling_factor", 2.5, 0.01..=100.0)?;
    let hidden = hidden * config.count("n_shared_experts", 1, 64)?;
    Ok(Mixture { shared: Some(Mlp { module: "shared_experts", hidden, ..mlp }), ..mixture })
}
