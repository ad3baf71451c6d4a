//! What the format fixes of a circuit, and what its honest prover is told.

use sworn_math::{Axis, Interval};
use sworn_program::circuit::{Circuit, Lengths, Recipe, Slices, Source, TableId};
use sworn_program::{
    Decay, Decoding, Graph, Method, Op, Program, Range, Rule, Sampling, Table, limits,
};

use crate::toy::{self, BLOCK, EARLIER, EMBEDDING, HEAD, INPUT, TOKEN, VOCABULARY, linear, shift};

const LENGTHS: Lengths = Lengths { past: 0, rows: 3, replies: 2 };

fn program(ops: &[Op]) -> Program {
    Program::load(toy::graph(2, ops)).unwrap()
}

/// The widths of the ranges of node 1.
fn widths(circuit: &Circuit) -> Vec<u32> {
    let own = circuit.lookups.iter().filter(|lookup| circuit.tensors[lookup.x].node == 1);
    let bits = own.map(|lookup| match lookup.table {
        TableId::Range { bits } => bits,
        _ => unreachable!(),
    });
    bits.collect()
}

#[test]
fn tokens_are_embedded_and_the_head_sees_the_replies_alone() {
    let program = program(&[]);
    let embedding = program.lower(EMBEDDING, LENGTHS, Rule::GREEDY, Method::plain(8));
    assert!(matches!(embedding.tensors[1].source, Source::Gather(0, Slices::Tokens)));
    let head = program.lower(HEAD, LENGTHS, Rule::GREEDY, Method::plain(8));
    assert_eq!(head.tensors[head.output()].shape.dims[0].len, LENGTHS.replies);
}

#[test]
fn digits_add_up_to_their_range_and_leave_seven_at_a_time() {
    let program = program(&[shift(INPUT, 0, Range::signed(75))]);
    let circuit = program.lower(BLOCK, LENGTHS, Rule::GREEDY, Method::plain(8));
    assert_eq!(widths(&circuit), [8, 8, 8, 8, 8, 8, 8, 8, 3, 8]);
    let source = |wire: usize| &circuit.tensors[wire].source;
    let top = Recipe::Bits { offset: 0, shift: 72, width: None };
    assert!(matches!(source(11), Source::Hint(hint) if hint.recipe == top));
    assert!(matches!(source(12), Source::Linear { terms, .. } if terms.len() == limits::TERMS));
}

/// A result y of rounding by two bits to the nearest implies 4·y − 2 to 4·y + 1.
#[test]
fn a_range_is_left_out_just_where_a_later_shift_implies_it() {
    let has_range = |lowest: i32| {
        let nearest = Op::Shift { x: 1, bits: 2, nearest: true, result: Range::signed(16) };
        let ops = [shift(INPUT, 0, Range::signed(6)), nearest, Op::Table { x: 2, table: 0 }];
        let mut graph = toy::graph(2, &ops);
        graph.tables = vec![Table::new(lowest, 3, |_| 0)];
        let program = Program::load(graph).unwrap();
        !widths(&program.lower(BLOCK, LENGTHS, Rule::GREEDY, Method::plain(64))).is_empty()
    };
    assert_eq!([0, 1, -7, -8].map(has_range), [false, true, false, true]);
}

#[test]
fn an_inverse_roots_remainders_have_the_width_that_the_format_fixes() {
    for (x_bits, width) in [(10, 18), (40, 41)] {
        let root = Op::InverseRoot { x: INPUT, numerator: 1 << 20, x_bits, result_bits: 11 };
        assert_eq!(
            widths(&program(&[root]).lower(BLOCK, LENGTHS, Rule::GREEDY, Method::plain(64))),
            [x_bits, width, width, 11]
        );
    }
}

