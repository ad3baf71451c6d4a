//! The program as the commitment stores it.

use serde::{Deserialize, Serialize};
use sworn_math::{Axis, Interval};

use crate::{Decay, DeltaRule, Rotation, Table};

/// That of the commitment which holds a program. It fixes the sampling rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    One = 1,
    Two = 2,
}

/// A node's place in its stage.
pub type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    pub vocabulary: usize,
    /// The most tokens in a text.
    pub context: usize,
    /// The lengths of `Axis(2)`, `Axis(3)`, …
    pub axes: Vec<usize>,
    /// The residual stream's axis: each stage but the last hands `[TOKEN, width]` to the next.
    pub width: Axis,
    pub tables: Vec<Table>,
    pub kinds: Vec<Stage>,
    /// The kind of each stage: the embedding, the blocks, then the head. Each has its own weights.
    pub stages: Vec<usize>,
    /// Every logit is less than 2^this below its row's largest.
    pub logit_gap_bits: u32,
    /// A unit of a logit is 2^−this. It gives a temperature its meaning.
    pub logit_fraction_bits: u32,
}

impl Graph {
    /// A program with no tokens: one stage over fixed axes, with its own inputs and outputs.
    pub fn of_tensors(axes: Vec<usize>, tables: Vec<Table>, stage: Stage) -> Self {
        Self {
            vocabulary: 0,
            context: 0,
            axes,
            width: Axis::TOKEN,
            tables,
            kinds: vec![stage],
            stages: vec![0],
            logit_gap_bits: 0,
            logit_fraction_bits: 0,
        }
    }

    /// Otherwise it is a program [`of_tensors`](Self::of_tensors).
    pub fn is_model(&self) -> bool {
        self.context > 0
    }

    /// The `index`th of [`axes`](Self::axes).
    pub fn axis(index: usize) -> Axis {
        Axis(u8::try_from(index + 2).expect("a graph has few axes"))
    }
}

/// In a model the last node is the output: a shift, or in the head the logits `[TOKEN, vocabulary]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub nodes: Vec<Node>,
    /// In its pairs, row i reaches the rows j with i − j under this.
    pub window: Option<usize>,
}

impl Stage {
    pub fn push(&mut self, name: &str, op: Op) -> NodeId {
        self.nodes.push(Node { name: name.into(), op });
        self.nodes.len() - 1
    }

