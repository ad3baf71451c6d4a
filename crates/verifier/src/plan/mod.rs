//! What a proof consists of. All of it follows from the commitment, statement and layout.
//!
//! An [`Outline`] has a [`Plan`] for each passage of the text, and a plan has a [`Segment`] for each
//! run of stages.

mod cube;
mod outline;
mod point;
mod segment;
mod tree;

use std::collections::BTreeMap;
use std::ops::Range;

pub use cube::Cube;
pub use outline::{Outline, Passage};
pub use point::Point;
pub use segment::{Committed, Part, Segment, Stack};
use sworn_math::{Shape, Tiling};
use sworn_program::circuit::{Circuit, Lengths};
use sworn_program::{NodeId, Program};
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

    /// The nodes of a stage that the passage exports.
    pub fn exported(&self, stage: usize) -> impl Iterator<Item = NodeId> {
        self.layout.exports.then(|| self.program().remembered(stage)).into_iter().flatten()
    }

    /// What the segments share, in order: for each stage but the head, its output and its exports.
    pub fn shared(&self) -> Vec<(Committed, Tiling)> {
        let (program, passage) = (self.program(), self.before.len());
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        let mut shared = Vec::new();
        for stage in 0..program.stages() - 1 {
            let tilings = by_kind.entry(program.graph().stages[stage]).or_insert_with(|| {
                let nodes =
                    [program.stage(stage).nodes.len() - 1].into_iter().chain(self.exported(stage));
                let shape = |node| program.shape(stage, node, self.lengths());
                nodes.map(|node| (node, Tiling::new(&shape(node), self.layout.row_bits))).collect()
            });
            shared.push((Committed::Boundary { stage }, tilings[0].1.clone()));
            let export = |(node, tiling): &(_, Tiling)| {
                (Committed::Export { passage, stage, node: *node }, tiling.clone())
            };
            shared.extend(tilings[1..].iter().map(export));
        }
        shared
    }

    /// The shape of what an earlier passage exported for a node.
    pub fn imported_shape(&self, passage: usize, stage: usize, node: NodeId) -> Shape {
        self.program().shape(
            stage,
            node,
            Lengths { rows: self.before[passage].len, ..self.lengths() },
        )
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
