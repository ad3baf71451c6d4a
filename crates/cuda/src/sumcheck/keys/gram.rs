//! Three rounds from one pass: the twin of `sumcheck/keys/gram.cu`.

use sworn_backend::Result;
use sworn_math::Scalar;
use sworn_math::field::ZERO;
use sworn_math::multilinear::eq_table;

use super::super::constants::from_limb_totals;
use super::super::round::{EqTable, MOST_BLOCK_BITS, THREADS, eq_groups};
use super::forms::Summand;
use super::parts::Part;
use super::tiles::{KeyTiles, KeyTilesView};
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer, constant};

const MODULE: &str = "sumcheck/keys/gram.cu";
const WEIGH: Kernel<WeightArguments> = Kernel::new(MODULE, "weigh_positions");

pub const CORNERS: usize = constant!("sumcheck/keys/corners.cuh", CORNERS);
const VARIABLES: usize = CORNERS.ilog2() as usize;
/// Eight for each entry of the matrix, and then for what each of its rows shares.
const LIMBS: usize = 8 * (CORNERS * CORNERS + CORNERS);

#[repr(C)]
struct Arguments {
    tiles: KeyTilesView,
    summands: Pointer<Summand>,
    tile_weights: Pointer<Scalar>,
    position_weights: Pointer<Scalar>,
    counters: Pointer<u64>,
    result: Pointer<u64>,
    position_bits: u32,
    block_bits: u32,
}

#[repr(C, align(16))]
struct WeightArguments {
    eq: EqTable,
    weights: Pointer<Scalar>,
}

/// Entry `[u][v]` is the weighted sum, over the lower variables, of the summand whose left factors
/// are at corner u of the top variables and whose right factors are at corner v.
pub struct Gram {
    entries: Vec<Vec<Scalar>>,
    /// Of the lower variables.
    point: Vec<Scalar>,
}

impl Gram {
    /// `point` is the first round's.
    ///
    /// # Safety
    /// The parts must be of the level that the point spans, with a weight for each of its tiles.
    pub(super) unsafe fn new(
        cuda: &Cuda,
        keys: &KeyTiles,
        parts: &[Part],
        tile_weights: Pointer<Scalar>,
        point: &[Scalar],
    ) -> Result<Self> {
        let point = point[..point.len() + 1 - VARIABLES].to_vec();
        let (weights, counters) = (cuda.allocate(1 << point.len())?, cuda.zeros(LIMBS + 1)?);
        let weighing = WeightArguments { eq: eq_groups(&point), weights: weights.pointer() };
        // SAFETY: the positions fill whole blocks, and each has its weight.
        unsafe { cuda.launch(&WEIGH, Grid::covering(weights.len(), THREADS), &weighing) }?;

        let launch = |(number, part): (usize, &Part), results: Pointer<u64>| {
            let group = &keys.groups[part.group];
            let positions = (group.tiles.len() * part.nodes.tasks) << point.len();
            let filling = (positions / (8 * cuda.multiprocessors())).max(THREADS).ilog2();
            let block_bits = filling.min(MOST_BLOCK_BITS).min(point.len() as u32);
            let arguments = Arguments {
                tiles: keys.view(group),
                summands: part.summands.pointer(),
                tile_weights,
                position_weights: weights.pointer(),
                counters: counters.pointer(),
                result: results.offset(number * LIMBS),
                position_bits: point.len() as u32,
                block_bits,
            };
            let kernel = Kernel::new(MODULE, part.nodes.gram).for_band(group.is_banded);
            // SAFETY: the caller vouches for the sizes, and `keys` holds the tensors.
            unsafe { cuda.launch(&kernel, Grid::new(positions >> block_bits, THREADS), &arguments) }
        };
        let launch_all = |results| parts.iter().enumerate().try_for_each(|at| launch(at, results));
        // SAFETY: no part is empty, and each launch writes its limbs.
        let totals = unsafe { cuda.read_back(LIMBS * parts.len(), launch_all) }?;

        let result = |at: usize| -> Scalar {
            totals.chunks(8).skip(at).step_by(LIMBS / 8).map(from_limb_totals).sum()
        };
        let row = |u: usize| {
            let shared = result(CORNERS * CORNERS + u);
            (0..CORNERS).map(|v| result(u * CORNERS + v) + shared).collect()
        };
        Ok(Self { entries: (0..CORNERS).map(row).collect(), point })
    }

    pub fn fold(&mut self, challenge: Scalar) {
        let half = self.entries.len() / 2;
        let between = |lower: Scalar, upper: Scalar| lower + challenge * (upper - lower);
        let in_row = |u: usize, v: usize| between(self.entries[u][v], self.entries[u][v + half]);
        let row = |u| (0..half).map(|v| between(in_row(u, v), in_row(u + half, v))).collect();
        self.entries = (0..half).map(row).collect();
    }

    /// The round's X² coefficient and h(0).
    pub fn sums(&self, point: &[Scalar]) -> [Scalar; 2] {
        let top = point.strip_prefix(&self.point[..]).expect("a point starts as the first one did");
        let (entries, half) = (&self.entries, self.entries.len() / 2);
        let mut sums = [ZERO; 2];
        for (lower, weight) in eq_table(top, half).into_iter().enumerate() {
            let slope = |row: &[Scalar]| row[lower + half] - row[lower];
            sums[0] += weight * (slope(&entries[lower + half]) - slope(&entries[lower]));
            sums[1] += weight * entries[lower][lower];
        }
        sums
    }
}
