//! The smallest program that has a block of one's own.

use sworn_math::Axis;
use sworn_program::{Graph, Node, NodeId, Op, Range, RowId, Stage, Table};

pub const TOKEN: Axis = Axis::TOKEN;
pub const EARLIER: Axis = Axis::EARLIER;
pub const WIDTH: Axis = Axis(2);
pub const VOCABULARY: Axis = Axis(3);
pub const INPUT: NodeId = 0;

pub const EMBEDDING: usize = 0;
pub const BLOCK: usize = 1;
pub const HEAD: usize = 2;

pub fn stage(ops: impl IntoIterator<Item = Op>) -> Stage {
    let nodes = ops.into_iter().map(|op| Node { name: "a node".into(), op }).collect();
    Stage { nodes, window: None }
}

pub fn shift(x: NodeId, bits: u32, result: Range) -> Op {
    Op::Shift { x, bits, nearest: false, result }
}

pub fn einsum(left: NodeId, right: NodeId, axes: &[Axis]) -> Op {
    Op::Einsum { left, right, axes: axes.to_vec() }
}

pub fn linear(terms: &[NodeId], axes: &[Axis]) -> Op {
    let terms = terms.iter().map(|term| (1, *term)).collect();
    Op::Linear { terms, constant: 0, axes: axes.to_vec() }
}

pub fn weight(axes: &[Axis]) -> Op {
    Op::Weight { axes: axes.to_vec() }
}

/// The block is its input, `ops` as nodes 1 and up, and a last node that hands the input on.
pub fn graph(width: usize, ops: &[Op]) -> Graph {
    let hand_on = |x| shift(x, 0, Range::signed(16));
    let embed = Op::Embed { table: 0, by: RowId::Token };
    let logits = einsum(INPUT, 1, &[TOKEN, VOCABULARY]);
    Graph {
        vocabulary: 3,
        context: 4,
        axes: vec![width, 3],
        width: WIDTH,
        tables: vec![Table::new(-3, 3, |x| x * x - 4)],
        kinds: vec![
            stage([weight(&[VOCABULARY, WIDTH]), embed, hand_on(1)]),
            stage([&[Op::Input], ops, &[hand_on(INPUT)]].concat()),
            stage([Op::Input, weight(&[VOCABULARY, WIDTH]), logits]),
        ],
        stages: vec![EMBEDDING, BLOCK, HEAD],
        logit_gap_bits: 2,
        logit_fraction_bits: 16,
    }
}
