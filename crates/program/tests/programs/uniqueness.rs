//! Each operation has at most one output, whatever field elements go in, and it is the
//! interpreter's. The fields are toys, so that every input and every hint can be tried.

use sworn_math::Axis;
use sworn_program::circuit::Lengths;
use sworn_program::{Method, Op, Program, Range, Rule, interpreter};

use crate::search::{Search, vectors};
use crate::toy::{self, BLOCK, EARLIER, INPUT, TOKEN, einsum, shift};

#[derive(Debug, Default, PartialEq, Eq)]
struct Findings {
    /// Inputs with several outputs.
    ambiguous: usize,
    /// Inputs with an output, though the interpreter stops at them.
    beyond_range: usize,
}

struct Toy {
    modulus: i128,
    rows: usize,
    width: usize,
    digit_bits: u32,
}

const ONE_ENTRY: Toy = Toy { modulus: 131, rows: 1, width: 1, digit_bits: 8 };

impl Toy {
    fn search(&self, ops: &[Op]) -> Findings {
        let mut graph = toy::graph(self.width, ops);
        graph.logit_gap_bits = 100;
        let program = Program::load(graph).unwrap();
        let lengths = Lengths { past: 0, rows: self.rows, replies: 1 };
        let circuit = program.lower(BLOCK, lengths, Rule::GREEDY, Method::plain(self.digit_bits));
        let (mut findings, mut interpreted) = (Findings::default(), 0);
        for input in vectors(self.modulus, self.rows * self.width) {
            let search = Search {
                modulus: self.modulus,
                circuit: &circuit,
                tables: &program.graph().tables,
                last_node: ops.len(),
                input: &input,
                chosen_token: 0,
            };
            let outputs = search.outputs();
            findings.ambiguous += usize::from(outputs.len() > 1);
            match self.interpret(&program, &input) {
                Some(expected) => {
                    assert!(outputs.contains(&expected), "{ops:?} of {input:?}: {outputs:?}");
                    interpreted += 1;
                }
                None => findings.beyond_range += outputs.len(),
            }
        }
        assert!(interpreted > 0, "{ops:?} has an output for some input");
        findings
    }

    /// The values of the operations under test, for the integers nearest to zero.
    fn interpret(&self, program: &Program, input: &[i128]) -> Option<Vec<Vec<i128>>> {
        let half = self.modulus / 2;
        let mut embedding: Vec<_> =
            input.iter().map(|x| (x + half) % self.modulus - half).collect();
        embedding.resize(3 * self.width, 0);
        let weights = [vec![embedding], vec![]];
        let stages = interpreter::run(program, &weights, &[0, 1][..self.rows], 1).ok()?;
        let [_, nodes @ .., _] = &stages[BLOCK][..] else { unreachable!() };
        let reduce = |value: &i128| value.rem_euclid(self.modulus);
        Some(nodes.iter().map(|node| node.entries.iter().map(reduce).collect()).collect())
    }

    fn assert_exact(&self, ops: &[Op]) {
        assert_eq!(self.search(ops), Findings::default(), "{ops:?}");
    }
}

#[test]
fn a_shift_has_one_output() {
    for result in [Range::signed(3), Range::unsigned(2), Range::unsigned(0)] {
        for (bits, nearest) in [(0, false), (0, true), (1, true), (3, false), (3, true)] {
            ONE_ENTRY.assert_exact(&[Op::Shift { x: INPUT, bits, nearest, result }]);
        }
    }
}

#[test]
fn the_search_finds_several_outputs_where_widths_wrap_the_field() {
    assert!(ONE_ENTRY.search(&[shift(INPUT, 4, Range::signed(4))]).ambiguous > 0);
}

#[test]
fn digits_prove_exactly_their_range() {
    for (digit_bits, bits) in [(1, 2), (2, 3), (2, 4), (2, 5), (3, 4)] {
        for result in [Range::signed(bits), Range::unsigned(bits)] {
            Toy { modulus: 67, digit_bits, ..ONE_ENTRY }.assert_exact(&[shift(INPUT, 0, result)]);
        }
    }
}

#[test]
fn a_quotient_has_one_output() {
    for divisor in [1, 2, 3, 5, 8] {
        ONE_ENTRY.assert_exact(&[Op::Divide { x: INPUT, divisor, result: Range::signed(3) }]);
    }
}

#[test]
fn a_table_has_one_output() {
    ONE_ENTRY.assert_exact(&[Op::Table { x: INPUT, table: 0 }]);
}