    /// It has at most one.
    pub fn delta_rule(&self) -> Option<&DeltaRule> {
        self.nodes.iter().find_map(|node| match &node.op {
            Op::DeltaRule(rule) => Some(rule),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// For range errors.
    pub name: String,
    pub op: Op,
}

/// Operands are earlier nodes, and their axes are matched by name.
///
/// A node's axes are fixed ones, or `TOKEN` and then fixed ones (a *row* tensor), or fixed ones
/// and then `TOKEN, EARLIER` (*pairs*). No operation removes `TOKEN`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// The stage before's output. The head sees only the rows that predict a generated token.
    Input,
    /// The stage's next weight.
    Weight {
        axes: Vec<Axis>,
    },
    Constant {
        axes: Vec<Axis>,
        values: Vec<i64>,
    },
    /// For each row, the slice of a fixed tensor that its token or position picks along the
    /// first axis.
    Embed {
        table: NodeId,
        by: RowId,
    },
    Rotation(Rotation),
    /// A row tensor with `EARLIER` for `TOKEN`. It can only be an einsum's right operand.
    Earlier(NodeId),
    /// `constant` + Σ factor · term. Terms are repeated along the axes that they lack.
    Linear {
        terms: Vec<(i128, NodeId)>,
        constant: i128,
        axes: Vec<Axis>,
    },
    /// Σ left · right over the axes that are not in `axes`, which both operands have.
    Einsum {
        left: NodeId,
        right: NodeId,
        axes: Vec<Axis>,
    },
    /// The sum along the last axis. For pairs the result is a row tensor.
    Sum(NodeId),
    /// ⌊x / 2^bits⌋, or ⌊x / 2^bits + ½⌋ if `nearest`.
    Shift {
        x: NodeId,
        bits: u32,
        nearest: bool,
        result: Range,
    },
    /// ⌊x / divisor⌋
    Divide {
        x: NodeId,
        divisor: u64,
        result: Range,
    },
    Table {
        x: NodeId,
        table: usize,
    },
    /// The maximum along the last axis, less x. It must be under 2^bits.
    BelowMax {
        x: NodeId,
        bits: u32,
    },
    /// ⌊numerator / x⌋, for 1 ≤ x ≤ 2^`x_bits`.
    Reciprocal {
        x: NodeId,
        numerator: i128,
        x_bits: u32,
        result_bits: u32,
    },
    /// ⌊√(numerator / x)⌋, for 1 ≤ x ≤ 2^`x_bits`.
    InverseRoot {
        x: NodeId,
        numerator: i128,
        x_bits: u32,
        result_bits: u32,
    },
    /// An input that the statement holds. This and the next four are for tensor programs alone.
    Public {
        axes: Vec<Axis>,
        range: Range,
    },
    /// An input that the proof commits to.
    Private {
        axes: Vec<Axis>,
        range: Range,
    },
    /// The operand, which the statement holds.
    Output(NodeId),
    /// The same entries along other axes. Apart from lengths of 1, both have the same lengths.
    View {
        x: NodeId,
        axes: Vec<Axis>,
    },
    /// For m rows and n ≥ m columns: 1 where j ≤ i + n − m, and 0 elsewhere.
    Triangle([Axis; 2]),
    /// With q = ⌈x / 2^`dropped_bits`⌉: the table's row for the largest q along the last axis, less
    /// q. That must be under 2^`index_bits`. Version 1 lacks it.
    Decay {
        x: NodeId,
        dropped_bits: u32,
        index_bits: u32,
        decay: Decay,
    },
    /// For rows x, with `choices` before the last axis: choice c is 1 at the c-th largest entry and 0
    /// at the others. Ties go to the lower place, and x must fit `bits` signed bits. Version 1 lacks it.
    TopK {
        x: NodeId,
        choices: Axis,
        bits: u32,
    },
    /// The largest q of each run of a [`Decay`](Self::Decay), with the axes of its sum.
    Top(NodeId),
    /// For rows x, with `taps` after `TOKEN`: the rows up to each one's own, the oldest first, and
    /// zeros before its text starts. Version 1 lacks it.
    Recent {
        x: NodeId,
        taps: Axis,
    },
    /// Version 1 lacks it.
    DeltaRule(DeltaRule),
}

impl Op {
    pub fn operands(&self) -> Vec<NodeId> {
        match *self {
            Self::Input
            | Self::Weight { .. }
            | Self::Constant { .. }
            | Self::Rotation(_)
            | Self::Public { .. }
            | Self::Private { .. }
            | Self::Triangle(_) => vec![],
            Self::Linear { ref terms, .. } => terms.iter().map(|(_, term)| *term).collect(),
            Self::Einsum { left, right, .. } => vec![left, right],
            Self::DeltaRule(ref rule) => rule.operands().to_vec(),
            Self::Embed { table: x, .. }
            | Self::Recent { x, .. }
            | Self::Earlier(x)
            | Self::Sum(x)
            | Self::Top(x)
            | Self::Output(x)
            | Self::View { x, .. }
            | Self::Shift { x, .. }
            | Self::Divide { x, .. }
            | Self::Table { x, .. }
            | Self::BelowMax { x, .. }
            | Self::Decay { x, .. }
            | Self::TopK { x, .. }
            | Self::Reciprocal { x, .. }
            | Self::InverseRoot { x, .. } => vec![x],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowId {
    Token,
    Position,
}

/// The 2^bits integers from zero up, or around zero as in two's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub bits: u32,
    pub signed: bool,
}

impl Range {
    pub const fn signed(bits: u32) -> Self {
        Self { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false }
    }

    pub fn interval(self) -> Interval {
        let size = 1i128 << self.bits;
        let low = if self.signed { -(size / 2) } else { 0 };
        Interval::new(low, low + size - 1)
    }
}

/// What a shift adds before it drops `bits` bits.
pub(crate) fn rounding_offset(bits: u32, nearest: bool) -> i128 {
    if nearest { (1 << bits) / 2 } else { 0 }
}
