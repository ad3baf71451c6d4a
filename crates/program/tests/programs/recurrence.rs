//! A delta rule has one output and reads no later row, whatever field elements go in.
//!
//! Its hints refer to each other, so they cannot be tried one tensor after another. Each entry is a
//! variable here, each relation a polynomial, and the search tries every element for every entry.

use std::collections::BTreeMap;

use sworn_math::{Axis, Index, Shape};
use sworn_program::circuit::{Circuit, Hint, Lengths, Recipe, Source, TableId, Wire};
use sworn_program::{
    Carry, DeltaRule, Graph, Method, Op, Positions, Program, Range, RowId, Rule, Table, interpreter,
};

use crate::toy::{self, BLOCK, weight};

const MODULUS: i128 = 67;
const CONTEXT: usize = 8;
const RULE: usize = 11;

/// Each term is a factor, and the variables that it multiplies.
type Polynomial = Vec<(i128, Vec<usize>)>;

/// One head with one channel, and chunks of two. Each operand is a weight's entry for the position.
fn program(result_bits: u32) -> Program {
    let [position, head, group, channel, width] = [2, 3, 4, 5, 6].map(Graph::axis);
    let (key, rate) = (vec![position, head, channel], vec![position, head, group]);
    let operands = [key.clone(), key, vec![position, head, group, width], rate.clone(), rate];
    let embedded = |(number, axes): (usize, &Vec<Axis>)| {
        [weight(axes), Op::Embed { table: 1 + 2 * number, by: RowId::Position }]
    };
    let mut ops = Vec::from_iter(operands.iter().enumerate().flat_map(embedded));
    ops.push(Op::DeltaRule(DeltaRule {
        queries: 2,
        keys: 4,
        values: 6,
        fading: 8,
        damping: 10,
        table: 0,
        chunk: 2,
        key_bits: 1,
        weight_bits: 1,
        clock_bits: 1,
        range: Range::signed(result_bits),
    }));
    let mut graph = toy::graph(1, &ops);
    graph.axes.extend([CONTEXT, 1, 1, 1, 1]);
    let tables = vec![Table::new(-2, 4, |gap| [3, 2, 2, 1, -1][(gap + 2) as usize % 5])];
    Program::load(Graph { context: CONTEXT, logit_gap_bits: 100, tables, ..graph }).unwrap()
}

/// Holds where x is a row of its table, and y is that row's value.
struct Relation {
    /// Which of the circuit's it is an entry of.
    source: usize,
    x: Polynomial,
    y: Polynomial,
    values: Vec<i128>,
}

struct System {
    /// The inputs are the first variables: each operand's rows, and what is read of the past.
    inputs: usize,
    /// For each variable, the relations in which it is the last.
    relations: Vec<Vec<Relation>>,
    results: Vec<usize>,
}

impl System {
    fn new(program: &Program, lengths: Lengths) -> Self {
        let circuit = program.lower(BLOCK, lengths, Rule::GREEDY, Method::plain(8));
        let own = |wire: Wire| circuit.tensors[wire].node == RULE;
        let (inputs, variables) = variables(&circuit, lengths);
        let mut tensors = Vec::new();
        for wire in 0..circuit.tensors.len() {
            let free = variables.range((wire, 0)..(wire + 1, 0));
            let mut entries = Vec::from_iter(free.map(|(_, number)| vec![(1, vec![*number])]));
            entries.extend(
                own(wire).then(|| derived(&circuit, lengths, wire, &tensors)).into_iter().flatten(),
            );
            tensors.push(entries);
        }

        let lookups =
            circuit.lookups.iter().filter(|lookup| own(lookup.x) || lookup.y.is_some_and(own));
        let lookups = lookups.map(|lookup| {
            let values = match lookup.table {
                TableId::Range { bits } => vec![0; 1 << bits],
                _ => Vec::from_iter((0..16).map(|row| program.graph().tables[0].row(row).into())),
            };
            (lookup.x, lookup.y, i128::from(lookup.lowest), values)
        });
        let zeros = circuit.zeros.iter().map(|wire| (*wire, None, 0, vec![0]));
        let mut relations = Vec::from_iter(variables.iter().map(|_| vec![]));
        for (source, (x, y, lowest, values)) in lookups.chain(zeros).enumerate() {
            for (at, x) in tensors[x].iter().enumerate() {
                let x = [&x[..], &[(-lowest, vec![])]].concat();
                let y = y.map_or(vec![], |y| tensors[y][at].clone());
                let last = x.iter().chain(&y).flat_map(|(_, factors)| factors).max();
                relations[*last.unwrap()].push(Relation { source, x, y, values: values.clone() });
            }
        }
        let results = (0..lengths.rows).map(|row| variables[&(circuit.results[RULE], row)]);
        Self { inputs, relations, results: results.collect() }
    }

