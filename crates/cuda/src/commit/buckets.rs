//! Sums of entry·generator over long tiles, by sorting their digits into buckets.

use sworn_backend::Result;

use super::generators::{Addend, Generators};
use super::plan::{PlacedWindow, Plan, Share};
use super::tiles::{Tile, Tiles, TilesView, upload_numbers};
use super::windows::{Widths, Window};
use super::{ADDING_WARPS, Point};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, WARP, constant};

const MEASURE: Kernel<MeasureArguments> = Kernel::new("commit/sort.cu", "measure_tiles");
const SORT: Kernel<SortArguments> = Kernel::new("commit/sort.cu", "sort_windows");
const SUM: Kernel<SumArguments> = Kernel::new("commit/buckets.cu", "sum_buckets");
const JOIN: Kernel<JoinArguments> = Kernel::new("commit/shares.cu", "join_shares");

const SORT_THREADS: usize = 1 << constant!("commit/sort.cu", THREAD_BITS);
/// A block reads a run of positions at a time, and up to 64 runs.
const RUN_BITS: u32 = constant!("commit/sort.cu", RUN_BITS) as u32;
pub const MOST_TILE_BITS: u32 = RUN_BITS + 6;

type RunOfDigits = [u16; 1 << RUN_BITS];

#[repr(C)]
struct MeasureArguments {
    tiles: TilesView,
    chosen: Pointer<u32>,
    widths: Pointer<Widths>,
}

#[repr(C)]
struct SortArguments {
    tiles: TilesView,
    windows: Pointer<PlacedWindow>,
    scratch: Pointer<u32>,
    digits: Pointer<RunOfDigits>,
    taken: Pointer<u32>,
    count: u32,
    most_runs: u32,
    shared_words: u32,
}

#[repr(C)]
struct SumArguments {
    bases: Pointer<Addend>,
    windows: Pointer<PlacedWindow>,
    shares: Pointer<Share>,
    first_shares: Pointer<u32>,
    scratch: Pointer<u32>,
    sums: Pointer<Point>,
}

#[repr(C)]
struct JoinArguments {
    windows: Pointer<PlacedWindow>,
    shares: Pointer<Share>,
    first_shares: Pointer<u32>,
    points: Pointer<Point>,
    sums: Pointer<Point>,
}

/// Waits for the device.
///
/// # Safety
/// The integers must be alive.
pub unsafe fn measure(cuda: &Cuda, tiles: &Tiles, chosen: &[Tile]) -> Result<Vec<Widths>> {
    assert!(chosen.iter().all(|tile| tile.tile_bits <= MOST_TILE_BITS && tile.signed_bits <= 64));
    let numbers = upload_numbers(cuda, chosen)?;
    let launch = |widths| {
        let arguments = MeasureArguments { tiles: tiles.view(), chosen: numbers.pointer(), widths };
        let grid = Grid::new(chosen.len(), SORT_THREADS);
        // SAFETY: each block has a tile and its widths, and the caller vouches for the rest.
        unsafe { cuda.launch(&MEASURE.for_band(tiles.is_banded), grid, &arguments) }
    };
    // SAFETY: the kernel writes each tile's widths.
    unsafe { cuda.read_back(chosen.len(), launch) }
}

/// A sum for each of the `chosen` of the `tiles`. These and their `windows` are in order.
///
/// # Safety
/// The integers must be alive, each position with an entry must have a generator, and the windows
/// must come from what [`measure`] gave.
pub unsafe fn sum(
    cuda: &Cuda,
    generators: &Generators,
    tiles: &Tiles,
    chosen: &[Tile],
    windows: &[Window],
) -> Result<DeviceArray<Point>> {
    let tile_bits = chosen.iter().map(|tile| tile.tile_bits).fold(RUN_BITS, u32::max);
    let most_runs = 1 << (tile_bits - RUN_BITS);
    let (bytes, digit_bytes) = (generators.scratch_bytes, most_runs * size_of::<RunOfDigits>());
    let sorters = (bytes / 4 / digit_bytes).clamp(1, cuda.multiprocessors());
    let words = bytes.saturating_sub(sorters * digit_bytes) / size_of::<u32>();
    let warps = ADDING_WARPS * cuda.multiprocessors();
    let plan = Plan::new(windows, words, warps);

    let (placed, shares) = (cuda.to_device(&plan.windows)?, cuda.to_device(&plan.shares)?);
    let (of_warps, taken) = (cuda.to_device(&plan.first_shares)?, cuda.zeros(plan.batches.len())?);
    let (scratch, digits) =
        (cuda.allocate(plan.scratch_words)?, cuda.allocate(sorters * most_runs)?);
    let points = cuda.allocate(plan.shares.len())?;
    let shared_bytes = sorting_bytes(cuda.device.architecture);
    for (number, batch) in plan.batches.iter().enumerate() {
        let sort = SortArguments {
            tiles: tiles.view(),
            windows: placed.pointer().offset(batch.start),
            scratch: scratch.pointer(),
            digits: digits.pointer(),
            taken: taken.pointer().offset(number),
            count: batch.len() as u32,
            most_runs: most_runs as u32,
            shared_words: (shared_bytes / size_of::<u32>()) as u32,
        };
        let sum = SumArguments {
            bases: generators.bases.pointer(),
            windows: placed.pointer(),
            shares: shares.pointer(),
            first_shares: of_warps.pointer().offset(number * warps),
            scratch: scratch.pointer(),
            sums: points.pointer(),
        };
        let grid = Grid::new(sorters, SORT_THREADS).with_shared(shared_bytes);
        // SAFETY: the plan gives each window room for the buckets and terms that were measured.
        unsafe {
            cuda.launch(&SORT.for_band(tiles.is_banded), grid, &sort)?;
            cuda.launch(&SUM, Grid::new(warps, WARP), &sum)?;
        }
    }

    let first_share = |number| {
        plan.shares.partition_point(|share| windows[share.window as usize].tile < number) as u32
    };
    let numbers = chosen.iter().map(|tile| tile.number).chain([u32::MAX]);
    let of_tiles = cuda.to_device(&Vec::from_iter(numbers.map(first_share)))?;
    let sums = cuda.allocate(chosen.len())?;
    let join = JoinArguments {
        windows: placed.pointer(),
        shares: shares.pointer(),
        first_shares: of_tiles.pointer(),
        points: points.pointer(),
        sums: sums.pointer(),
    };
    // SAFETY: each block has a run of shares and a sum.
    unsafe { cuda.launch(&JOIN, Grid::new(chosen.len(), WARP), &join) }?;
    Ok(sums)
}

/// The shared memory that a block may have, less a kibibyte for the kernel's own variables.
fn sorting_bytes(architecture: u32) -> usize {
    match architecture {
        90 | 100 => 226 << 10,
        80 => 162 << 10,
        _ => 98 << 10,
    }
}
