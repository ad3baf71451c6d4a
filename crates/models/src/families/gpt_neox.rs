//! GPT-NeoX and Pythia: RoPE on a part of each head, LayerNorm, and attention beside the MLP.

use super::Family;
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;
use crate::layers::{Attention, Dense, Rope};
use crate::outline::{Norm, Outline};
use crate::tables::Activation;

pub(super) const FAMILY: Family = Family { model_type: "gpt_neox", build };

const INERT: &[&str] = &[
    "attention_dropout",
    "attention_probs_dropout_prob",
    "classifier_dropout",
    "hidden_dropout",
    "hidden_dropout_prob",
];

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    config.ignore(INERT);
    let width = config.size("hidden_size", 6144)?;
    let head_count = config.divisor("num_attention_heads", 64, width)?;
    let head_dim = width / head_count;
    config.only("head_dim", head_dim)?;
    let positions = config.or("max_position_embeddings", 2048)?;
    let rope =
        Rope::partial_from_config(config, ["rotary_emb_base", "rotary_pct"], head_dim, positions)?;
    let scale = rope.score_scale / libm::sqrt(head_dim as f64);
    let activation = config.or("hidden_act", Activation::Gelu)?;
    let attention_bias = config.or("attention_bias", true)?;
    let is_parallel = config.or("use_parallel_residual", true)?;
    let norm = Norm::Layer { epsilon: config.epsilon("layer_norm_eps", 1e-5)? };
    let vocabulary = config.size("vocab_size", 50432)?;

    let mut model = Builder::new(Outline { vocabulary, width, positions, norm }, options)?;
    let heads = model.heads(head_count, head_count, head_dim, Some(rope));
    let hidden = model.axis(config.size("intermediate_size", 24576)?);

    let stream = model.embed_tokens("gpt_neox.embed_in");
    model.hand_on(&stream);

    for block in 0..config.depth("num_hidden_layers", 44)? {
        let module = |name| format!("gpt_neox.layers.{block}.{name}");
        let inputs = Dense::linear(module("attention.query_key_value"), attention_bias);
        let attention = Attention::new(inputs.split(head_count), scale);
        let output = Dense::linear(module("attention.dense"), attention_bias);
        let mlp = |name| Dense::linear(module(name), true);

        let stream = model.receive();
        let normed = model.normalise("attention norm", &module("input_layernorm"), &stream);
        let attended = model.attend(&heads, &attention, &normed);
        let stream = model.write("attention", &output, &attended, &stream);

        let norm = module("post_attention_layernorm");
        let normed = if is_parallel {
            normed.with_gains_of(&norm)
        } else {
            model.normalise("MLP norm", &norm, &stream)
        };
        let activated = model.activate(activation, &mlp("mlp.dense_h_to_4h"), &normed, hidden);
        let stream = model.write("MLP", &mlp("mlp.dense_4h_to_h"), &activated, &stream);
        model.hand_on(&stream);
    }

    let is_tied = config.or("tie_word_embeddings", false)?;
    let head = if is_tied { "gpt_neox.embed_in" } else { "embed_out" };
    model.head("gpt_neox.final_layer_norm", &Dense::linear(head, false));
    Ok(model)
}