    /// The results of up to two solutions.
    fn solutions(&self, inputs: &[i128]) -> Vec<Vec<i128>> {
        let mut found = Vec::new();
        self.extend(&mut inputs.iter().map(|x| x.rem_euclid(MODULUS)).collect(), &mut found);
        found
    }

    fn extend(&self, values: &mut Vec<i128>, found: &mut Vec<Vec<i128>>) {
        let Some(relations) = self.relations.get(values.len()) else {
            return found.push(self.results.iter().map(|result| values[*result]).collect());
        };
        for candidate in 0..MODULUS {
            values.push(candidate);
            let value = |polynomial: &Polynomial| {
                let term = |(factor, variables): &(i128, Vec<usize>)| {
                    variables
                        .iter()
                        .fold(*factor as i64, |product, at| product * values[*at] as i64)
                };
                i128::from(polynomial.iter().map(term).sum::<i64>().rem_euclid(MODULUS as i64))
            };
            let holds = |Relation { x, y, values, .. }: &Relation| {
                values.get(value(x) as usize).is_some_and(|own| own.rem_euclid(MODULUS) == value(y))
            };
            if found.len() < 2 && relations.iter().all(holds) {
                self.extend(values, found);
            }
            values.pop();
        }
    }
}

/// How many are inputs, and the number of each free entry. The order only makes the search fast.
fn variables(circuit: &Circuit, lengths: Lengths) -> (usize, BTreeMap<(Wire, usize), usize>) {
    let (mut inputs, mut hints) = (Vec::new(), Vec::new());
    for (wire, tensor) in circuit.tensors.iter().enumerate() {
        let entries = 0..tensor.shape.entries();
        let turn = match tensor.source {
            Source::Gather(..) => {
                inputs.extend(entries.map(|at| (wire, at)));
                continue;
            }
            Source::Earlier { horizon, .. } => {
                inputs.extend(horizon.held_at(lengths.past).enumerate().map(|(at, _)| (wire, at)));
                continue;
            }
            Source::Hint(Hint { recipe, .. }) if tensor.node == RULE => match recipe {
                Recipe::Bits { .. } => 0,
                Recipe::Carry(Carry::Clocks) => 2,
                Recipe::Carry(Carry::Stamps) => 3,
                Recipe::Carry(Carry::Updates) => 5,
                Recipe::DeltaRule | Recipe::Carry(Carry::States) => 6,
                _ if tensor.shape.dims[0].axis == Axis::TOKEN && hints.len() < 6 * lengths.rows => {
                    1
                }
                _ => 4,
            },
            _ => continue,
        };
        for (at, index) in tensor.shape.indices().enumerate() {
            let row = tensor.shape.dims.iter().position(|dim| dim.axis == Axis::TOKEN);
            let last_of_chunk = 2 * index[0] + 1 - lengths.past % 2;
            hints.push((row.map_or(last_of_chunk, |axis| index[axis]), turn, (wire, at)));
        }
    }
    hints.sort();
    let all = inputs.iter().copied().chain(hints.into_iter().map(|(.., entry)| entry));
    (inputs.len(), all.zip(0..).collect())
}

