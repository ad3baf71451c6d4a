//! Honest proofs of real shapes stay well within the verifier's budget of work.
//!
//! That work and a proof's size follow from the plan, so they are counted with no proof.

use std::convert::Infallible;

use sworn_math::{Encoding, Scalar, Tiling};
use sworn_models::{Architecture, Precision, presets};
use sworn_verifier::channel::{Budget, Channel, Clear, Points, Secrets, Sum};
use sworn_verifier::plan::Plan;
use sworn_verifier::{Commitment, Decoding, Description, Layout, Sampling, Statement, protocol};

/// The shape of Qwen2.5-0.5B. Its vocabulary is large for its weights, so noise costs it the most.
const QWEN_HALF_B: &str = r#"{"model_type": "qwen2", "vocab_size": 151936,
    "max_position_embeddings": 32768, "num_hidden_layers": 24, "hidden_size": 896,
    "intermediate_size": 4864, "num_attention_heads": 14, "num_key_value_heads": 2,
    "tie_word_embeddings": true}"#;

#[derive(Default)]
struct Meter {
    draws: u64,
    words: usize,
    work: usize,
}

impl Meter {
    fn blanks<T: Clone + Default>(&mut self, count: usize) -> Result<Vec<T>, Infallible> {
        self.words += count;
        Ok(vec![T::default(); count])
    }
}

impl Channel for Meter {
    type Error = Infallible;

    fn points(&mut self, _: Points, count: usize) -> Result<Vec<Encoding>, Infallible> {
        self.blanks(count)
    }

    fn masked(&mut self, _: Secrets, count: usize) -> Result<Vec<Scalar>, Infallible> {
        self.blanks(count)
    }

    fn clear(&mut self, _: Clear, count: usize) -> Result<Vec<Scalar>, Infallible> {
        self.blanks(count)
    }

    fn begin(&mut self, _: Sum) -> Result<(), Infallible> {
        Ok(())
    }

    /// Claims at one point are merged, so no two may be equal.
    fn challenge(&mut self) -> Scalar {
        self.draws += 1;
        self.draws.into()
    }

    fn spend(&mut self, products: usize) -> Result<(), Infallible> {
        self.work += products;
        Ok(())
    }
}

/// With the widest rows that the prover picks, which make the smallest files.
fn share_of_budget(
    config: &str,
    [prompt_len, new]: [usize; 2],
    decoding: Decoding,
    stages_a_segment: usize,
) -> f64 {
    const ROW_BITS: usize = 17;
    let architecture = Architecture::compile(config, None, Precision::STANDARD).unwrap();
    let (program, stages) = (architecture.program(), architecture.program().stages());
    let shapes = (0..stages).flat_map(|stage| program.weight_shapes(stage));
    let rows = vec![[0; 32]; shapes.map(|shape| Tiling::new(&shape, ROW_BITS).tiles()).sum()];
    let file = Commitment::encode(&Description::default(), program, ROW_BITS, &rows);
    let commitment = Commitment::from_bytes(&file).unwrap();

    let statement = Statement {
        model_id: commitment.id(),
        tokens: vec![1; prompt_len + new],
        prompt_len,
        max_new_tokens: new,
        ignore_eos: true,
        decoding,
        nonce: None,
    };
    let segments = Vec::from_iter(0..stages).chunks(stages_a_segment).map(<[_]>::len).collect();
    let layout =
        Layout { segments, row_bits: ROW_BITS, digit_bits: 22, tile_bits: 14, tree_bits: 27 };
    let (plan, mut meter) =
        (Plan::new(&commitment, &statement, &layout).unwrap(), Meter::default());
    let Ok(boundaries) = protocol::boundaries(&plan, &mut meter);
    for index in 0..layout.segments.len() {
        let Ok(_) = protocol::segment(&plan.segment(index), &boundaries, &mut meter);
    }
    meter.work as f64 / Budget::allowance(&commitment, 32 * meter.words) as f64
}

#[test]
fn real_shapes_use_at_most_half_of_the_budget() {
    let shape = |name| presets::SHAPES.iter().find(|(known, _)| *known == name).unwrap().1;
    let sampled =
        Decoding::Sample(Sampling { temperature_millionths: 700_000, seed: 1, top_k: Some(40) });
    let cases = [
        (shape("llama-3.1-8b"), [1, 1], Decoding::Greedy, 1),
        (shape("llama-3.1-8b"), [8000, 100], Decoding::Greedy, usize::MAX),
        (shape("smollm2-135m"), [1, 1000], sampled, 1),
        (QWEN_HALF_B, [1, 4000], sampled, usize::MAX),
    ];
    for (config, tokens, decoding, stages_a_segment) in cases {
        let share = share_of_budget(config, tokens, decoding, stages_a_segment);
        assert!(share > 0.0 && share < 0.5, "{share} for {tokens:?} tokens of {config}");
    }
}
