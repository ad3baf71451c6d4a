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
use crate::{Error, Planner, Profile};

/// The shape of Qwen2.5-0.5B. Its vocabulary is large for its weights.
const QWEN_HALF_B: &str = r#"{"model_type": "qwen2", "vocab_size": 151936,
    "max_position_embeddings": 32768, "num_hidden_layers": 24, "hidden_size": 896,
    "intermediate_size": 4864, "num_attention_heads": 14, "num_key_value_heads": 2,
    "tie_word_embeddings": true}"#;

/// Those of a large model's weights.
const ROW_BITS: usize = 17;

fn shape(name: &str) -> &'static str {
    presets::SHAPES.iter().find(|(known, _)| *known == name).unwrap().1
}

fn blank_commitment(config: &str, context: Option<usize>) -> Commitment {
    let architecture = Architecture::compile(config, context, Precision::STANDARD).unwrap();
    let program = architecture.program();
    let shapes = (0..program.stages()).flat_map(|stage| program.weight_shapes(stage));
    let shapes = shapes.chain([Commitment::secret_tiling(ROW_BITS).shape]);
    let rows = vec![[0; 32]; shapes.map(|shape| Tiling::new(&shape, ROW_BITS).tiles()).sum()];
    let file = Commitment::encode(&Description::default(), program, ROW_BITS, &rows);
    Commitment::from_bytes(&file).unwrap()
}

fn is_well_within(outline: &Outline) -> bool {
    budget::cost(outline, budget::least_allowance(outline) / 3 * 2).is_ok()
}

/// With the widest rows that a CPU picks. The past is so many passages of the prompt.
fn fits_well(
    config: &str,
    [passages, prompt_len, new]: [usize; 3],
    decoding: Decoding,
    stages_a_segment: usize,
) -> bool {
    let commitment = blank_commitment(config, Some(32768).filter(|_| passages > 0));
    let stages = commitment.program().stages();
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
    is_well_within(&Outline::new(&commitment, &statement, &layout, &earlier).unwrap())
}

#[test]
fn a_gpu_takes_longer_rows_for_larger_proofs_and_they_stay_well_within_the_budget() {
    // The tokens and the gibibytes, and then the row bits and whether the weights stay.
    let cases = [
        (shape("llama-3.1-8b"), [64, 64], 139, (17, true)),
        (shape("llama-3.1-8b"), [512, 512], 139, (18, true)),
        (shape("llama-3.1-8b"), [512, 512], 24, (17, false)),
        (shape("llama-3.1-8b"), [8000, 192], 79, (18, false)),
        (shape("llama-3.1-8b"), [32000, 700], 139, (19, true)),
        (QWEN_HALF_B, [1, 16000], 139, (19, true)),
    ];
    for (config, [prompt_len, new], gibibytes, expected) in cases {
        let commitment = blank_commitment(config, Some(32768));
        let profile = Profile { name: "GPU".into(), has_own_memory: true, memory: gibibytes << 30 };
        let request = Statement::request(commitment.id(), vec![1; prompt_len], new);
        let statement = crate::longest(&request);
        let planned = Planner::new(&commitment, profile).plan_after(&statement, None).unwrap();
        let case = format!("{prompt_len} + {new} in {gibibytes} GiB: {:?}", planned.layout);
        assert_eq!((planned.layout.row_bits, planned.keeps_weights), expected, "{case}");
        let outline = Outline::new(&commitment, &statement, &planned.layout, &[]).unwrap();
        assert!(is_well_within(&outline), "{case}");
    }
}

#[test]
fn real_shapes_use_at_most_two_thirds_of_the_least_budget() {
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
        (shape("qwen3.5-27b"), [0, 1, 1], Decoding::Greedy, 1),
        (shape("qwen3.5-27b"), [0, 1000, 24], sampled, 1),
        (shape("qwen3.5-27b"), [32, 32767, 1], sampled, 4),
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
