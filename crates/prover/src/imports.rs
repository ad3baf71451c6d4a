//! Bounds what a passage holds of earlier ones for the sake of short horizons.
//!
//! A passage exports all its rows and is imported whole, though such a horizon reads only a few.

use std::collections::BTreeSet;

use sworn_program::{Horizon, limits};
use sworn_verifier::plan::Passage;

/// Where a program has a short horizon, no passage is longer.
pub(crate) const LONGEST_RECURRENT_PASSAGE: usize = 1024;
/// A past that would import more rows is not taken.
pub(crate) const IMPORTED_ROWS: usize = 2 * LONGEST_RECURRENT_PASSAGE + limits::CHUNK;

/// The rows of all passages that a row at this position reads through these horizons.
pub(crate) fn imported_rows(
    horizons: &BTreeSet<Horizon>,
    passages: &[Passage],
    position: usize,
) -> usize {
    let is_read =
        |own: &&Passage| horizons.iter().any(|it| !own.slices_read(*it, position).is_empty());
    passages.iter().filter(is_read).map(|passage| passage.len).sum()
}
