//! The loader's rules for a program that has no tokens.

use sworn_math::{Axis, Interval};
use sworn_program::circuit::{Lengths, TableId};
use sworn_program::{Decay, Flow, Graph, Method, Node, Op, Program, Range, RowId, Rule, Stage};

use crate::toy::{self, EARLIER, TOKEN, linear, weight};

const ONE: Axis = Axis(2);
const TWO: Axis = Axis(3);
const THREE: Axis = Axis(4);
const WIDE: Axis = Axis(5);
const SIXTEEN: Axis = Axis(6);

fn public(axes: &[Axis]) -> Op {
    Op::Public { axes: axes.into(), range: Range::signed(8) }
}

/// A private input `[TWO, THREE]`, `ops`, then the input as an output.
fn graph(ops: &[Op]) -> Graph {
    let input = Op::Private { axes: vec![TWO, THREE], range: Range::signed(64) };
    let ops = [&[input], ops, &[Op::Output(0)]].concat().into_iter().enumerate();
    let nodes = ops.map(|(id, op)| Node { name: format!("node {id}"), op }).collect();
    Graph::of_tensors(vec![1, 2, 3, 1 << 20, 16], vec![], Stage { nodes, window: None })
}

fn problem(graph: Graph) -> &'static str {
    Program::load(graph).map_or_else(|error| error.problem, |_| "none")
}

#[test]
fn public_entries_follow_each_other_and_so_do_private_ones() {
    let private = Op::Private { axes: vec![TWO], range: Range::unsigned(63) };
    let program = Program::load(graph(&[public(&[THREE]), private])).unwrap();
    let ports = program.ports().into_iter().map(|port| (port.flow, port.entries));
    let expected = [
        (Flow::PrivateInput, 0..6),
        (Flow::PublicInput, 0..3),
        (Flow::PrivateInput, 6..8),
        (Flow::Output, 3..9),
    ];
    assert!(ports.eq(expected));
    assert_eq!(program.public_entries(), 9);
    assert!(program.ports().iter().map(|port| port.is_public()).eq([false, true, false, true]));
    assert_eq!(program.ports()[3].interval, Interval::new(i64::MIN.into(), i64::MAX.into()));
    assert_eq!(program.stage_name(0), "the program");
}

#[test]
fn each_rule_refuses_by_name() {
    let view = |axes: &[Axis]| Op::View { x: 0, axes: axes.into() };
    let wide = |range| Op::Public { axes: vec![TWO], range };
    let no_tokens = "needs tokens, which only a model has";
    let cases = [
        (view(&[ONE, TWO, THREE]), "none"),
        (view(&[THREE, TWO]), "changes a length"),
        (view(&[TWO]), "changes a length"),
        (view(&[TOKEN, TWO, THREE]), "has a token axis where none can be"),
        (Op::Triangle([TWO, THREE]), "none"),
        (Op::Triangle([THREE, TWO]), "has more rows than columns"),
        (Op::Triangle([TWO, TWO]), "repeats an axis"),
        (linear(&[0], &[TOKEN, TWO, THREE]), "has a token axis where none can be"),
        (linear(&[], &[TOKEN, EARLIER]), "has a token axis where none can be"),
        (Op::Input, no_tokens),
        (Op::Embed { table: 0, by: RowId::Position }, no_tokens),
        (wide(Range::signed(65)), "is wider than 64 bits"),
        (wide(Range::unsigned(64)), "is wider than 64 bits"),
        (Op::Constant { axes: vec![WIDE; 6], values: vec![] }, "repeats an axis"),
        (public(&[WIDE, SIXTEEN]), "has too many public entries"),
    ];
    for (op, expected) in cases {
        assert_eq!(problem(graph(std::slice::from_ref(&op))), expected, "{op:?}");
    }
}

#[test]
fn the_whole_must_be_one_stage_with_an_output_and_distinct_names() {
    let changed = |change: fn(&mut Graph)| {
        let mut graph = graph(&[weight(&[TWO])]);
        change(&mut graph);
        problem(graph)
    };
    let neither = "has no context, and is no tensor program";
    assert_eq!(changed(|graph| graph.stages.push(0)), neither);
    assert_eq!(changed(|graph| graph.vocabulary = 1), neither);
    assert_eq!(changed(|graph| graph.kinds.clear()), neither);
    assert_eq!(changed(|graph| graph.kinds[0].window = Some(1)), neither);
    assert_eq!(changed(|graph| graph.kinds[0].nodes.truncate(2)), "has no output");
    let same_name = changed(|graph| graph.kinds[0].nodes[2].name = "node 0".into());
    assert_eq!(same_name, "gives two inputs or outputs one name");
}

/// A private input would let the prover choose the answer, and a view could move a later token.
#[test]
fn a_model_has_none_of_these_operations() {
    let axes = vec![toy::WIDTH];
    let private = Op::Private { axes: axes.clone(), range: Range::signed(8) };
    let triangle = Op::Triangle([toy::WIDTH, toy::VOCABULARY]);
    for op in [public(&axes), private, Op::Output(0), Op::View { x: 0, axes }, triangle] {
        assert_eq!(problem(toy::graph(2, &[op])), "cannot be in a model");
    }
}

/// Each shift of a tensor is one read of it. The output is one read of six entries.
#[test]
fn public_tensors_can_be_read_only_so_often() {
    let reading = |op: Op, times| {
        let reads = vec![toy::shift(1, 0, Range::signed(8)); times];
        problem(graph(&[&[op], &reads[..]].concat()))
    };
    let constant = Op::Constant { axes: vec![WIDE], values: vec![0; 1 << 20] };
    for (op, most) in [(public(&[WIDE]), 48), (constant, 16), (Op::Triangle([TWO, WIDE]), 8)] {
        assert_eq!(reading(op.clone(), most), "none");
        assert_eq!(reading(op, most + 1), "reads its public tensors too often");
    }
}

#[test]
fn the_public_entries_may_just_fill_their_limit_and_a_models_reads_are_not_counted() {
    let mut full = graph(&[]);
    full.kinds[0].nodes[0].op = Op::Private { axes: vec![WIDE, SIXTEEN], range: Range::signed(8) };
    assert_eq!(problem(full), "none");

    let constant = Op::Constant { axes: vec![Axis(4)], values: vec![0; 1 << 20] };
    let reads = vec![toy::shift(1, 0, Range::signed(8)); 17];
    let mut model = toy::graph(2, &[&[constant], &reads[..]].concat());
    model.axes.push(1 << 20);
    assert_eq!(problem(model), "none");
}

/// A short table would accept an index a little past its bits.
#[test]
fn a_decay_is_looked_up_whole_whatever_the_method() {
    let decay = Decay { rate: 1 << 32, value_bits: 4 };
    let program =
        Program::load(graph(&[Op::Decay { x: 0, dropped_bits: 0, index_bits: 12, decay }]))
            .unwrap();
    let method = Method { short_decays: true, ..Method::plain(16) };
    let lookups = program.lower(0, Lengths::NONE, Rule::GREEDY, method).lookups;
    assert!(decay.short_bits() < 12);
    assert!(lookups.iter().any(|lookup| lookup.table == TableId::Decay { decay, bits: 12 }));
}
