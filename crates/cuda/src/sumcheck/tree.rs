//! Fraction trees. The levels above the leaves take 64 bytes a leaf, and the leaves take none
//! unless their tiles are short.

use sworn_backend::{LeafColumn, Result};
use sworn_math::Scalar;

use super::formulas::{Formulas, FormulasView};
use super::leaves::Leaves;
use super::stored::Stored;
use super::unstored::{self, Unstored};
use super::{State, Tables};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const MODULE: &str = "sumcheck/tree.cu";
const FROM_LEAVES: Kernel<LeafArguments> = Kernel::new(MODULE, "climb_from_leaves");
const FROM_LEVEL: Kernel<LevelArguments> = Kernel::new(MODULE, "climb_from_level");

const THREADS: usize = 128;
const MOST_LEVELS: usize = 3;
/// Eight entries a thread hide the time that a block takes to find its tile.
const MOST_BLOCK_BITS: u32 = THREADS.ilog2() + 3;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Level {
    p: Pointer<Scalar>,
    q: Pointer<Scalar>,
}

impl Level {
    fn of(memory: &DeviceArray<Scalar>) -> Self {
        Self { p: memory.pointer(), q: memory.pointer().offset(memory.len() / 2) }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Climb {
    levels: [Level; MOST_LEVELS],
    count: u32,
    top_bits: u32,
}

impl Climb {
    /// Fills the first of `levels`, which go up to the roots, and up to two more.
    fn new(levels: &[DeviceArray<Scalar>]) -> Self {
        let count = MOST_LEVELS.min(levels.len());
        Self {
            levels: std::array::from_fn(|at| levels.get(at).map(Level::of).unwrap_or_default()),
            count: count as u32,
            top_bits: (levels.len() - count) as u32,
        }
    }
}

#[repr(C)]
struct LeafArguments {
    leaves: FormulasView,
    climb: Climb,
    block_bits: u32,
}

#[repr(C)]
struct LevelArguments {
    below: Level,
    climb: Climb,
    tiles: u32,
}

/// The levels that are yet to be taken.
pub struct Tree {
    tiles: usize,
    /// Unless they are stored as the first level.
    leaves: Option<Leaves>,
    /// From the lowest upwards: all of a level's p, then all of its q.
    levels: Vec<DeviceArray<Scalar>>,
    /// Of the tiles of the last level that was taken.
    level_bits: usize,
}

impl Tree {
    /// Returns each tile's sum too.
    pub(crate) fn build(
        cuda: &Cuda,
        columns: &[LeafColumn<Cuda>],
        beta: Scalar,
    ) -> Result<(Self, Vec<[Scalar; 2]>)> {
        let leaves = Leaves::new(cuda, columns, beta)?;
        let fractions = leaves.fractions(cuda)?;
        let tiles = fractions.tiles();
        let sizes = (0..leaves.tile_bits).rev().map(|bits| (2 * tiles) << bits);
        let mut levels = sizes.map(|len| cuda.allocate(len)).collect::<Result<Vec<_>>>()?;
        let leaves = (leaves.tile_bits > unstored::LEAST_TILE_BITS).then_some(leaves);
        let filled = if leaves.is_some() {
            climb_from_leaves(cuda, &fractions, &levels)?;
            MOST_LEVELS
        } else {
            // SAFETY: leaves have no field elements.
            levels.insert(0, unsafe { fractions.expand(cuda) }?.0);
            1
        };
        for start in (filled..levels.len()).step_by(MOST_LEVELS) {
            let (below, climb) = (Level::of(&levels[start - 1]), Climb::new(&levels[start..]));
            let grid = Grid::covering(tiles << climb.top_bits, THREADS);
            let arguments = LevelArguments { below, climb, tiles: tiles as u32 };
            // SAFETY: each level has half of the entries of the one under it.
            unsafe { cuda.launch(&FROM_LEVEL, grid, &arguments) }?;
        }
        let roots = levels.pop().expect("there is a level for each bit");
        // SAFETY: the last kernel has filled the array.
        let sums = unsafe { cuda.to_host(roots.pointer(), roots.len()) }?;
        let (p, q) = sums.split_at(tiles);
        let roots = p.iter().zip(q).map(|(&p, &q)| [p, q]).collect();
        Ok((Self { tiles, leaves, levels, level_bits: 0 }, roots))
    }

    pub(crate) fn next_level(
        &mut self,
        cuda: &Cuda,
        lambda: Scalar,
        tile_weights: &[Scalar],
    ) -> Result<Tables> {
        self.level_bits += 1;
        let state = match self.levels.pop() {
            Some(level) => State::Stored(Stored::level(level, self.level_bits, lambda)),
            None => {
                let leaves = self.leaves.take().expect("the leaves are the last level");
                State::Unstored(Unstored::leaves(cuda, leaves.tables(cuda, lambda)?, lambda)?)
            }
        };
        Tables::new(cuda, state, self.level_bits - 1, &tile_weights[..self.tiles])
    }
}

fn climb_from_leaves(cuda: &Cuda, leaves: &Formulas, levels: &[DeviceArray<Scalar>]) -> Result<()> {
    let climb = Climb::new(levels);
    let block_bits = MOST_BLOCK_BITS.min(climb.top_bits);
    let grid = Grid::new(leaves.tiles() << (climb.top_bits - block_bits), THREADS);
    let arguments = LeafArguments { leaves: leaves.view(), climb, block_bits };
    // SAFETY: the leaves hold their tensors, and each level has half of the entries of the last.
    unsafe { cuda.launch(&FROM_LEAVES.for_band(leaves.is_banded), grid, &arguments) }
}
