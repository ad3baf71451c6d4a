//! Cuts a proof along its tokens into passages.
//!
//! A passage runs the program on its own tokens alone. What they read of earlier tokens comes from
//! the commitments that earlier passages *exported*, in this proof or in the proofs before it.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sworn_math::Encoding;
use sworn_program::Horizon;
use sworn_program::circuit::Lengths;

use super::Plan;
use crate::{Commitment, Instance, Layout, Provable, Rejection, Span};

/// Where a passage lies in a text, and how its exports are committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub start: usize,
    /// How many rows it was proved for. A text's last token has none.
    pub len: usize,
    /// How many of those rows the text still has. The others get no weight in any claim.
    pub kept: usize,
    pub row_bits: usize,
}

impl Passage {
    /// Of the rows that it was proved for.
    pub fn positions(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// The slices that it exported and that a row at a later position reads.
    pub fn slices_read(&self, horizon: Horizon, position: usize) -> Range<usize> {
        let (kept, held) =
            (horizon.made_by(self.start..self.start + self.kept), horizon.held_at(position));
        kept.start.max(held.start)..kept.end.min(held.end)
    }

    /// The numbers of the passages that have any.
    pub fn read_at(
        passages: &[Self],
        horizon: Horizon,
        position: usize,
    ) -> impl Iterator<Item = usize> {
        (0..passages.len())
            .filter(move |at| !passages[*at].slices_read(horizon, position).is_empty())
    }

    /// What is left of a text's passages when only its first rows are kept.
    pub fn before(passages: &[Self], rows: usize) -> Vec<Self> {
        let begun = passages.iter().take_while(|passage| passage.start < rows);
        begun.map(|all| Self { kept: all.kept.min(rows - all.start), ..*all }).collect()
    }
}

pub struct Outline<'a> {
    pub commitment: &'a Commitment,
    pub layout: &'a Layout,
    whole: Instance<'a>,
    /// Those of the past, then the proof's own.
    pub passages: Vec<Passage>,
    /// How many are the past's.
    pub inherited: usize,
}

impl<'a> Outline<'a> {
    /// `past` must be the passages of the statement's past.
    pub fn new(
        commitment: &'a Commitment,
        statement: &'a impl Provable,
        layout: &'a Layout,
        past: &[Passage],
    ) -> Result<Self, Rejection> {
        statement.check_sizes(commitment)?;
        let whole = statement.instance();
        let (start, end) = (whole.lengths.past, whole.lengths.past + whole.lengths.rows);
        layout.check(commitment.program(), start..end)?;
        if whole.rule.packing.is_some() && layout.exports {
            return Err(Rejection::Layout("a pack of several texts has exports"));
        }
        if past.iter().map(|passage| passage.kept).sum::<usize>() != start {
            return Err(Rejection::Statement("the earlier proof does not cover the past"));
        }
        if past.len() + layout.cuts.len() >= Layout::PASSAGES {
            return Err(Rejection::Layout("the text has over 1024 passages"));
        }
        let edges = [&[start], &layout.cuts[..], &[end]].concat();
        let own = edges.windows(2).map(|edges| {
            let len = edges[1] - edges[0];
            Passage { start: edges[0], len, kept: len, row_bits: layout.row_bits }
        });
        let passages = past.iter().copied().chain(own).collect();
        Ok(Self { commitment, layout, whole, passages, inherited: past.len() })
    }

    /// The hidden tokens that the proof embeds.
    pub fn span(&self) -> Option<&'a Span> {
        self.whole.rule.span
    }

    /// Those of the secret that the text is sampled with: its prefix's, or else the model's.
    pub fn secret_rows(&self) -> &'a [Encoding] {
        self.whole.rule.prefix.map_or(self.commitment.secret_rows(), |span| &span.secret_rows)
    }

    /// One for each of the proof's own passages.
    pub fn plans(&self) -> impl Iterator<Item = Plan<'_>> {
        (self.inherited..self.passages.len()).map(move |number| {
            let (Self { commitment, layout, whole, .. }, own) = (self, self.passages[number]);
            // Each reply is in exactly one passage: that of the token before it.
            let later = whole.lengths.past + whole.lengths.rows - (own.start + own.len);
            let replies = whole.lengths.replies.saturating_sub(later).min(own.len);
            let lengths = Lengths { past: own.start, rows: own.len, replies };
            let tokens = &whole.tokens[..whole.tokens.len() - later];
            let scores = &whole.scores[..whole.scores.len().saturating_sub(later)];
            let instance = Instance { tokens, lengths, scores, ..*whole };
            Plan { commitment, instance, layout, before: &self.passages[..number] }
        })
    }
}
