//! A lowered stage: all that the protocol sees of a program.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use sworn_math::{Axis, Interval, Shape};

use crate::{Carry, Decay, Horizon, NodeId, Picks, Remembered, Rotation, Softmax};

/// Axes that only the lowering uses. A program's own have far lower numbers.
pub const SECRET_AXIS: Axis = Axis(255);
pub const PROJECTION_AXIS: Axis = Axis(254);
pub const STEP_AXIS: Axis = Axis(253);
pub const SPAN_AXIS: Axis = Axis(250);
pub const HIGH_AXIS: Axis = Axis(249);
pub const LOW_AXIS: Axis = Axis(248);
pub const CHUNK_AXIS: Axis = Axis(247);
pub const WITHIN_AXIS: Axis = Axis(246);

/// A tensor's place in its circuit.
pub type Wire = usize;

/// How many rows a pass covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lengths {
    /// The rows that come before, and are read only as earlier rows.
    pub past: usize,
    pub rows: usize,
    /// How many of the last rows reach the head.
    pub replies: usize,
}

impl Lengths {
    /// Those of a tensor program.
    pub const NONE: Self = Self { past: 0, rows: 0, replies: 0 };

    /// Those of the rows, in a text that is alone.
    pub fn positions(self) -> Range<usize> {
        self.past..self.past + self.rows
    }
}

#[derive(Clone, Debug, Default)]
pub struct Circuit<'p> {
    /// Operands come before the tensors made of them.
    pub tensors: Vec<Tensor<'p>>,
    /// The tensor that holds each node's value.
    pub results: Vec<Wire>,
    /// The tensor that holds each remembered one, if the pass makes a slice of it.
    pub remembered: BTreeMap<Remembered, Wire>,
    /// The [operands](crate::DeltaRule::operands) of its delta rule.
    pub delta_operands: Option<[Wire; 5]>,
    /// Tensors whose entries are all zero.
    pub zeros: Vec<Wire>,
    pub lookups: Vec<Lookup>,
    /// The tensors from here on are *late*: they depend on the projection, which is drawn once the
    /// others are committed.
    pub first_late: Wire,
    /// How many rows the pass and its past have.
    pub rows_so_far: usize,
    /// Whether its rows are those of many texts, so that its pairs have no regular edge.
    pub is_packed: bool,
    /// Whether it has pairs within chunks, whose edges are not a window's either.
    pub has_chunks: bool,
}

impl Circuit<'_> {
    pub fn output(&self) -> Wire {
        self.results[self.results.len() - 1]
    }

    pub fn has_projection(&self) -> bool {
        self.first_late < self.tensors.len()
    }

    /// The tensors that the prover commits to.
    pub fn hints(&self) -> impl Iterator<Item = Wire> {
        (0..self.tensors.len()).filter(|wire| {
            matches!(self.tensors[*wire].source, Source::Hint(_) | Source::Private { .. })
        })
    }
}

#[derive(Clone, Debug)]
pub struct Tensor<'p> {
    pub shape: Shape,
    pub source: Source<'p>,
    /// An honest run stops if an entry leaves these. The verifier does not use them.
    pub limits: Interval,
    /// The node that this tensor was lowered from.
    pub node: NodeId,
}

