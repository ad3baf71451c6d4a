//! Sumcheck rounds and fraction trees.
//!
//! Each lane holds a different tile, so no round has a special case, however short tiles get. A
//! vector's worth of tiles is a *group*. A table that comes from integers is not stored until it
//! has been folded once: its first two rounds make their rows as they go.

mod columns;
mod factors;
mod keys;
mod leaves;
mod levels;
mod narrow;
mod nodes;
mod products;
mod round;
mod rows;
mod shifted;
mod table;
mod totals;
mod tree;

pub use products::product_tables;
use sworn_backend::{Result, RoundSums};
use sworn_math::Scalar;
pub use tree::{Levels, fraction_tree};

use crate::field::{Multiplicand, Product, Residue};
use crate::simd::Lanes;

/// Up to this many pairs of rows are summed before a reduction.
const PIECE: usize = 64;

/// The tables of one sumcheck, whatever their lanes.
pub trait Rounds {
    fn round(&mut self, challenge: Option<Scalar>, point: &[Scalar]) -> Result<RoundSums>;

    fn first_quadratic(&mut self, point: &[Scalar]) -> Result<Scalar> {
        Ok(self.round(None, point)?.quadratic)
    }

    fn finish(self: Box<Self>, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>>;
}

/// Makes the rows of a table with `C` columns. Their entries are under 8ℓ.
trait Source<L: Lanes, const C: usize>: Send + Sync {
    /// Up to [`grain`](Self::grain) rows of a group, from row `start` on.
    fn fill(&self, group: usize, start: usize, rows: &mut [[Residue<L>; C]]);

    /// Few enough rows to stay in the first cache, unless calls are costly. It divides [`PIECE`].
    fn grain(&self) -> usize {
        16 / C
    }

    /// A source of the folded rows, if that is cheaper than folding.
    fn folded(&self, _challenge: Scalar) -> Option<Box<dyn Source<L, C>>> {
        None
    }

    /// The first round's Σ eq·summand over the pairs of rows from `start` on, if that is cheaper
    /// than making them: at infinity, at 0 and, for a product, at 1.
    fn first_sums(
        &self,
        _group: usize,
        _start: usize,
        _eq: &[Multiplicand<L>],
    ) -> Option<[Product<L>; 3]> {
        None
    }
}

/// Up to `N` words for each lane, on their way to being side by side.
struct Strips<L, const N: usize>([L; N]);

impl<L: Lanes, const N: usize> Strips<L, N> {
    fn new() -> Self {
        Self([L::zeroed(); N])
    }

    #[inline(always)]
    fn lane(&mut self, lane: usize, len: usize) -> &mut [i64] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[lane * N..][..len]
    }

    /// Vector k gets word `first` + k of each lane, in whole multiples of the lanes' width.
    #[inline(always)]
    fn interleave(&self, first: usize, vectors: &mut [L]) {
        for (block, vectors) in vectors.chunks_exact_mut(L::WIDTH).enumerate() {
            L::transpose(|lane| &self.0[(lane * N + first) / L::WIDTH + block], vectors);
        }
    }
}