#[test]
fn the_honest_prover_stops_at_a_divisor_outside_its_range() {
    let (x, numerator, x_bits, result_bits) = (INPUT, 100, 5, 7);
    let reciprocal = Op::Reciprocal { x, numerator, x_bits, result_bits };
    for op in [reciprocal, Op::InverseRoot { x, numerator, x_bits, result_bits }] {
        assert_eq!(
            program(&[op]).lower(BLOCK, LENGTHS, Rule::GREEDY, Method::plain(8)).tensors[0].limits,
            Interval::new(1, 32)
        );
    }
}

#[test]
fn a_projected_range_costs_no_key_of_its_own_and_implies_no_other() {
    let projected = Method { least_projected: Some(2), ..Method::plain(64) };
    let gap = Op::BelowMax { x: INPUT, bits: 5 };
    let program = program(&[gap, shift(1, 2, Range::unsigned(3))]);
    let [exact, slack] = [Method::plain(64), projected]
        .map(|method| program.lower(BLOCK, LENGTHS, Rule::GREEDY, method));
    assert_eq!((widths(&exact), widths(&slack)), (vec![], vec![5]));

    // Four quotients a row, of up to 16 bits.
    let last = slack.lookups[slack.lookups.len() - 1];
    assert!(last.x >= slack.first_late && last.table == TableId::Range { bits: 16 + 2 + 1 });
    let short = Method { least_projected: Some(3), ..projected };
    assert!(!program.lower(BLOCK, LENGTHS, Rule::GREEDY, short).has_projection());
}

#[test]
fn a_top_is_that_of_its_own_decay() {
    let decay = Decay { rate: 1 << 32, value_bits: 4 };
    let decay = Op::Decay { x: INPUT, dropped_bits: 0, index_bits: 6, decay };
    let program = program(&[decay.clone(), decay, Op::Top(2)]);
    let circuit = program.lower(BLOCK, LENGTHS, Rule::GREEDY, Method::plain(64));
    let [top] = circuit.tensors[circuit.results[3]].source.operands()[..] else {
        panic!("one term")
    };
    assert_eq!(circuit.tensors[top].node, 2);
}

#[test]
fn only_rows_of_at_most_64_bits_are_projected() {
    let method = Method { least_projected: Some(3), ..Method::plain(64) };
    let is_projected = |axes: &[Axis], bits| {
        let program = program(&[linear(&[], axes), shift(1, 1, Range::signed(bits))]);
        program.lower(BLOCK, LENGTHS, Rule::GREEDY, method).has_projection()
    };
    let cases = [([TOKEN, VOCABULARY], 64), ([TOKEN, VOCABULARY], 65), ([TOKEN, EARLIER], 64)];
    assert_eq!(cases.map(|(axes, bits)| is_projected(&axes, bits)), [true, false, false]);
}

#[test]
fn a_samplers_index_is_no_wider_than_logits_of_62_bits_need() {
    let ranges = [62, 63, 100].map(|logit_gap_bits| {
        let program = Program::load(Graph { logit_gap_bits, ..toy::graph(2, &[]) }).unwrap();
        let sampling =
            Sampling { temperature_millionths: 1000, seed: 0, top_k: None, top_p_millionths: None };
        let rule = Rule::of(Decoding::Sample(sampling));
        let lookups = program.lower(HEAD, LENGTHS, rule, Method::plain(64)).lookups;
        Vec::from_iter(lookups.iter().map(|lookup| lookup.table))
    });
    assert!(ranges[0] != ranges[1] && ranges[1] == ranges[2]);
}

#[test]
fn a_projections_coefficients_are_zero_half_of_the_time_and_independent() {
    let rows = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
        .map(|(seed, number, sum)| sworn_program::projection_row(&[seed; 32], number, sum, 40_001));
    for (value, expected) in [(-1, 10_000), (0, 20_000), (1, 10_000)] {
        assert!(rows[0].iter().filter(|own| **own == value).count().abs_diff(expected) < 500);
    }
    for other in rows[1..].iter().map(Vec::as_slice).chain([&rows[0][1..]]) {
        let agreement: i32 = rows[0].iter().zip(other).map(|(a, b)| i32::from(a * b)).sum();
        assert!(agreement.abs() < 500);
    }
}
