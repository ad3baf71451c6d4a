//! What a stage's later rows read of its earlier ones, and how far back.

use std::collections::BTreeSet;
use std::ops::Range;

use sworn_math::{Dim, Shape};

use crate::circuit::{CHUNK_AXIS, Lengths};
use crate::{Carry, DeltaRule, NodeId, Op, Program, limits};

/// A tensor that outlasts its pass: a cache keeps it, and a passage exports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Remembered {
    Node(NodeId),
    /// Of the stage's delta rule.
    Carry(Carry),
}

impl Remembered {
    /// No two of a stage have the same.
    pub fn number(self) -> usize {
        match self {
            Self::Node(node) => node,
            Self::Carry(carry) => limits::NODES + carry as usize,
        }
    }
}

/// The earlier slices of a remembered tensor that a row reads. A slice is a row's, but for states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Horizon {
    /// All of its text's.
    Text,
    /// So many before its own, of a tensor that caches keep whole.
    Window(usize),
    /// So many before its own.
    Rows(usize),
    /// Those of its chunk, which has this length.
    Chunk(usize),
    /// The state after the chunk before. Each whole chunk of this length has one slice.
    State(usize),
}

impl Horizon {
    /// That by which a cache keeps the slices.
    pub fn cached(self) -> Self {
        if let Self::Window(_) = self { Self::Text } else { self }
    }

    /// The slices that the rows at these positions make.
    pub fn made_by(self, positions: Range<usize>) -> Range<usize> {
        match self {
            Self::State(chunk) => positions.start / chunk..positions.end / chunk,
            _ => positions,
        }
    }

    /// The slices that they read or make. Neither end falls as the positions rise.
    pub fn read_by(self, positions: Range<usize>) -> Range<usize> {
        let Range { start, end } = self.made_by(positions);
        match self {
            Self::Text => 0..end,
            Self::Window(rows) | Self::Rows(rows) => start.saturating_sub(rows)..end,
            Self::Chunk(chunk) => start - start % chunk..end,
            Self::State(_) => start.saturating_sub(1)..end,
        }
    }

    /// The slices from before a position that are read there.
    pub fn held_at(self, position: usize) -> Range<usize> {
        self.read_by(position..position)
    }

    /// The most slices that one row reads or makes.
    pub fn most_read_by_a_row(self) -> usize {
        match self {
            Self::Text => limits::CONTEXT,
            Self::Window(rows) | Self::Rows(rows) => rows + 1,
            Self::Chunk(chunk) => chunk,
            Self::State(_) => 2,
        }
    }

    /// The position of the row that makes a slice.
    pub fn maker_of(self, slice: usize) -> usize {
        match self {
            Self::State(chunk) => (slice + 1) * chunk - 1,
            _ => slice,
        }
    }
}

impl DeltaRule {
    /// Its keys, and then each of [`Carry::ALL`].
    pub fn lookbacks(&self) -> [(Remembered, Horizon); 5] {
        let [clocks, stamps, updates, states] = Carry::ALL.map(Remembered::Carry);
        [
            (Remembered::Node(self.keys), Horizon::Chunk(self.chunk)),
            (clocks, Horizon::Rows(1)),
            (stamps, Horizon::Chunk(self.chunk)),
            (updates, Horizon::Chunk(self.chunk)),
            (states, Horizon::State(self.chunk)),
        ]
    }
}

impl Program {
    /// That of a stage's *earlier* nodes, in a proof.
    pub fn attention_horizon(&self, stage: usize) -> Horizon {
        self.stage(stage).window.map_or(Horizon::Text, |window| Horizon::Window(window - 1))
    }

    pub fn lookbacks(&self, stage: usize) -> BTreeSet<(Remembered, Horizon)> {
        let mut all = BTreeSet::new();
        for node in &self.stage(stage).nodes {
            match node.op {
                Op::Earlier(x) => {
                    all.extend([(Remembered::Node(x), self.attention_horizon(stage))])
                }
                Op::Recent { x, taps } => {
                    all.extend([(Remembered::Node(x), Horizon::Rows(self.axis_len(taps) - 1))])
                }
                Op::DeltaRule(rule) => all.extend(rule.lookbacks()),
                _ => {}
            }
        }
        all
    }

    /// Those of all stages, apart from those that caches keep whole.
    pub fn short_horizons(&self) -> BTreeSet<Horizon> {
        let kinds = self.graph().stages.iter().enumerate();
        let is_first =
            |(stage, kind): &(usize, &usize)| !self.graph().stages[..*stage].contains(kind);
        let lookbacks = kinds.filter(is_first).flat_map(|(stage, _)| self.lookbacks(stage));
        lookbacks
            .map(|(_, horizon)| horizon)
            .filter(|horizon| horizon.cached() != Horizon::Text)
            .collect()
    }

    /// In the order of their exports.
    pub fn remembered(&self, stage: usize) -> BTreeSet<Remembered> {
        self.lookbacks(stage).into_iter().map(|(tensor, _)| tensor).collect()
    }

    /// Whether a proof commits to all of those, so that a proof of later rows can use them.
    pub fn can_continue(&self) -> bool {
        let is_committed = |stage, tensor| match tensor {
            Remembered::Node(node) => matches!(self.stage(stage).nodes[node].op, Op::Shift { .. }),
            Remembered::Carry(_) => true,
        };
        let has_all = |stage| self.remembered(stage).into_iter().all(|it| is_committed(stage, it));
        self.graph().is_model() && (0..self.stages()).all(has_all)
    }

    /// The slices of a remembered tensor that the rows at these positions make.
    pub fn slices_made(
        &self,
        stage: usize,
        of: Remembered,
        positions: Range<usize>,
    ) -> Range<usize> {
        match (of, self.stage(stage).delta_rule()) {
            (Remembered::Carry(Carry::States), Some(rule)) => {
                Horizon::State(rule.chunk).made_by(positions)
            }
            _ => positions,
        }
    }

    /// Their shape, or none if there are none: rows that end no chunk make no state.
    pub fn remembered_shape(
        &self,
        stage: usize,
        of: Remembered,
        positions: Range<usize>,
    ) -> Option<Shape> {
        let len = self.slices_made(stage, of, positions).len();
        (len > 0).then(|| self.shape_of_slices(stage, of, len))
    }

    pub fn shape_of_slices(&self, stage: usize, of: Remembered, len: usize) -> Shape {
        let lengths = Lengths { past: 0, rows: len, replies: 0 };
        let shape = |node| self.unbanded_shape(stage, node, lengths);
        let rule = || self.stage(stage).delta_rule().expect("only a delta rule carries");
        match of {
            Remembered::Node(node) => shape(node),
            Remembered::Carry(Carry::Clocks | Carry::Stamps) => shape(rule().fading),
            Remembered::Carry(Carry::Updates) => shape(rule().values),
            Remembered::Carry(Carry::States) => {
                let mut state = shape(rule().values);
                state.dims[0] = Dim { axis: CHUNK_AXIS, len };
                state.dims.insert(3, shape(rule().keys).dims[2]);
                state
            }
        }
    }
}
