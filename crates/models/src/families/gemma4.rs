//! Gemma 4 as its 31B and 26B-A4B are: Gemma 3 with norms of values, a factor for each block's
//! result, heads of their own in the blocks that have no window, and perhaps experts.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::beside_experts::BesideExperts;
use super::block::{Inputs, Norms};
use super::decoder::{Decoder, Defaults};
use super::feed_forward::FeedForward;
use super::layer_types::periodic_windows;
use super::mixture::Mixture;
use super::{Family, gemma, gemma2};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{ByLayerType, NormSpan, Rope};

pub(super) const FAMILY: Family = Family { model_type: "gemma4_text", build };

const DEFAULTS: Defaults =
    Defaults { vocabulary: 262_144, positions: 131_072, depth: 30, ..gemma2::DEFAULTS };

/// Each matters only with a part that is refused or absent.
const INERT: &[&str] = &[
    "expert_intermediate_size",
    "moe_intermediate_size",
    "num_experts",
    "top_k_experts",
    "use_double_wide_mlp",
    "vocab_size_per_layer_input",
];
const PER_LAYER: &str = "per_layer_config";

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    refuse_other_forms(config)?;
    let mut decoder = Decoder::without_rope(config, &DEFAULTS)?;
    gemma::adapt(&mut decoder, config, 0.0)?;
    let depth = decoder.blocks.len();
    let mut is_windowed = periodic_windows(config, depth, 6)?;
    // transformers takes the last block's window away, whatever `layer_types` says.
    is_windowed[depth - 1] = false;
    decoder.set_windows(config.window("sliding_window", 512)?, &is_windowed);

    let keys_are_values = config.or("attention_k_eq_v", false)?;
    let global = global_heads(config, &is_windowed, keys_are_values)?;
    let local = decoder.blocks[0].attention.heads.clone();
    let shared = global.num_key_value_heads.unwrap_or(local.shared);
    if shared == 0 || !local.queries.is_multiple_of(shared) {
        let expected = format!("it must divide {}", local.queries);
        return Err(config.refuse("num_global_key_value_heads", shared, expected));
    }
    let dims = ByLayerType { sliding: local.dim, full: global.head_dim.unwrap_or(local.dim) };
    let ropes = Rope::proportional_from_config(config, &dims, decoder.outline.positions)?;

    for (block, is_windowed) in decoder.blocks.iter_mut().zip(is_windowed) {
        (block.norms, block.scales_stream) = (Norms::Around, true);
        let attention = &mut block.attention;
        (attention.norms, attention.normalises_values) = (Some(NormSpan::Head), true);
        // Scores are not divided, so queries are as large as keys, whose step is four times theirs.
        (attention.score_divisor, attention.key_scale) = (1.0, 4.0);
        attention.heads.rope = Some(ropes.of(is_windowed).clone());
        if !is_windowed {
            (attention.heads.shared, attention.heads.dim) = (shared, dims.full);
            attention.inputs =
                if keys_are_values { Inputs::KeysAsValues } else { Inputs::Separate };
        }
    }
    if config.or("enable_moe_block", false)? {
        add_experts(config, &mut decoder)?;
    }
    config.ignore(INERT);
    decoder.logit_cap = gemma2::soft_cap(config, "final_logit_softcapping", None)?;
    decoder.build(options)
}

fn add_experts(config: &mut Config, decoder: &mut Decoder) -> Result<()> {
    let (mlp, hidden) = (decoder.mlp(), config.size("moe_intermediate_size", 0)?);
    let fields = [("num_experts", 0), ("top_k_experts", 0)];
    let both =
        BesideExperts { mixture: Mixture::read(config, fields, hidden, mlp.activation)?, mlp };
    for block in &mut decoder.blocks {
        block.feed_forward = FeedForward::BesideExperts(both.clone());
    }
    Ok(())
}

fn refuse_other_forms(config: &mut Config) -> Result<()> {
    for (field, default) in [("hidden_size_per_layer_input", 256), ("num_kv_shared_layers", 0)] {
        if let value @ 1.. = config.or::<usize>(field, default)? {
            let expected = "only 0 is, as in Gemma 4's 31B and not its E2B or E4B";
            return Err(config.refuse(field, value, expected));
        }
    }
    config.only("use_bidirectional_attention", "vision".to_owned())
}

/// Where a block's heads differ from the model's.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnHeads {
    head_dim: Option<usize>,
    num_key_value_heads: Option<usize>,
}

/// Those of the blocks with no window. Published checkpoints state them once, and transformers
/// saves them for each such block.
fn global_heads(
    config: &mut Config,
    is_windowed: &[bool],
    keys_are_values: bool,
) -> Result<OwnHeads> {
    if config.is_null(PER_LAYER) {
        return Ok(OwnHeads::default());
    }
    let stated = config.peek(PER_LAYER).cloned();
    let Some(by_name) = config.optional::<BTreeMap<String, OwnHeads>>(PER_LAYER)? else {
        let shared = config.optional("num_global_key_value_heads")?;
        return Ok(OwnHeads {
            head_dim: Some(config.size("global_head_dim", 512)?),
            num_key_value_heads: shared.filter(|_| keys_are_values),
        });
    };
    let global = by_name.values().next().copied().unwrap_or_default();
    let found: BTreeMap<_, _> =
        by_name.iter().map(|(name, own)| (name.parse().ok(), *own)).collect();
    let full = (0..is_windowed.len()).filter(|block| !is_windowed[*block]);
    if !found.is_empty() && found != full.map(|block| (Some(block), global)).collect() {
        let expected = "it must list just the blocks of full attention, all alike";
        return Err(config.refuse(PER_LAYER, stated, expected));
    }
    Ok(global)
}
