//! GPT-2: learned positions, LayerNorm, fused queries, keys and values, and a plain MLP.

use super::Family;
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Attention, Dense};
use crate::outline::{Norm, Outline};
use crate::tables::Activation;

pub(super) const FAMILY: Family = Family { model_type: "gpt2", build };

const INERT: &[&str] = &[
    "attn_pdrop",
    "embd_pdrop",
    "n_ctx",
    "reorder_and_upcast_attn",
    "resid_pdrop",
    "summary_activation",
    "summary_first_dropout",
    "summary_proj_to_labels",
    "summary_type",
    "summary_use_proj",
];

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(INERT);
    config.ignore_at("n_special", 0);
    config.ignore_at("predict_special_tokens", true);
    config.only("add_cross_attention", false)?;
    // The names that other families use override GPT-2's own.
    let [width, positions, head_count, depth] = [
        ("hidden_size", "n_embd"),
        ("max_position_embeddings", "n_positions"),
        ("num_attention_heads", "n_head"),
        ("num_hidden_layers", "n_layer"),
    ]
    .map(|(general, own)| config.either(general, own));
    let (width, positions) = (config.size(width, 768)?, config.size(positions, 1024)?);
    let head_count = config.divisor(head_count, 12, width)?;
    let head_dim = width / head_count;
    let activation = config.or("activation_function", Activation::GeluNew)?;
    let scales_by_dim = config.or("scale_attn_weights", true)?;
    let scales_by_depth = config.or("scale_attn_by_inverse_layer_idx", false)?;
    let norm = Norm::Layer { epsilon: config.epsilon("layer_norm_epsilon", 1e-5)? };
    let vocabulary = config.size("vocab_size", 50257)?;

    let mut model = Builder::new(Outline { vocabulary, width, positions, norm }, options)?;
    let heads = model.heads(head_count, head_count, head_dim, None);
    let hidden = model.axis(config.size("n_inner", 4 * width)?);

    let tokens = model.embed_tokens("transformer.wte");
    let positions = model.embed_positions("transformer.wpe", 0..positions);
    let stream = model.add("embedding", &[&tokens, &positions]);
    model.hand_on(&stream);

    for block in 0..config.depth(depth, 12)? {
        let module = |name| format!("transformer.h.{block}.{name}");
        let dense = |name| Dense::conv1d(module(name));
        let by_dim = if scales_by_dim { libm::sqrt(head_dim as f64) } else { 1.0 };
        let by_depth = if scales_by_depth { block as f64 + 1.0 } else { 1.0 };

        let stream = model.receive();
        let normed = model.normalise("attention norm", &module("ln_1"), &stream);
        let attention = Attention::new(dense("attn.c_attn").split(1), 1.0 / (by_dim * by_depth));
        let attended = model.attend(&heads, &attention, &normed);
        let stream = model.write("attention", &dense("attn.c_proj"), &attended, &stream);

        let normed = model.normalise("MLP norm", &module("ln_2"), &stream);
        let activated = model.activate(activation, &dense("mlp.c_fc"), &normed, hidden);
        let stream = model.write("MLP", &dense("mlp.c_proj"), &activated, &stream);
        model.hand_on(&stream);
    }

    let head = if config.or("tie_word_embeddings", true)? { "transformer.wte" } else { "lm_head" };
    model.head("transformer.ln_f", &Dense::linear(head, false));
    Ok(model)
}
