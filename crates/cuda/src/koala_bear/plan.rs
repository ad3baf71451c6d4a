//! Shares a sum along an axis out among threads, so that each warp reads adjacent memory.

use crate::runtime::{WARP, constant};

const MOST_THREADS: usize = constant!("koala_bear/dot.cu", MOST_THREADS);
/// A row that needs no more threads than this is not cut.
const MOST_LANES: usize = 64;
/// A warp reads at least so many steps' terms side by side, where a vector holds them.
const LEAST_RUN: usize = 8;
/// Terms are shared out until each multiprocessor has so many blocks, which is about twice what it
/// holds at once, or threads so few steps. Products of two fields need more registers.
const BLOCKS: usize = 16;
const MIXED_BLOCKS: usize = 10;
const LEAST_STEPS: usize = 8;
/// Keeps a share's term numbers within 32 bits.
const LONGEST_SHARE: usize = 1 << 30;

/// The side of a thread's square that lies in one aligned vector, if any does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packed {
    None,
    Terms,
    Results,
}

/// A block is `groups` × `depth` × `lanes` threads, of which the middle pick terms.
#[derive(Debug)]
pub struct Plan {
    pub packed: Packed,
    pub groups: usize,
    pub depth: usize,
    pub lanes: usize,
    /// For each share.
    pub blocks: usize,
    pub shares: usize,
    pub share_len: usize,
}

impl Plan {
    /// No length is zero. The degrees are the entries' and the scalars'.
    pub fn new(
        [outer, len, inner]: [usize; 3],
        degrees: [usize; 2],
        multiprocessors: usize,
    ) -> Self {
        let is_base = degrees[0] == 1;
        let side = if is_base { 4 } else { 2 };
        let packed = match inner {
            _ if !is_base => Packed::None,
            1 if len.is_multiple_of(side) => Packed::Terms,
            _ if inner.is_multiple_of(side) => Packed::Results,
            _ => Packed::None,
        };
        let (turns, steps) = ((outer * inner).div_ceil(side), len.div_ceil(side));
        // A thread's results are in one row, or else in as many different outer slices.
        let is_in_one_row = packed == Packed::Results || outer < side;
        let across = if is_in_one_row { inner.div_ceil(side) } else { inner };
        let lanes = if across <= MOST_LANES { across } else { WARP };
        let all_groups = turns.div_ceil(lanes);

        // Vectors do not stay in the caches, so a warp should read a short run of terms at once.
        // Single words do, and there several steps make up for the cost of joining the sums.
        let is_in_words = is_base && packed == Packed::None;
        let in_warp = steps.div_ceil(4).max(if is_in_words { 1 } else { steps.min(LEAST_RUN) });
        let each = if degrees[0] == degrees[1] { BLOCKS } else { MIXED_BLOCKS };
        let (all_blocks, most_cuts) = (multiprocessors * each, steps / LEAST_STEPS);
        let filling = (all_blocks * MOST_THREADS / turns).min(most_cuts);
        let deepest = MOST_THREADS / lanes;
        let depth = evened(steps, filling.max(in_warp.min(WARP / lanes)).clamp(1, deepest));
        let groups = evened(all_groups, MOST_THREADS / (depth * lanes));
        let blocks = all_groups.div_ceil(groups);
        let shares = (all_blocks / blocks).min(most_cuts / depth).max(1);
        let share_len = len.div_ceil(shares).min(LONGEST_SHARE).next_multiple_of(depth * side);
        let shares = len.div_ceil(share_len);
        Self { packed, groups, depth, lanes, blocks, shares, share_len }
    }
}

/// The shortest run that covers `count` in as few runs as `longest` does.
fn evened(count: usize, longest: usize) -> usize {
    count.div_ceil(count.div_ceil(longest))
}