/// The entries that follow from other tensors.
fn derived(
    circuit: &Circuit,
    lengths: Lengths,
    wire: Wire,
    tensors: &[Vec<Polynomial>],
) -> Vec<Polynomial> {
    let (shape, shape_of) = (&circuit.tensors[wire].shape, |x: Wire| &circuit.tensors[x].shape);
    let at = |x: Wire, (summed, inner): (&Shape, &Index), index: &Index| {
        let own = shape_of(x);
        let (outer, inner) = (own.project(shape, index), own.project(summed, inner));
        let offset = own.offset(&std::array::from_fn(|axis| outer[axis] + inner[axis]));
        offset.map_or(&[][..], |offset| &tensors[x][offset])
    };
    let entry = |index: Index| -> Polynomial {
        match circuit.tensors[wire].source {
            Source::Linear { ref terms, constant } => {
                let scaled = terms.iter().flat_map(|&(factor, x)| {
                    let terms = at(x, (&Shape::new([]), &index), &index).iter();
                    terms.map(move |(own, variables)| (factor * own, variables.clone()))
                });
                scaled.chain([(constant, vec![])]).collect()
            }
            Source::Product(left, right) => {
                let (summed, mut sum) = (shape_of(left).filter(|axis| !shape.has(axis)), vec![]);
                for inner in summed.indices() {
                    for (a, of_a) in at(left, (&summed, &inner), &index) {
                        let terms = at(right, (&summed, &inner), &index).iter();
                        sum.extend(terms.map(|(b, of_b)| (a * b, [&of_a[..], of_b].concat())));
                    }
                }
                sum
            }
            ref other => unreachable!("a delta rule has no {other:?}"),
        }
    };
    match circuit.tensors[wire].source {
        Source::Hint(_) => vec![],
        Source::Earlier { own, .. } => own.map_or(vec![], |own| tensors[own].clone()),
        Source::Pick(x, picks) => {
            let picked = Positions::new(lengths, None).picked(picks).into_iter();
            picked.map(|slice| slice.map_or(vec![], |slice| tensors[x][slice].clone())).collect()
        }
        _ => shape.indices().map(entry).collect(),
    }
}

fn rows(rows: usize) -> Lengths {
    Lengths { past: 0, rows, replies: 1 }
}

/// Small inputs, each of which in turn takes every value of the field.
fn sweep(len: usize) -> impl Iterator<Item = Vec<i128>> {
    (0..len).flat_map(move |swept| {
        let small =
            Vec::from_iter((0..len).map(|at| (at * at + 2 * at * swept + swept) as i128 % 4 - 1));
        (-MODULUS / 2..=MODULUS / 2)
            .map(move |x| [&small[..swept], &[x], &small[swept + 1..]].concat())
    })
}

#[test]
fn a_delta_rule_has_the_interpreters_output_alone_and_no_later_row_changes_it() {
    let (program, len) = (program(3), 5);
    let systems = Vec::from_iter((1..=len).map(|len| System::new(&program, rows(len))));
    let (mut solved, mut interpreted) = (0, 0);
    for inputs in sweep(systems[len - 1].inputs) {
        let solutions = systems[len - 1].solutions(&inputs);
        assert!(solutions.len() <= 1, "{inputs:?}: {solutions:?}");
        if let Some(whole) = solutions.first() {
            let kept = 1 + solved % (len - 1);
            let start =
                Vec::from_iter(inputs.chunks(len).flat_map(|operand| &operand[..kept]).copied());
            assert_eq!(systems[kept - 1].solutions(&start), [&whole[..kept]], "{inputs:?}");
            solved += 1;
        }
        let padded = |operand: &[i128]| [operand, &[0; CONTEXT][len..]].concat();
        let weights = [vec![vec![0; 3]], inputs.chunks(len).map(padded).collect()];
        if let Ok(stages) = interpreter::run(&program, &weights, &vec![0; len], 1) {
            let expected = stages[BLOCK][RULE].entries.iter().map(|x| x.rem_euclid(MODULUS));
            assert_eq!(solutions, [Vec::from_iter(expected)], "{inputs:?}");
            interpreted += 1;
        }
    }
    // The others wrap the field, as only an owner's false weights could.
    assert!(interpreted > 200 && solved > interpreted, "{interpreted} of {solved}");
}

#[test]
fn a_delta_rule_has_one_output_after_any_past() {
    let program = program(3);
    for past in 1..=3 {
        let system = System::new(&program, Lengths { past, ..rows(2) });
        let counts =
            Vec::from_iter(sweep(system.inputs).map(|inputs| system.solutions(&inputs).len()));
        assert_eq!(counts.iter().max(), Some(&1), "after {past}");
    }
}

#[test]
fn the_search_finds_several_solutions_without_any_one_relation_or_where_widths_wrap() {
    let is_ambiguous =
        |system: &System| sweep(system.inputs).any(|inputs| system.solutions(&inputs).len() > 1);
    assert!(is_ambiguous(&System::new(&program(4), rows(2))));

    let whole = || System::new(&program(3), rows(2));
    let sources = whole().relations.iter().flatten().map(|own| own.source).max().unwrap() + 1;
    let needed = (0..sources).filter(|source| {
        let mut system = whole();
        system.relations.iter_mut().for_each(|all| all.retain(|own| own.source != *source));
        is_ambiguous(&system)
    });
    assert_eq!(needed.count(), sources);
}
