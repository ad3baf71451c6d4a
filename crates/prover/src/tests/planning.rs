//! The layout, and which weights stay on the device, follow the memory at hand.

use sworn_backend::Weight;
use sworn_models::{Architecture, Precision};
use sworn_verifier::plan::{Keys, Outline};
use sworn_verifier::{Decoding, Statement};

use super::support::{Device, FAMILIES, Model, SEEDED, generate, request, verdict};
use crate::{Error, Prover};

/// A model of zeros with so much memory, and the longest answer to a request.
fn planned(config: &str, memory: usize, [prompt, new]: [usize; 2]) -> (Prover<Device>, Statement) {
    let architecture = Architecture::compile(config, None, Precision::STANDARD).unwrap();
    let zeros = |_, _, entries| Weight::wide(vec![0; entries]);
    let mut prover = Model::new(architecture.program().clone(), zeros).prover();
    prover.memory = memory;
    let statement = crate::longest(&request(&prover, prompt, new, Decoding::Greedy));
    (prover, statement)
}

#[test]
fn a_window_of_128_in_4096_tokens_takes_a_tenth_of_the_pairs_with_their_padding() {
    let [windowed, whole] = ["128", "null"].map(|window| {
        let config = format!(
            r#"{{"model_type": "mistral", "vocab_size": 40, "max_position_embeddings": 4096,
            "num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 16,
            "num_attention_heads": 32, "num_key_value_heads": 8, "sliding_window": {window}}}"#
        );
        let (prover, statement) = planned(&config, 64 << 30, [4095, 1]);
        let layout = prover.layout(&statement).unwrap();
        let outline = Outline::new(prover.key().commitment(), &statement, &layout, &[]).unwrap();
        let segments = outline
            .plans()
            .flat_map(|plan| (0..layout.segments.len()).filter_map(move |at| plan.segment(at)));
        let columns = segments.flat_map(|segment| segment.trees()).flat_map(|tree| tree.columns);
        let of_decay = columns
            .filter(|own| matches!(own.keys, Keys::Lookup { lookup, .. } if lookup.flag.is_some()));
        of_decay.map(|column| column.cube.positions()).sum::<u64>()
    });
    assert!(whole > 32 << 23 && 10 * windowed <= whole, "{windowed} of {whole}");
}

#[test]
fn a_head_of_128k_ids_fits_one_memory_for_a_short_reply_and_a_long_one() {
    let config = FAMILIES[1].replace(": 43", ": 128256").replace(": 70", ": 8192");
    for new in [128, 2048, 8191] {
        let (prover, statement) = planned(&config, 4 << 30, [1, new]);
        assert_eq!(prover.layout(&statement).unwrap().cuts.is_empty(), new == 128);
    }
}

#[test]
fn too_little_memory_is_refused_with_the_least_that_is_enough() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut roomy = model.prover();
    let statement = generate(&mut roomy, 60, 10);
    assert_eq!(roomy.layout(&statement).unwrap().segments, [4]);
    let within = |bytes| {
        let mut prover = model.prover();
        prover.limit_memory(bytes);
        prover
    };
    let Err(Error::TooLittleMemory { needed, .. }) = within(1000).layout(&statement) else {
        panic!("nothing fits in a kilobyte");
    };
    assert!(within(needed - 1).layout(&statement).is_err());

    let mut prover = within(needed);
    let layout = prover.layout(&statement).unwrap();
    assert!(layout.segments.len() > 1);
    let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
    assert!(prover.weights.is_empty(), "the weights were streamed");
    assert_eq!(proof, roomy.prove(&statement, &layout, SEEDED).unwrap());
    assert_eq!(roomy.weights.len(), 4);
    assert_eq!(verdict(&prover, &proof), Ok(statement));
}

#[test]
fn streamed_weights_give_the_same_text() {
    let model = Model::tiny(FAMILIES[0], 1);
    let (mut roomy, mut tight) = (model.prover(), model.prover());
    tight.limit_memory(1000);
    assert_eq!(generate(&mut tight, 5, 9), generate(&mut roomy, 5, 9));
    assert_eq!((tight.weights.len(), roomy.weights.len()), (0, 4));
}
