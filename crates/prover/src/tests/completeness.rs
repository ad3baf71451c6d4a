//! What was generated can be proved, under any layout.

use sworn_verifier::{Layout, Stop};

use super::support::{
    FAMILIES, MAIN_FAMILIES, Model, SEEDED, generate, layout, prove, thrifty_layout, verdict,
};
use crate::Randomness;

#[test]
fn honest_proofs_verify_at_every_length() {
    for config in MAIN_FAMILIES {
        let mut prover = Model::tiny(config, 1).prover();
        for (prompt, new) in [(1, 1), (2, 1), (1, 2), (9, 8), (60, 5), (1, 69)] {
            let statement = generate(&mut prover, prompt, new);
            let layout = prover.layout(&statement).unwrap();
            let proof = prover.prove(&statement, &layout, Randomness::System).unwrap();
            assert_eq!(verdict(&prover, &proof), Ok(statement));
        }
    }
}

#[test]
fn honest_proofs_verify_under_every_kind_of_layout() {
    for config in MAIN_FAMILIES {
        let model = Model::tiny(config, 2);
        let mut prover = model.prover();
        let statement = generate(&mut prover, 7, 5);
        let usual = layout(&model.program);
        let layouts = [
            Layout { segments: vec![1, 1, 1, 1], ..usual.clone() },
            Layout { segments: vec![2, 2], tree_bits: 10, ..usual.clone() },
            Layout { segments: vec![3, 1], row_bits: 2, tile_bits: 1, ..usual.clone() },
            Layout { row_bits: 11, digit_bits: 8, tile_bits: 7, ..usual.clone() },
            Layout { row_bits: 4, digit_bits: 14, tile_bits: 10, ..usual.clone() },
            Layout { exports: false, short_decays: true, tree_bits: 8, ..usual.clone() },
            Layout {
                segments: vec![3, 1],
                cuts: vec![1, 5, 6, 9],
                ..thrifty_layout(&model.program)
            },
        ];
        for layout in layouts {
            let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
            assert_eq!(verdict(&prover, &proof).as_ref(), Ok(&statement), "{layout:?}");
        }
    }
}

#[test]
fn pairs_are_proved_in_pieces_where_they_pass_a_trees_size() {
    let five_heads = r#"{"model_type": "gpt2", "vocab_size": 7, "n_positions": 16, "n_layer": 2,
        "n_embd": 10, "n_head": 5, "n_inner": 3}"#;
    for (config, prompt) in [(five_heads, 7), (five_heads, 10), (FAMILIES[1], 9)] {
        let model = Model::tiny(config, 2);
        let mut prover = model.prover();
        let statement = generate(&mut prover, prompt, 1);
        let layout = Layout { tree_bits: 8, ..layout(&model.program) };
        let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
        assert_eq!(verdict(&prover, &proof), Ok(statement));
    }
}

#[test]
fn a_text_that_stops_at_its_end_token_is_proved() {
    let mut model = Model::tiny(FAMILIES[1], 3);
    let free = generate(&mut model.prover(), 4, 6);
    model.end_tokens = vec![free.completion()[2]];
    let mut prover = model.prover();
    let statement = generate(&mut prover, 4, 6);
    assert!(statement.completion().len() <= 3 && free.tokens.starts_with(&statement.tokens));
    assert_eq!(statement.stop(prover.key().commitment()), Some(Stop::EndToken));
    let proof = prove(&mut prover, &statement);
    assert_eq!(verdict(&prover, &proof), Ok(statement));
}
