//! What a proof consists of. All of it follows from the commitment, statement and layout.
//!
//! An [`Outline`] has a [`Plan`] for each passage of the text, and a plan has a [`Segment`] for each
//! run of stages.

mod cube;
mod outline;
mod point;
mod segment;
mod tree;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

pub use cube::Cube;
pub use outline::{Outline, Passage};
pub use point::Point;
pub use segment::{Committed, Part, Segment, Stack};
use sworn_math::{Shape, Tiling};
use sworn_program::circuit::{Circuit, Lengths};
use sworn_program::{Horizon, Program, Remembered};
pub use tree::{Column, Keys, LookupChallenges, Tree};

use crate::{Commitment, Instance, Layout};

/// One passage's proof.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub commitment: &'a Commitment,
    pub instance: Instance<'a>,
    pub layout: &'a Layout,
    /// The passages before it. Their count is its own number.
    pub before: &'a [Passage],
}

impl<'a> Plan<'a> {
    pub fn program(&self) -> &'a Program {
        self.commitment.program()
    }

    pub fn lengths(&self) -> Lengths {
        self.instance.lengths
    }

    /// A segment's stages. A passage that lies within the prompt has no head.
    pub fn stages(&self, segment: usize) -> Range<usize> {
        let Range { start, end } = self.layout.stages(segment);
        let is_idle = self.program().graph().is_model() && self.lengths().replies == 0;
        start..end - usize::from(is_idle && self.program().is_head(end - 1))
    }

    pub fn circuit(&self, stage: usize) -> Circuit<'a> {
        self.program().lower(stage, self.lengths(), self.instance.rule, self.layout.method())
    }

    /// The tensors of a stage that the passage exports, and their shapes.
    pub fn exported(&self, stage: usize) -> Vec<(Remembered, Shape)> {
        let (program, positions) = (self.program(), self.lengths().positions());
        let remembered = program.remembered(stage).into_iter().filter(|_| self.layout.exports);
        let shaped = |of| Some((of, program.remembered_shape(stage, of, positions.clone())?));
        remembered.filter_map(shaped).collect()
    }

    /// What the segments share, in order: for each stage but the head, its output and its exports.
    pub fn shared(&self) -> Vec<(Committed, Tiling)> {
        let (program, passage) = (self.program(), self.before.len());
        let tiling = |shape: &Shape| Tiling::new(shape, self.layout.row_bits);
        let (mut by_kind, mut shared) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let boundary = OnceCell::new();
        for stage in 0..program.stages() - 1 {
            let own = boundary.get_or_init(|| tiling(&program.boundary_shape(self.lengths().rows)));
            shared.push((Committed::Boundary { stage }, own.clone()));
            let exports = by_kind.entry(program.graph().stages[stage]).or_insert_with(|| {
                self.exported(stage).iter().map(|(of, shape)| (*of, tiling(shape))).collect()
            });
            let export = |(node, tiling): &(_, Tiling)| {
                (Committed::Export { passage, stage, node: *node }, tiling.clone())
            };
            shared.extend(exports.iter().map(export));
        }
        shared
    }

    /// The numbers of the earlier passages that this one reads through a horizon.
    pub fn imports(&self, horizon: Horizon) -> impl Iterator<Item = usize> {
        Passage::read_at(self.before, horizon, self.lengths().past)
    }

    /// The shape of what one of those exported.
    pub fn imported_shape(&self, passage: usize, stage: usize, of: Remembered) -> Shape {
        let shape = self.program().remembered_shape(stage, of, self.before[passage].positions());
        shape.expect("a passage that is read has made a slice")
    }

    /// Every row lies on the first 2^this generators. The pads lie on those after them.
    pub fn width_bits(&self) -> usize {
        let imported = self.before.iter().map(|passage| passage.row_bits);
        imported.fold(self.layout.row_bits.max(self.commitment.row_bits()), usize::max)
    }

    /// How many pads one commitment holds.
    pub fn pad_block_len(&self) -> usize {
        (1 << self.width_bits() >> 3).max(512)
    }
}
