//! Honest proofs of real shapes stay well within the verifier's budget of work.
//!
//! That work and a proof's size follow from the plan, so they are counted with no proof.

use sworn_math::Tiling;
use sworn_models::{Architecture, Precision, presets};
use sworn_program::{Graph, Op, Program, Range, Rotation};
use sworn_verifier::plan::{Outline, Passage};
use sworn_verifier::{
    Commitment, Decoding, Description, Layout, Past, ProofId, Rejection, Sampling, Statement,
    budget,
};

use super::every_operation;
use super::support::{Model, request, sampling};
use crate::Error;

/// The shape of Qwen2.5-0.5B. Its vocabulary is large for its weights.
const QWEN_HALF_B: &str = r#"{"model_type": "qwen2", "vocab_size": 151936,
    "max_position_embeddings": 32768, "num_hidden_layers": 24, "hidden_size": 896,
    "intermediate_size": 4864, "num_attention_heads": 14, "num_key_value_heads": 2,
    "tie_word_embeddings": true}"#;

/// With the widest rows that the prover picks, which make the smallest files. The past is so many
/// passages of the prompt.
fn fits_well(
    config: &str,
    [passages, prompt_len, new]: [usize; 3],
    decoding: Decoding,
    stages_a_segment: usize,
) -> bool {
    const ROW_BITS: usize = 17;
    let architecture =
        Architecture::compile(config, Some(32768).filter(|_| passages > 0), Precision::STANDARD)
            .unwrap();
    let (program, stages) = (architecture.program(), architecture.program().stages());
    let shapes = (0..stages).flat_map(|stage| program.weight_shapes(stage));
    let shapes = shapes.chain([Commitment::secret_tiling(ROW_BITS).shape]);
    let rows = vec![[0; 32]; shapes.map(|shape| Tiling::new(&shape, ROW_BITS).tiles()).sum()];
    let file = Commitment::encode(&Description::default(), program, ROW_BITS, &rows);
    let commitment = Commitment::from_bytes(&file).unwrap();

    let request = Statement::request(commitment.id(), vec![1; prompt_len], new);
    let len = (prompt_len - 1) / passages.max(1);
    let passage = |at| Passage { start: at * len, len, kept: len, row_bits: ROW_BITS };
    let earlier: Vec<_> = (0..passages).map(passage).collect();
    let past = (passages > 0).then(|| Past { proof: ProofId::of(&[]), tokens: passages * len });
    let statement = crate::longest(&Statement { decoding, past, ..request });
    let segments = Vec::from_iter(0..stages).chunks(stages_a_segment).map(<[_]>::len).collect();
    let layout = Layout {
        exports: true,
        least_projected: Some(256),
        ..Layout::plain(segments, [ROW_BITS, 22, 14, 27])
    };
    let outline = Outline::new(&commitment, &statement, &layout, &earlier).unwrap();
    budget::cost(&outline, budget::least_allowance(&outline) / 3 * 2).is_ok()
}

#[test]
fn real_shapes_use_at_most_two_thirds_of_the_least_budget() {
    let shape = |name| presets::SHAPES.iter().find(|(known, _)| *known == name).unwrap().1;
    let sampled = Decoding::Sample(Sampling {
        top_k: Some(40),
        top_p_millionths: Some(900_000),
        ..sampling(0.7, 1)
    });
    let cases = [
        (shape("llama-3.1-8b"), [0, 1, 1], Decoding::Greedy, 1),
        (shape("llama-3.1-8b"), [1, 32767, 1], Decoding::Greedy, 4),
        (shape("llama-3.1-8b"), [256, 32513, 1], sampled, 4),
        (shape("llama-3.1-8b"), [0, 8000, 100], Decoding::Greedy, usize::MAX),
        (shape("smollm2-135m"), [0, 1, 1000], sampled, 1),
        (shape("gemma-3-27b"), [0, 8000, 100], sampled, 1),
        (r#"{"model_type": "gemma2", "num_hidden_layers": 46}"#, [0, 1, 1], sampled, 1),
        (shape("gpt-oss-20b"), [0, 8000, 100], sampled, 1),
        (shape("qwen3-30b-a3b"), [0, 1, 1], Decoding::Greedy, 1),
        (QWEN_HALF_B, [0, 1, 4000], sampled, usize::MAX),
    ];
    for (config, tokens, decoding, stages_a_segment) in cases {
        assert!(
            fits_well(config, tokens, decoding, stages_a_segment),
            "{tokens:?} tokens of {config}"
        );
    }
}

#[test]
fn a_small_model_may_fill_the_longest_context_in_hundreds_of_passages() {
    let config = presets::TINY_LLAMA.replace(": 70", ": 262144");
    let architecture = Architecture::compile(&config, Some(1 << 18), Precision::STANDARD).unwrap();
    let zeros = |_, _, entries| sworn_backend::Weight::wide(vec![0; entries]);
    let mut prover = Model::new(architecture.program().clone(), zeros).prover();
    prover.memory = 40 << 30;
    let statement = crate::longest(&request(&prover, 1, (1 << 18) - 1, Decoding::Greedy));
    assert!(prover.layout(&statement).unwrap().cuts.len() > 200);
}

#[test]
fn a_request_that_no_verifier_would_accept_is_refused_before_its_first_token() {
    let mut graph = Graph { context: 1 << 18, ..every_operation::model().program.graph().clone() };
    graph.axes[2] = graph.context;
    graph.axes.push(512);
    let axes = [3, 4, 6].map(Graph::axis);
    let rotation = Op::Rotation(Rotation { axes, frequencies: vec![1; 512], fraction_bits: 4 });
    let mut block = sworn_program::Stage::default();
    let (input, turns) = (block.push("input", Op::Input), block.push("turns", rotation));
    let sum = (0..3).fold(turns, |x, _| block.push("sum", Op::Sum(x)));
    for x in [sum, input] {
        block.push("shift", Op::Shift { x, bits: 0, nearest: false, result: Range::signed(20) });
    }
    graph.kinds[1] = block;
    let zeros = |_, _, entries| sworn_backend::Weight::wide(vec![0; entries]);
    let mut prover = Model::new(Program::load(graph).unwrap(), zeros).prover();
    let refusal =
        prover.generate(request(&prover, 1, 200_000, Decoding::Greedy), |_| panic!("a token"));
    assert!(matches!(refusal, Err(Error::NotAllowed(Rejection::TooMuchWork))));
    assert!(prover.generate(request(&prover, 1, 2, Decoding::Greedy), |_| ()).is_ok());
}