#[test]
fn a_range_is_dropped_only_where_later_operations_imply_it() {
    let toy = Toy { modulus: 67, ..ONE_ENTRY };
    let nearest = |x, bits, result| Op::Shift { x, bits, nearest: true, result };
    let ranges = [2, 3, 4]
        .into_iter()
        .flat_map(|bits| [Range::signed, Range::unsigned].map(|range| range(bits)));
    for first in ranges.map(|result| shift(INPUT, 1, result)) {
        toy.assert_exact(&[first.clone(), Op::Table { x: 1, table: 0 }]);
        for second in [Range::signed(2), Range::unsigned(2)] {
            toy.assert_exact(&[first.clone(), shift(1, 1, second)]);
            toy.assert_exact(&[first.clone(), nearest(1, 1, second)]);
        }
    }
}

#[test]
fn an_implied_range_costs_no_key() {
    let lookups = |ops: &[Op]| {
        let program = Program::load(toy::graph(1, ops)).unwrap();
        program
            .lower(BLOCK, Lengths { past: 0, rows: 1, replies: 1 }, Rule::GREEDY, Method::plain(16))
            .lookups
            .len()
    };
    let own = |ops: &[Op]| lookups(ops) - lookups(&[]);
    assert_eq!(own(&[shift(INPUT, 2, Range::signed(4)), Op::Table { x: 1, table: 0 }]), 2);
    assert_eq!(own(&[Op::BelowMax { x: INPUT, bits: 5 }, shift(1, 2, Range::unsigned(3))]), 2);
}

#[test]
fn a_reciprocal_has_one_output() {
    for (numerator, result_bits) in [(1, 1), (12, 3), (15, 4), (29, 3)] {
        let reciprocal = Op::Reciprocal { x: INPUT, numerator, x_bits: 2, result_bits };
        // It may also be proved for some x up to 2^(x_bits + 1).
        let findings = Toy { modulus: 257, ..ONE_ENTRY }.search(&[reciprocal]);
        assert!(findings.ambiguous == 0 && findings.beyond_range < 4, "{findings:?}");
    }
}

#[test]
fn an_inverse_root_has_one_output() {
    for (numerator, x_bits, result_bits) in [(1, 4, 1), (15, 2, 2), (16, 2, 2), (62, 1, 3)] {
        let root = Op::InverseRoot { x: INPUT, numerator, x_bits, result_bits };
        Toy { modulus: 257, ..ONE_ENTRY }.assert_exact(&[root]);
    }
}

#[test]
fn a_maximum_has_one_output() {
    let toy = Toy { modulus: 11, width: 2, ..ONE_ENTRY };
    let gap = Op::BelowMax { x: INPUT, bits: 2 };
    assert_eq!(toy.search(std::slice::from_ref(&gap)).ambiguous, 0);
    assert_eq!(toy.search(&[gap.clone(), shift(1, 1, Range::unsigned(1))]).ambiguous, 0);
    // Rounding would let the gap be −1, so it implies no range.
    let rounded = Op::Shift { x: 1, bits: 1, nearest: true, result: Range::unsigned(1) };
    assert_eq!(toy.search(&[gap, rounded]).ambiguous, 0);
}

#[test]
fn a_maximum_over_pairs_has_one_output() {
    let scores = einsum(INPUT, 1, &[TOKEN, EARLIER]);
    let ops = [Op::Earlier(INPUT), scores, Op::BelowMax { x: 2, bits: 1 }, Op::Sum(3)];
    assert_eq!(Toy { modulus: 5, rows: 2, ..ONE_ENTRY }.search(&ops).ambiguous, 0);
}

/// One of these inputs gives both entries the same merit, as no two integers can.
#[test]
fn a_top_k_has_one_output() {
    let modulus = 11;
    for choices in [1, 2] {
        let mut graph = toy::graph(2, &[Op::TopK { x: INPUT, choices: Axis(4), bits: 1 }]);
        graph.axes.push(choices);
        let (program, lengths) =
            (Program::load(graph).unwrap(), Lengths { past: 0, rows: 1, replies: 1 });
        let circuit = &program.lower(BLOCK, lengths, Rule::GREEDY, Method::plain(8));
        for second in 0..modulus {
            let input = &[modulus - 1, second];
            let search =
                Search { modulus, circuit, tables: &[], last_node: 1, input, chosen_token: 0 };
            let (outputs, toy) = (search.outputs(), Toy { modulus, width: 2, ..ONE_ENTRY });
            assert!(outputs.len() <= 1, "{choices} of {input:?}: {outputs:?}");
            let expected = toy.interpret(&program, input);
            assert_eq!(expected.is_some(), [0, modulus - 1].contains(&second));
            assert!(expected.is_none_or(|expected| outputs.contains(&expected)));
        }
    }
}
