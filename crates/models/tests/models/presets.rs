//! The random models that benchmarks and other crates' tests rest on.

use std::collections::BTreeSet;

use sworn_models::presets::{self, SHAPES, TINY_GPT2, TINY_LLAMA, TINY_MIXTURES, TINY_OTHERS};
use sworn_models::{Architecture, Precision};
use sworn_program::interpreter;

#[test]
fn tiny_models_stay_in_range_and_answer_variously() {
    let configs = [TINY_GPT2, TINY_LLAMA]
        .into_iter()
        .chain(TINY_OTHERS)
        .chain(TINY_MIXTURES)
        .chain(presets::TINY_LINEAR);
    for (config, seed) in configs.flat_map(|at| [(at, 0), (at, 1)]) {
        let model = presets::tiny(config, seed);
        let graph = model.program().graph();
        let tokens: Vec<_> =
            (0..graph.context).map(|at| (at * 7 % graph.vocabulary) as u32).collect();
        let weights = model.entries().unwrap();
        let stages = interpreter::run(model.program(), &weights, &tokens, tokens.len()).unwrap();
        let logits = &stages.last().unwrap().last().unwrap().entries;
        let best = |row: &[i128]| (0..row.len()).max_by_key(|&id| row[id]);
        let answers: BTreeSet<_> = logits.chunks(graph.vocabulary).map(best).collect();
        assert!(answers.len() >= 5, "{answers:?}");
    }
}

#[test]
fn real_shapes_have_one_kind_of_block_for_each_form_and_their_models_sizes() {
    // Millions, with the head counted apart from the embedding.
    let sizes: [_; SHAPES.len()] = [
        28418, 163, 20914, 162, 6738, 13015, 8029, 70552, 400711, 163, 1418, 13110, 32763, 30531,
        26895,
    ];
    for ((name, config), millions) in SHAPES.into_iter().zip(sizes) {
        let architecture = Architecture::compile(config, None, Precision::STANDARD).unwrap();
        let blocks = match name {
            "gemma-3-27b" | "gpt-oss-20b" | "qwen3.5-27b" => 2,
            "llama-4-maverick" => 3,
            _ => 1,
        };
        assert_eq!(architecture.program().graph().kinds.len(), 2 + blocks, "{name}");
        assert_eq!(architecture.program().parameters() / 1_000_000, millions, "{name}");
        let cut =
            Architecture::compile(&presets::with_blocks(config, 3), None, Precision::STANDARD);
        assert_eq!(cut.unwrap().program().stages(), 5, "{name}");
    }
}

#[test]
fn the_thread_count_changes_no_weight() {
    let config = r#"{"model_type": "gpt2", "vocab_size": 300, "n_layer": 1, "n_embd": 132}"#;
    let model = presets::tiny(config, 0);
    let [alone, together] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| model.entries().unwrap())
    });
    assert!(alone == together);
}
