//! The first earlier row that each row of pairs reaches.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Shape, variables_for};

/// lo(i) for each row i, which never falls. The default is 0 for any number of rows.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Band(Option<Arc<Sums>>);

/// They have 64 bits, since a narrow band skips more pairs than 32 bits count.
#[derive(PartialEq, Eq)]
struct Sums {
    /// Entry i is Σ_{k < i} lo(k).
    skipped: Vec<u64>,
    /// Entry (a, b) is Σ_k ⌊lo(k·2^a) / 2^b⌋.
    skipped_tiles: Vec<Vec<u64>>,
    /// The greatest lo(i) − i, or 0.
    least_past: usize,
}

impl Band {
    /// Takes lo(i) for each row, in time linear in their number.
    ///
    /// # Panics
    /// If lo falls.
    pub fn new(firsts: impl IntoIterator<Item = usize>) -> Self {
        let firsts = Vec::from_iter(firsts);
        assert!(firsts.is_sorted(), "a band's first rows never fall");
        let Some(&last) = firsts.last().filter(|last| **last > 0) else { return Self::default() };

        let mut skipped = vec![0];
        for (row, first) in firsts.iter().enumerate() {
            skipped.push(skipped[row] + *first as u64);
        }
        let tiles = |height: usize, width: u32| {
            firsts.iter().step_by(1 << height).map(|first| (first >> width) as u64).sum()
        };
        let skipped_tiles = (0..=variables_for(firsts.len()))
            .map(|height| (0..=last.ilog2()).map(|width| tiles(height, width)).collect())
            .collect();
        let leads = firsts.iter().enumerate().map(|(row, first)| first.saturating_sub(row));
        Self(Some(Arc::new(Sums { skipped, skipped_tiles, least_past: leads.fold(0, usize::max) })))
    }

    /// Entry i is Σ_{k < i} lo(k), for i up to the number of rows. The default band has none.
    #[inline]
    pub fn prefix_sums(&self) -> Option<&[u64]> {
        self.0.as_ref().map(|sums| &sums.skipped[..])
    }

    #[inline]
    pub(super) fn first(&self, row: usize) -> usize {
        self.prefix_sums().map_or(0, |sums| (sums[row + 1] - sums[row]) as usize)
    }

    /// How many pairs the rows before this one lack, against a triangle.
    #[inline]
    pub(super) fn skipped(&self, row: usize) -> u64 {
        self.prefix_sums().map_or(0, |sums| sums[row])
    }

    /// How many tiles of 2^`row_bits` by 2^`column_bits` lie wholly before the band.
    pub(super) fn skipped_tiles(&self, row_bits: usize, column_bits: usize) -> u64 {
        let Some(Sums { skipped_tiles, .. }) = self.0.as_deref() else { return 0 };
        let of_height = &skipped_tiles[row_bits.min(skipped_tiles.len() - 1)];
        of_height.get(column_bits).copied().unwrap_or(0)
    }

    /// Whether it has the rows of these pairs, and each reaches itself at least.
    pub(super) fn fits(&self, pairs: &Shape) -> bool {
        self.0.as_ref().is_none_or(|sums| {
            sums.skipped.len() == pairs.rows() + 1 && sums.least_past <= pairs.past()
        })
    }
}

/// Shapes are keys of maps, so a band hashes in constant time.
impl Hash for Band {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.prefix_sums().map(|sums| (sums.len(), sums.last())).hash(state);
    }
}

impl fmt::Debug for Band {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let rows = self.prefix_sums().map_or(0, |sums| sums.len() - 1);
        formatter.debug_list().entries((0..rows).map(|row| self.first(row))).finish()
    }
}
