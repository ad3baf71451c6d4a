//! Tables that are stored as field elements, and folded in place.

use sworn_backend::{Regrouping, Result};
use sworn_math::Scalar;

use super::columns::{Columns, UnitTiles};
use super::constants::{Element, FixedFactor};
use super::round::{Round, Sums};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};

const MODULE: &str = "sumcheck/stored.cu";
const SUM: Kernel<RoundArguments> = Kernel::new(MODULE, "sum_stored");
const SLOPES: Kernel<RoundArguments> = Kernel::new(MODULE, "sum_level_slopes");
const FOLD: Kernel<RoundArguments> = Kernel::new(MODULE, "fold_stored");
const FOLD_LEVEL: Kernel<RoundArguments> = Kernel::new(MODULE, "fold_level");
const FOLD_NEW_LEVEL: Kernel<RoundArguments> = Kernel::new(MODULE, "fold_new_level");
const SUM_SHORT: Kernel<RoundArguments> = Kernel::new(MODULE, "sum_short");
const FOLD_SHORT: Kernel<RoundArguments> = Kernel::new(MODULE, "fold_short");
const GATHER: Kernel<GatherArguments> = Kernel::new(MODULE, "gather_ends");

const FOLDING_BLOCKS: usize = constant!("sumcheck/stored.cu", FOLDING_BLOCKS);
const _: () = assert!(Regrouping::NO_TILE as usize == constant!("sumcheck/stored.cu", NO_TILE));

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Description {
    challenge: FixedFactor,
    lambda: FixedFactor,
    units: UnitTiles,
    columns: Columns,
    pairs: u32,
    lacks_lambda: u32,
}

#[repr(C)]
struct RoundArguments {
    round: Round,
    tables: Description,
}

#[repr(C)]
struct GatherArguments {
    tables: Description,
    upper: u32,
    gathering: Gathering,
}

/// Where the tiles' last entries go.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Gathering {
    /// What each column has where there is no tile.
    pub missing: [Element; 4],
    /// The tile for each entry, or null for all tiles in order.
    pub sources: Pointer<u32>,
    /// Column after column.
    pub target: Pointer<Scalar>,
    pub entries: u32,
}

pub struct Stored {
    description: Description,
    _memory: DeviceArray<Scalar>,
    unit_flags: Option<DeviceArray<u8>>,
}

impl Stored {
    /// `count` columns in `memory`.
    pub fn new(memory: DeviceArray<Scalar>, columns: Columns, count: usize) -> Self {
        let description = Description { columns, pairs: count as u32 / 2, ..Default::default() };
        Self { description, _memory: memory, unit_flags: None }
    }

    /// A tree's level, with all its p and then all its q, in tiles of 2^`level_bits`.
    pub fn level(memory: DeviceArray<Scalar>, level_bits: usize, lambda: Scalar) -> Self {
        let half = 1 << (level_bits - 1);
        let (p, q) = (memory.pointer(), memory.pointer().offset(memory.len() / 2));
        let data = [p, q.offset(half), q, p.offset(half)];
        let mut level = Self::new(memory, Columns { data, stride_bits: level_bits as u32 }, 4);
        level.description.lambda = FixedFactor::new(lambda);
        level.description.lacks_lambda = 1;
        level
    }

    /// `units` points into `unit_flags`.
    pub fn with_units(self, units: UnitTiles, unit_flags: Option<DeviceArray<u8>>) -> Self {
        Self { description: Description { units, ..self.description }, unit_flags, ..self }
    }

    /// For a kernel that stores tiles of its own among these.
    pub fn target(&self) -> (Columns, UnitTiles) {
        (self.description.columns, self.description.units)
    }

    pub fn columns(&self) -> usize {
        2 * self.description.pairs as usize
    }

    /// # Safety
    /// After the fold, if any, the tiles must be the round's in number and length.
    pub unsafe fn round(
        &mut self,
        cuda: &Cuda,
        round: Round,
        challenge: Option<Scalar>,
    ) -> Result<()> {
        let tables = self.describe(challenge);
        if challenge.is_some() {
            self.description.lacks_lambda = 0;
        }
        let short = round.short_grid(2 * self.columns(), cuda.multiprocessors());
        let short = short.filter(|_| self.unit_flags.is_none());
        let fold = match (tables.lacks_lambda, tables.pairs, &self.unit_flags) {
            (1, ..) => &FOLD_NEW_LEVEL,
            (_, 2, None) => &FOLD_LEVEL,
            _ => &FOLD,
        };
        let (kernel, round) = match (challenge, short) {
            (Some(_), Some(_)) => (&FOLD_SHORT, round),
            (None, Some(_)) => (&SUM_SHORT, round),
            (Some(_), None) => {
                (fold, round.in_whole_waves(FOLDING_BLOCKS * cuda.multiprocessors()))
            }
            _ if round.sums == Sums::Quadratic && tables.lacks_lambda != 0 => (&SLOPES, round),
            _ => (&SUM, round),
        };
        let grid = short.unwrap_or(round.grid());
        // SAFETY: the caller vouches for the sizes, and `self` holds the arrays.
        unsafe { cuda.launch(kernel, grid, &RoundArguments { round, tables }) }
    }

    /// # Safety
    /// The fold, if any, must leave one entry a tile. `gathering` must name these tiles only, and
    /// have room for these columns.
    pub unsafe fn gather(
        &self,
        cuda: &Cuda,
        gathering: Gathering,
        challenge: Option<Scalar>,
    ) -> Result<()> {
        let (tables, upper) = (self.describe(challenge), challenge.is_some().into());
        let grid = Grid::covering(gathering.entries as usize, 64).times(self.columns(), 1);
        // SAFETY: the caller vouches for the sizes, and `self` holds the arrays.
        unsafe { cuda.launch(&GATHER, grid, &GatherArguments { tables, gathering, upper }) }
    }

    fn describe(&self, challenge: Option<Scalar>) -> Description {
        let challenge = challenge.map(FixedFactor::new).unwrap_or_default();
        Description { challenge, ..self.description }
    }
}
