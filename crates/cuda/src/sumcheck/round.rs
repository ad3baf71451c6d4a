//! What all rounds share: their weights, their grid and their result.

use sworn_backend::Result;
use sworn_math::Scalar;
use sworn_math::field::ONE;

use super::constants::from_limb_totals;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Pointer, constant};

pub const THREADS: usize = 1 << constant!("sumcheck/round.cuh", ROUND_THREAD_BITS);
const EQ_GROUPS: usize = constant!("sumcheck/round.cuh", EQ_GROUPS);
const EQ_GROUP_BITS: usize = constant!("sumcheck/round.cuh", EQ_GROUP_BITS);
/// A thread works out the weight of one row of items, which spans two groups of eq.
pub const MOST_BLOCK_BITS: u32 = THREADS.ilog2() + 2 * EQ_GROUP_BITS as u32;
/// Where memory bounds a kernel, longer blocks are slower.
const MOST_WAVE_BLOCK_LEN: usize = 3072;
/// Eight for each sum.
const LIMBS: usize = 8 * constant!("sumcheck/round.cuh", MOST_SUMS);

/// eq over each three coordinates of a point.
pub type EqTable = [[Scalar; 1 << EQ_GROUP_BITS]; EQ_GROUPS];

/// Which of its polynomial's values a round works out. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Sums {
    Quadratic = 1,
    AtZero,
    AtOne,
}

/// The tiles that one launch takes.
#[derive(Clone, Copy)]
pub struct TileList {
    /// Null for all tiles in order.
    pub numbers: Pointer<u32>,
    pub len: usize,
}

impl TileList {
    pub fn all(len: usize) -> Self {
        Self { numbers: Pointer::NULL, len }
    }

    pub fn of(numbers: &DeviceArray<u32>) -> Self {
        Self { numbers: numbers.pointer(), len: numbers.len() }
    }
}

/// The twin of `Round` in `sumcheck/round.cuh`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Round {
    eq: EqTable,
    tile_weights: Pointer<Scalar>,
    tiles: Pointer<u32>,
    counters: Pointer<u64>,
    result: Pointer<u64>,
    items: u64,
    point_len: u32,
    block_len: u32,
    pub sums: Sums,
}

impl Round {
    /// Blocks that may span tiles.
    pub fn grid(&self) -> Grid {
        Grid::new(self.items.div_ceil(self.block_len.into()) as usize, THREADS)
    }

    /// A grid with `threads` threads for each item, if the device can run them all at full speed.
    pub fn short_grid(&self, threads: usize, multiprocessors: usize) -> Option<Grid> {
        let threads = self.items as usize * threads;
        (threads <= 2 * THREADS * multiprocessors).then(|| Grid::covering(threads, THREADS))
    }

    /// The same round, with each block inside one tile.
    pub fn within_tiles(self) -> Self {
        Self { block_len: self.block_len.min(1 << self.point_len), ..self }
    }

    /// The same round in equal waves of `wave` blocks, so that the last one fills the device too.
    pub fn in_whole_waves(self, wave: usize) -> Self {
        let blocks =
            (self.items as usize).div_ceil(MOST_WAVE_BLOCK_LEN).max(1).next_multiple_of(wave);
        let block_len = (self.items as usize).div_ceil(blocks).max(1).next_multiple_of(THREADS);
        Self { block_len: block_len as u32, ..self }
    }

    /// The length of the tiles that are summed, as a power of two.
    pub fn tile_bits(&self) -> usize {
        self.point_len as usize + 1
    }
}

/// The part of a sumcheck's state that is the same for all tables.
pub struct Summation {
    tile_weights: DeviceArray<Scalar>,
    counters: DeviceArray<u64>,
}

impl Summation {
    pub fn new(cuda: &Cuda, tile_weights: DeviceArray<Scalar>) -> Result<Self> {
        Ok(Self { tile_weights, counters: cuda.zeros(LIMBS + 1)? })
    }

    pub fn tiles(&self) -> usize {
        self.tile_weights.len()
    }

    pub fn tile_weights(&self) -> Pointer<Scalar> {
        self.tile_weights.pointer()
    }

    pub fn reweigh(&mut self, cuda: &Cuda, tile_weights: &[Scalar]) -> Result<()> {
        self.tile_weights = cuda.to_device(tile_weights)?;
        Ok(())
    }

    /// Returns the sums over all `lists`, in the order of [`Sums`]. `launch` gets each list's number
    /// and its round, in order.
    ///
    /// # Safety
    /// `launch` must start a kernel that publishes its sums to the round, unless that has no tile.
    pub unsafe fn run(
        &mut self,
        cuda: &Cuda,
        point: &[Scalar],
        sums: Sums,
        lists: &[TileList],
        mut launch: impl FnMut(usize, Round) -> Result<()>,
    ) -> Result<Vec<Scalar>> {
        let eq = eq_groups(point);
        let launch_all = |mut result: Pointer<u64>| {
            for (number, list) in lists.iter().enumerate() {
                let items = list.len << point.len();
                let round = Round {
                    eq,
                    tile_weights: self.tile_weights.pointer(),
                    tiles: list.numbers,
                    counters: self.counters.pointer(),
                    result,
                    items: items as u64,
                    point_len: point.len() as u32,
                    block_len: 1 << block_bits(items, cuda.multiprocessors()),
                    sums,
                };
                launch(number, round)?;
                result = result.offset(LIMBS * usize::from(items > 0));
            }
            Ok(())
        };
        let results = lists.iter().filter(|list| list.len > 0).count();
        // SAFETY: publishing writes every limb.
        let totals = unsafe { cuda.read_back(LIMBS * results, launch_all) }?;
        let sum =
            |at: usize| totals.chunks(8).skip(at).step_by(LIMBS / 8).map(from_limb_totals).sum();
        Ok((0..sums as usize).map(sum).collect())
    }
}

/// Long blocks spread the cost of publishing, and many blocks keep every multiprocessor busy.
fn block_bits(items: usize, multiprocessors: usize) -> u32 {
    let bits_for = |blocks: usize| (items / (blocks * multiprocessors)).max(THREADS).ilog2();
    bits_for(2).min(THREADS.ilog2() + 2).max(bits_for(16)).min(MOST_BLOCK_BITS)
}

pub fn eq_groups(point: &[Scalar]) -> EqTable {
    assert!(point.len() <= EQ_GROUPS * EQ_GROUP_BITS, "tiles have at most 2^28 entries");
    let mut groups = [[ONE; 1 << EQ_GROUP_BITS]; EQ_GROUPS];
    for (table, coordinates) in groups.iter_mut().zip(point.chunks(EQ_GROUP_BITS)) {
        for (bit, coordinate) in coordinates.iter().enumerate() {
            for x in 0..1 << bit {
                let set = table[x] * coordinate;
                table[x + (1 << bit)] = set;
                table[x] -= set;
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use sworn_math::multilinear::eq_at;

    use super::*;

    #[test]
    fn the_groups_multiply_to_eq() {
        let point = [3u64, 5, 11, 17, 23].map(Scalar::from);
        let groups = eq_groups(&point);
        for x in 0..32 {
            assert_eq!(groups[0][x % 8] * groups[1][x / 8], eq_at(&point, x));
        }
    }
}