#[derive(Clone, Debug)]
pub enum Source<'p> {
    /// Committed by the stage before.
    Input,
    /// Committed in the model's commitment: the stage's weight of this number.
    Weight(usize),
    /// Committed in the proof. Only the relations bind it; the recipe is the honest prover's.
    Hint(Hint),
    /// Committed in the proof: the prover's private entries from `start` on.
    Private {
        start: usize,
    },
    /// The statement's entries from `start` on.
    Public {
        start: usize,
    },
    Constant(Cow<'p, [i64]>),
    /// As [`Op::Triangle`](crate::Op::Triangle).
    Triangle,
    Rotation(&'p Rotation),
    /// `[TOKEN, vocabulary]`: 1 at the token that follows the row.
    Chosen,
    /// `[TOKEN, vocabulary]`: 1 at the ids below the token that follows the row.
    BelowChosen,
    /// As those two, for the best id of each row's [`Score`](crate::Score).
    Best,
    BelowBest,
    /// `[TOKEN]`: a number that the statement gives each row.
    Rows(RowValue),
    /// Committed in the statement: the ids of its own [`Span`](crate::Span), by position.
    Span,
    /// `[TOKEN, ids]`: the operand, with its last two axes read as one. It is 1 at each row's id.
    Joined(Wire),
    /// `[TOKEN, vocabulary]`: 1 at the ids that the constraint lets follow the row.
    Allowed,
    /// Committed in the model's commitment: the secret that it samples with.
    Secret,
    /// `[TOKEN, SECRET_AXIS]`: each row's [`Chance::factors`](crate::Chance::factors).
    ChanceFactors,
    /// `[TOKEN]`: each row's [`Chance::offset`](crate::Chance::offset).
    ChanceOffsets,
    /// `[PROJECTION_AXIS, …]`: its rows are [`projection_row`](crate::projection_row)s.
    Projection {
        number: usize,
    },
    /// `[TOKEN, vocabulary]`: the [`leads`](crate::version1::noise::leads) of the token that follows.
    NoiseLead {
        seed: u64,
    },
    /// 0, 1, 2, … along its one axis.
    Ids,
    Linear {
        terms: Vec<(i128, Wire)>,
        constant: i128,
    },
    Product(Wire, Wire),
    /// Along the last axis.
    Sum(Wire),
    /// Along `EARLIER`: the past's slices that the horizon holds, and then the pass's `own`.
    Earlier {
        of: Remembered,
        horizon: Horizon,
        own: Option<Wire>,
    },
    View(Wire),
    /// For each row, a slice along the first axis.
    Gather(Wire, Slices),
    Pick(Wire, Picks),
}

impl Source<'_> {
    /// The tensors that a claim on this one is reduced to.
    pub fn operands(&self) -> Vec<Wire> {
        match *self {
            Self::Linear { ref terms, .. } => terms.iter().map(|(_, term)| *term).collect(),
            Self::Product(left, right) => vec![left, right],
            Self::Earlier { own, .. } => own.into_iter().collect(),
            Self::Sum(x)
            | Self::Pick(x, _)
            | Self::View(x)
            | Self::Joined(x)
            | Self::Gather(x, _) => vec![x],
            _ => vec![],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowValue {
    /// 1 in the statement's own span.
    IsHidden,
    /// 0 there.
    ShownId,
    /// The ends of a score's [`totals`](crate::Score::totals).
    LeastTotal,
    MostTotal,
    /// A score's surprise, less that of its best id.
    Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slices {
    Tokens,
    Positions,
    /// The last [`Lengths::replies`] rows.
    Replies,
}

impl Slices {
    /// `tokens` starts where the text does.
    pub fn ids(self, tokens: &[u32], Lengths { past, rows, replies }: Lengths) -> Vec<u32> {
        match self {
            Self::Tokens => tokens[past..][..rows].to_vec(),
            Self::Positions => (past as u32..(past + rows) as u32).collect(),
            Self::Replies => ((rows - replies) as u32..rows as u32).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Hint {
    pub of: Wire,
    pub recipe: Recipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// ⌊(x + offset) / 2^shift⌋, modulo 2^width if a width is given.
    Bits {
        offset: i128,
        shift: u32,
        width: Option<u32>,
    },
    Divide {
        divisor: i128,
    },
    Reciprocal {
        numerator: i128,
    },
    InverseRoot {
        numerator: i128,
    },
    Table(usize),
    /// Along the last axis.
    Max,
    /// The entry of each row that is largest but for `rank` − 1 others.
    Largest {
        rank: usize,
    },
    /// As [`Op::TopK`](crate::Op::TopK).
    TopK,
    /// 1 at ⌊x / 2^shift⌋ along a new last axis, modulo its length.
    OneHot {
        shift: u32,
    },
    /// 1 at the first zero along the last axis.
    FirstZero,
    /// ⌊(max + offset) / 2^shift⌋, for the maximum along the last axis.
    Top {
        offset: i128,
        shift: u32,
    },
    /// By how much ⌊x / 2^shift⌋ passes `over`, or 0.
    Excess {
        shift: u32,
        over: u8,
    },
    Decay(Decay),
    /// 1 at 0, and 0 at each positive x.
    IsZero,
    /// [`Softmax::last_candidate`] of each row.
    LastCandidate(Softmax),
    /// The result of the stage's delta rule, from all of [`Circuit::delta_operands`].
    DeltaRule,
    /// What was worked out with that result.
    Carry(Carry),
}

/// Says that each entry of (x − `lowest`, y) is a row's number and value. A range has no values.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub table: TableId,
    pub x: Wire,
    pub lowest: i64,
    pub y: Option<Wire>,
    /// In a decay's table: 1 for row 0, and 0 for the others.
    pub flag: Option<Wire>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TableId {
    /// The numbers below 2^bits.
    Range { bits: u32 },
    /// One of the program's tables.
    Function(usize),
    /// The first 2^bits rows.
    Decay { decay: Decay, bits: u32 },
}
