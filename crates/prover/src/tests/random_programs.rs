//! Any program that loads means the same to the interpreter, the prover and the verifier.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_math::Axis;
use sworn_program::circuit::Lengths;
use sworn_program::{Decay, Graph, Node, Op, Program, Range, RowId, Stage};
use sworn_verifier::{Decoding, Layout};

use super::batches::assert_same_in_company;
use super::every_operation;
use super::support::{Model, SEEDED, greedy, request, try_generate, verdict};
use crate::Error;

const BLOCK: usize = 1;
const LENGTHS: Lengths = Lengths { past: 0, rows: 1, replies: 1 };

fn random_axes(mut axes: Vec<Axis>, random: &mut ChaCha8Rng) -> Vec<Axis> {
    axes.sort();
    axes.dedup();
    axes.retain(|axis| *axis == Axis::TOKEN || random.random_ratio(3, 4));
    axes.shuffle(random);
    let is_pairs = axes.contains(&Axis::EARLIER);
    axes.sort_by_key(|axis| match *axis {
        Axis::TOKEN if is_pairs => 2,
        Axis::TOKEN => 0,
        Axis::EARLIER => 3,
        _ => 1,
    });
    axes
}

/// An operation on the block's nodes, which the loader may well refuse.
fn random_op(program: &Program, random: &mut ChaCha8Rng) -> Op {
    let nodes = program.stage(BLOCK).nodes.len() - 1;
    let [x, other] = [(); 2].map(|()| random.random_range(0..nodes));
    let dims = [x, other].map(|node| program.shape(BLOCK, node, LENGTHS).dims).concat();
    let joined = random_axes(dims.iter().map(|dim| dim.axis).collect(), random);
    let fixed: Vec<_> = (0..6).map(Graph::axis).collect();
    let (rank, extra) = (random.random_range(1..=3), *fixed.choose(random).unwrap());
    let result = Range::signed(40);
    match random.random_range(0..20) {
        17 => Op::TopK { x, choices: extra, bits: 40 },
        18 => Op::Top(x),
        0 | 1 => Op::Weight { axes: fixed.sample(random, rank).copied().collect() },
        2 => Op::Embed { table: x, by: *[RowId::Token, RowId::Position].choose(random).unwrap() },
        3 | 4 => Op::Earlier(x),
        5 | 6 => {
            let axes =
                random_axes([joined, vec![extra, Axis::TOKEN, Axis::EARLIER]].concat(), random);
            Op::Linear { terms: vec![(3, x), (-2, other)], constant: 5, axes }
        }
        7 => Op::Sum(x),
        8 => Op::BelowMax { x, bits: 40 },
        10 => Op::Decay {
            x,
            dropped_bits: 2,
            index_bits: 11,
            decay: Decay { rate: 1 << 30, value_bits: 6 },
        },
        9 => Op::Divide { x, divisor: 12, result },
        _ => Op::Einsum { left: x, right: other, axes: joined },
    }
}

/// A block of random operations, each of whose results is range-checked and so has a claim.
fn random_program(random: &mut ChaCha8Rng) -> Program {
    let node = |op| Node { name: "node".into(), op };
    let shift = |x, bits| node(Op::Shift { x, bits, nearest: true, result: Range::signed(40) });
    let mut graph = every_operation::model().program.graph().clone();
    graph.kinds[BLOCK] = Stage {
        nodes: vec![node(Op::Input), shift(0, 1)],
        window: random.random_bool(0.5).then(|| random.random_range(1..4)),
    };
    let mut program = Program::load(graph).unwrap();
    while program.stage(BLOCK).nodes.len() < 20 {
        let mut graph = program.graph().clone();
        let (nodes, op) = (&mut graph.kinds[BLOCK].nodes, random_op(&program, random));
        let last = nodes.len() - 1;
        let check = (!matches!(op, Op::Earlier(_))).then(|| shift(last, 3));
        nodes.splice(last..last, [node(op)].into_iter().chain(check));
        program = Program::load(graph).unwrap_or(program);
    }
    program
}

#[test]
fn random_programs_are_proved_wherever_the_interpreter_has_an_answer() {
    let mut proved = 0;
    for seed in 0..60 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let model = Model::with_small_weights(random_program(&mut random), &mut random);
        let mut prover = model.prover();
        let prompt_len = random.random_range(1..6);
        let statement = match try_generate(&mut prover, prompt_len, 1) {
            Err(Error::OutOfRange { .. }) => {
                let prompt = super::support::prompt(prompt_len);
                assert!(model.interpret(&prompt, 1).is_err(), "seed {seed}");
                continue;
            }
            statement => statement.unwrap(),
        };
        let requests = [(1, 4), (4, 2), (2, 3)]
            .map(|(prompt, new)| request(&prover, prompt, new, Decoding::Greedy));
        assert_same_in_company(&mut prover, &requests, 1);
        let stages = model.interpret(statement.prompt(), 1).unwrap();
        assert_eq!(statement.completion(), [greedy(&stages[4].last().unwrap().entries)]);
        let (row_bits, tile_bits) = (random.random_range(3..9), random.random_range(2..8));
        let tree_bits = [8, 14, 14][seed as usize % 3];
        let layout = Layout {
            short_decays: random.random(),
            least_projected: random.random_bool(0.3).then_some(3),
            ..Layout::plain(vec![5], [row_bits, 10, tile_bits, tree_bits])
        };
        let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
        assert_eq!(verdict(&prover, &proof), Ok(statement), "seed {seed}");
        proved += 1;
    }
    assert!(proved > 40, "only {proved} programs stayed in range");
}
