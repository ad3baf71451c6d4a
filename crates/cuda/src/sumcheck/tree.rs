//! Fraction trees. The levels above the leaves take 64 bytes a leaf, and the leaves take none
//! unless their tiles are short.

use std::sync::Arc;

use ark_ff::Field;
use sworn_backend::{LeafColumn, Result, TileWeights};
use sworn_math::Scalar;

use super::formulas::{Formulas, FormulasView};
use super::keys::{KeyRounds, KeyTiles};
use super::leaves::Leaves;
use super::levels::{Climb, Level, MOST_LEVELS};
use super::round::{THREADS, TileList};
use super::stored::Stored;
use super::tables::{State, Tables};
use super::unstored::{self, Unstored};
use super::weights;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const MODULE: &str = "sumcheck/tree.cu";
const FROM_LEAVES: Kernel<LeafArguments> = Kernel::new(MODULE, "climb_from_leaves");
const FROM_LEVEL: Kernel<LevelArguments> = Kernel::new(MODULE, "climb_from_level");

#[repr(C)]
struct LeafArguments {
    leaves: FormulasView,
    tiles: Pointer<u32>,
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
    keys: Option<Arc<KeyTiles>>,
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
        let keys = KeyTiles::new(cuda, columns, leaves.maps(), beta)?.map(Arc::new);
        let fractions = leaves.fractions(cuda, keys.as_deref())?;
        let tiles = fractions.tiles();
        let sizes = (0..leaves.tile_bits).rev().map(|bits| (2 * tiles) << bits);
        let mut levels = sizes.map(|len| cuda.allocate(len)).collect::<Result<Vec<_>>>()?;
        let leaves = (leaves.tile_bits > unstored::LEAST_TILE_BITS).then_some(leaves);
        let filled = if leaves.is_some() {
            climb_from_leaves(cuda, &fractions, keys.as_deref(), &levels)?;
            MOST_LEVELS
        } else {
            assert!(keys.is_none(), "tiles of keys are long, and their recipes are blank");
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
        Ok((Self { tiles, leaves, keys, levels, level_bits: 0 }, roots))
    }

    pub(crate) fn next_level(
        &mut self,
        cuda: &Cuda,
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Tables> {
        self.level_bits += 1;
        let tile_weights = weights::multiply_out(cuda, tile_weights, self.tiles)?;
        let (state, keys) = match self.levels.pop() {
            Some(level) => {
                let keys = self.keys.as_ref().filter(|_| self.levels.is_empty());
                let keys =
                    keys.map_or(Ok(None), |keys| KeyRounds::of_parents(cuda, keys, lambda))?;
                (State::Stored(Stored::level(level, self.level_bits, lambda)), keys)
            }
            None => {
                let leaves = self.leaves.take().expect("the leaves are the last level");
                let mu = lambda.inverse();
                let keys = self.keys.take().filter(|_| mu.is_some());
                let formulas = leaves.tables(cuda, keys.as_deref(), lambda)?;
                let keys =
                    keys.map(|keys| KeyRounds::of_leaves(cuda, &keys, lambda)).transpose()?;
                (State::Unstored(Unstored::leaves(cuda, formulas, mu)?), keys)
            }
        };
        Tables::new(cuda, state, keys, self.level_bits - 1, tile_weights)
    }
}

impl Tables {
    pub(crate) fn of_level(
        cuda: &Cuda,
        level: &[[[Scalar; 2]; 2]],
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Self> {
        let part = |part: usize| level.as_flattened().iter().map(move |node| node[part]);
        let stored =
            Stored::level(cuda.to_device(&Vec::from_iter(part(0).chain(part(1))))?, 1, lambda);
        let tile_weights = weights::multiply_out(cuda, tile_weights, level.len())?;
        Self::new(cuda, State::Stored(stored), None, 0, tile_weights)
    }
}

fn climb_from_leaves(
    cuda: &Cuda,
    leaves: &Formulas,
    keys: Option<&KeyTiles>,
    levels: &[DeviceArray<Scalar>],
) -> Result<()> {
    let climb = Climb::new(levels);
    let others = keys.map_or(TileList::all(leaves.tiles()), |keys| TileList::of(&keys.others));
    let (grid, block_bits) = climb.within_tiles(others.len);
    let arguments =
        LeafArguments { leaves: leaves.view(), tiles: others.numbers, climb, block_bits };
    // SAFETY: the leaves hold their tensors, and each level has half of the entries of the last.
    unsafe {
        keys.map_or(Ok(()), |keys| keys.climb(cuda, climb))?;
        cuda.launch(&FROM_LEAVES.for_band(leaves.is_banded), grid, &arguments)
    }
}
