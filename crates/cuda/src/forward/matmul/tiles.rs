//! Matrix products with many rows, tile by tile.

use sworn_backend::Result;
use sworn_math::{Axis, Dim, Shape};

use super::split::{BLOCK_BYTES, GROUP_LIMBS, Planes, Side, TILE};
use super::{PairsIn, Plan};
use crate::Cuda;
use crate::forward::target::Target;
use crate::runtime::{Grid, Kernel, WARP, constant};
use crate::tensor::{Offsets, Pairs, PairsView, RoutesView, Sorting, TensorView, volume};

const MODULE: &str = "forward/matmul/tiles.cu";
const ROW_TILES_AT_ONCE: usize = constant!("forward/matmul/tiles.cu", ROW_TILES_AT_ONCE);
const THREADS_OF_RUNS: usize = constant!("forward/matmul/few.cu", WARPS) * WARP;
/// Fewer would not fill a block's pipeline.
const LEAST_TILES_IN_PART: usize = 8;
/// No program has this number.
const PART: Axis = Axis(252);

/// A stack is multiplied a few matrices at a time, so that its planes take about this much at most.
const SCRATCH_BYTES: usize = 512 << 20;

#[repr(C)]
struct Product {
    target: Target,
    matrices: Offsets,
    rows: Offsets,
    columns: Offsets,
    left: Planes,
    right: Planes,
    weight: TensorView,
    routes: RoutesView,
    first_matrix: u32,
    row_count: u32,
    column_count: u32,
    term_count: u32,
    tiles_in_part: u32,
    pairs_in: PairsIn,
    pairs: PairsView,
}

struct Variant {
    kernel: Kernel<Product>,
    columns: usize,
    bytes_per_entry: usize,
    stages: usize,
}

impl Variant {
    const PLANES: Self = Self {
        kernel: Kernel::new(MODULE, "multiply_planes"),
        columns: TILE,
        bytes_per_entry: GROUP_LIMBS,
        stages: constant!("forward/matmul/warp_sums.cuh", STAGES),
    };
    const WEIGHT: Self =
        Self { kernel: Kernel::new(MODULE, "multiply_weight"), bytes_per_entry: 2, ..Self::PLANES };
    const WEIGHT_ON_HOPPER: Self = Self {
        kernel: Kernel::new(MODULE, "multiply_weight_hopper"),
        columns: 128,
        stages: constant!("forward/matmul/warpgroup_sums.cuh", STAGES),
        ..Self::WEIGHT
    };

    /// These two have no tiles in shared memory.
    const NARROW_RUNS: Self = Self {
        kernel: Kernel::overlapping("forward/matmul/few.cu", "multiply_narrow_runs"),
        columns: 128,
        stages: 0,
        ..Self::WEIGHT
    };
    const WIDE_RUNS: Self = Self {
        kernel: Kernel::overlapping("forward/matmul/few.cu", "multiply_wide_runs"),
        columns: 64,
        ..Self::NARROW_RUNS
    };

    fn of(cuda: &Cuda, plan: &Plan) -> Self {
        match plan.reads_weight {
            _ if plan.is_in_runs() && plan.left.bounds.signed_bits() <= 32 => Self::NARROW_RUNS,
            _ if plan.is_in_runs() => Self::WIDE_RUNS,
            false => Self::PLANES,
            true if cuda.device.architecture == 90 && volume(&plan.columns) > TILE => {
                Self::WEIGHT_ON_HOPPER
            }
            true => Self::WEIGHT,
        }
    }

    fn grid(&self, plan: &Plan, matrices: usize) -> Grid {
        let (row_tiles, column_tiles) =
            (plan.tiled_rows().div_ceil(TILE), plan.column_tiles(self.columns));
        if plan.is_in_runs() {
            let runs = plan.tiled_rows() / Sorting::InRuns as usize;
            return Grid::new(runs, THREADS_OF_RUNS).times(column_tiles, 1);
        }
        Grid::new(row_tiles.min(ROW_TILES_AT_ONCE) * column_tiles, 2 * self.columns)
            .times(row_tiles.div_ceil(ROW_TILES_AT_ONCE), matrices)
            .with_shared(self.stages * (BLOCK_BYTES + self.columns * TILE * self.bytes_per_entry))
    }
}

/// A few rows by a weight have too few tiles to fill the device, so each tile's terms are cut into
/// parts. This is their axis, if there are several.
pub fn parts(cuda: &Cuda, plan: &Plan) -> Option<Dim> {
    let tiles = Variant::of(cuda, plan).grid(plan, 1).blocks.iter().product::<usize>();
    let most = (cuda.multiprocessors() / tiles).min(plan.term_tiles() / LEAST_TILES_IN_PART);
    let is_worthwhile = plan.reads_weight && plan.pairs.is_none() && most > 1;
    is_worthwhile.then(|| Dim {
        axis: PART,
        len: plan.term_tiles().div_ceil(plan.term_tiles().div_ceil(most)),
    })
}

/// The output may start with the axis of [`parts`], and then gets each part's sum.
pub fn multiply(cuda: &Cuda, plan: &Plan, target: Target, output: &Shape) -> Result<()> {
    let parts = output.dims.first().filter(|dim| dim.axis == PART);
    let (rows, columns, stack) = (plan.tiled_rows(), volume(&plan.columns), volume(&plan.matrices));
    let variant = Variant::of(cuda, plan);
    let (left, right) = (Side::left(plan), Side::right(plan));
    let pairs = Pairs::among(cuda, plan.pairs)?;
    let kernel = variant.kernel.for_band(pairs.view.is_banded());
    let per_matrix = left.bytes_per_matrix() + right.bytes_per_matrix();
    let at_once = (SCRATCH_BYTES / per_matrix.max(1)).clamp(1, Grid::MOST_ACROSS);
    for first in (0..stack).step_by(at_once) {
        let some = first..stack.min(first + at_once);
        let (left, _memory) = left.split(cuda, some.clone(), pairs.view)?;
        let right = (!plan.reads_weight)
            .then(|| right.split(cuda, some.clone(), pairs.view))
            .transpose()?;
        let product = Product {
            target,
            matrices: Offsets::new(parts.map_or(&plan.matrices[..], std::slice::from_ref), output),
            rows: Offsets::new(&plan.rows, output),
            columns: Offsets::new(&plan.columns, output),
            left,
            right: right.as_ref().map_or_else(Planes::default, |(planes, _)| *planes),
            weight: TensorView::of(plan.right),
            routes: plan.routes_view(),
            first_matrix: first as u32,
            row_count: rows as u32,
            column_count: columns as u32,
            term_count: volume(&plan.terms) as u32,
            tiles_in_part: parts.map_or(0, |parts| plan.term_tiles().div_ceil(parts.len) as u32),
            pairs_in: plan.pairs_in,
            pairs: pairs.view,
        };
        let grid = variant.grid(plan, parts.map_or(some.len(), |parts| parts.len));
        // SAFETY: the planes cover every tile of the grid, a weight is read within its edges, and
        // only entries that the output has are stored.
        unsafe { cuda.launch(&kernel, grid, &product) }?;
    }
    Ok(())
}
