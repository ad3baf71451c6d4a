//! The prover's public choices. They change what a proof costs, and never an output.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};
use sworn_program::{Method, Program};

use crate::Rejection;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// How many stages each segment has, in order.
    pub segments: Vec<usize>,
    /// A committed row of the witness has up to 2^this entries.
    pub row_bits: usize,
    /// Wider ranges are cut into digits.
    pub digit_bits: usize,
    /// The tiles of fraction trees and sumchecks have 2^this positions.
    pub tile_bits: usize,
    /// A tree takes columns of keys while it has at most 2^this leaves, and pairs of more
    /// entries are proved in pieces.
    pub tree_bits: usize,
    /// As in [`Method`].
    pub short_decays: bool,
    /// As in [`Method`].
    pub least_projected: Option<u32>,
    /// Whether the tensors that later tokens read are committed where a later passage finds them.
    pub exports: bool,
    /// The positions in the text where the second passage and each later one start.
    pub cuts: Vec<usize>,
}

impl Layout {
    pub const ROW_BITS: RangeInclusive<usize> = 2..=19;
    pub const DIGIT_BITS: RangeInclusive<usize> = 8..=24;
    pub const TILE_BITS: RangeInclusive<usize> = 1..=16;
    pub const TREE_BITS: RangeInclusive<usize> = 8..=40;
    /// Of a text, over all proofs of its chain.
    pub const PASSAGES: usize = 1024;

    /// One passage that exports nothing, with each range by its digits and each table whole.
    pub fn plain(
        segments: Vec<usize>,
        [row_bits, digit_bits, tile_bits, tree_bits]: [usize; 4],
    ) -> Self {
        Self {
            segments,
            row_bits,
            digit_bits,
            tile_bits,
            tree_bits,
            short_decays: false,
            least_projected: None,
            exports: false,
            cuts: vec![],
        }
    }

    /// `positions` are those of the tokens that the proof runs the program on.
    pub fn check(&self, program: &Program, positions: Range<usize>) -> Result<(), Rejection> {
        let stages = self.segments.iter().try_fold(0usize, |sum, len| sum.checked_add(*len));
        let is_inside = |cut: &usize| positions.start < *cut && *cut < positions.end;
        let cuts_rise = self.cuts.is_sorted_by(|a, b| a < b) && self.cuts.iter().all(is_inside);
        let rules = [
            (stages == Some(program.stages()), "the segments do not tile the program"),
            (!self.segments.contains(&0), "a segment is empty"),
            (Self::ROW_BITS.contains(&self.row_bits), "the row width is out of bounds"),
            (Self::DIGIT_BITS.contains(&self.digit_bits), "the digit width is out of bounds"),
            (Self::TILE_BITS.contains(&self.tile_bits), "the tile size is out of bounds"),
            (Self::TREE_BITS.contains(&self.tree_bits), "the tree size is out of bounds"),
            (cuts_rise, "the passages do not tile the text"),
            (self.exports || self.cuts.is_empty(), "it has passages and no exports"),
            (!self.exports || program.can_continue(), "it exports a node that is no shift"),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, problem)) => Err(Rejection::Layout(problem)),
            None => Ok(()),
        }
    }

    pub fn stages(&self, segment: usize) -> Range<usize> {
        let first = self.segments[..segment].iter().sum();
        first..first + self.segments[segment]
    }

    pub fn method(&self) -> Method {
        let Self { short_decays, least_projected, .. } = *self;
        Method { digit_bits: self.digit_bits as u32, short_decays, least_projected }
    }
}
