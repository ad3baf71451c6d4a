//! Cached decoding, the witness and the interpreter give the same integers and the same errors.

use sworn_backend::{Forward, Weight};
use sworn_program::circuit::Lengths;
use sworn_program::{Method, Op, Program, Rule};

use super::every_operation;
use super::support::{
    FAMILIES, Model, SEEDED, every_form, generate, greedy, layout, prompt, prove, try_generate,
    verdict,
};
use crate::Error;
use crate::forward::{Pass, Schedule, kept};

/// The last is the tiny models' whole context.
const TEXT_LENGTHS: [usize; 5] = [2, 3, 17, 65, 70];

#[test]
fn cached_decoding_gives_the_interpreters_logits() {
    for config in every_form() {
        let model = Model::tiny(config, 4);
        let mut prover = model.prover();
        for len in TEXT_LENGTHS {
            let statement = generate(&mut prover, len.div_ceil(3), len - len.div_ceil(3));
            let (rows, replies) = (&statement.tokens[..len - 1], statement.completion());
            let stages = model.interpret(rows, replies.len()).unwrap();
            let expected = &stages.last().unwrap().last().unwrap().entries;

            let fed_back = rows[statement.prompt_len..].chunks(1);
            let pieces: Vec<_> = [statement.prompt()].into_iter().chain(fed_back).collect();
            let logits = prover.logits(&pieces).unwrap();
            assert_eq!(&logits.concat(), expected, "{len} tokens");
            assert_eq!(logits.iter().map(|row| greedy(row)).collect::<Vec<_>>(), replies);
        }
    }
}

#[test]
fn the_witness_has_the_interpreters_value_at_every_node() {
    for config in every_form() {
        let model = Model::tiny(config, 5);
        let mut prover = model.prover();
        for len in TEXT_LENGTHS {
            let statement = generate(&mut prover, len / 2, len - len / 2);
            let lengths @ Lengths { rows, replies, .. } = statement.lengths();
            let expected = model.interpret(&statement.tokens[..rows], replies).unwrap();
            let mut pass = Pass::new(&prover, &statement.tokens, lengths, None);
            let mut input = None;
            for (stage, nodes) in expected.iter().enumerate() {
                let method = Method { short_decays: len % 2 == 1, ..Method::plain(10) };
                let circuit = model.program.lower(stage, lengths, Rule::GREEDY, method);
                let schedule = Schedule::keeping(&circuit, 0..circuit.tensors.len());
                let tensors = pass.run(stage, &circuit, &schedule, input.as_ref()).unwrap();
                for (node, wire) in circuit.results.iter().enumerate() {
                    let entries = prover.backend.download(kept(&tensors, *wire)).unwrap();
                    assert!(entries == nodes[node].entries, "{len} tokens, {stage}, node {node}");
                }
                input = Some(kept(&tensors, circuit.output()).clone());
            }
            pass.finish().unwrap();
        }
    }
}

#[test]
fn a_value_out_of_range_stops_generation_and_proving_with_its_name() {
    let mut model = Model::tiny(FAMILIES[1], 6);
    let mut statement = generate(&mut model.prover(), 3, 2);
    let (second_block, values) = (2, 2);
    let huge = model.weights[second_block][values].entries().into_iter().map(|w| (w << 16) as i64);
    model.weights[second_block][values] = Weight::wide(huge.collect());
    let mut prover = model.prover();
    statement.model_id = prover.key().commitment().id();

    let errors = [
        try_generate(&mut prover, 3, 2).unwrap_err(),
        prover.prove(&statement, &layout(&model.program), SEEDED).unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().starts_with("`value projection` in block 1 left its"), "{error}");
    }
    assert_eq!(model.interpret(&prompt(3), 1).unwrap_err().stage, second_block);
}

#[test]
fn a_top_k_is_proved_over_its_whole_range_and_stops_generation_past_it() {
    let with_scores = |values: Vec<i64>| {
        let mut model = every_operation::with_experts();
        let mut graph = model.program.graph().clone();
        let nodes = &mut graph.kinds[1].nodes;
        let top_k = nodes.iter().position(|node| matches!(node.op, Op::TopK { .. })).unwrap();
        let Op::Einsum { axes, .. } = nodes[top_k - 2].op.clone() else { panic!("the router") };
        nodes[top_k - 2].op = Op::Constant { axes: axes[1..].to_vec(), values };
        nodes[top_k - 1].op = Op::Linear { terms: vec![(1, top_k - 2)], constant: 0, axes };
        model.program = Program::load(graph).unwrap();
        model
    };
    for scores in [[-32, -32, -32, -32, -32, -32, 31], [31, 31, 31, -32, -32, -32, -32]] {
        let mut prover = with_scores(scores.into()).prover();
        let statement = generate(&mut prover, 2, 1);
        let proof = prove(&mut prover, &statement);
        assert_eq!(verdict(&prover, &proof), Ok(statement));
    }
    for past in [32, -33] {
        let model = with_scores(vec![past; 7]);
        assert!(matches!(try_generate(&mut model.prover(), 2, 1), Err(Error::OutOfRange { .. })));
        assert!(model.interpret(&prompt(2), 1).is_err());
    }
}
