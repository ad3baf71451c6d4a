//! Adds sorted terms into their buckets, and weighs the buckets.

use sworn_backend::Result;

use super::Group;
use super::pairs::Terms;
use super::sort::{Sorted, Windows};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Pointer, constant};

const THREADS: usize = constant!("groth16/terms.cuh", THREADS);
const SHORTEST_RUN: usize = constant!("groth16/buckets.cuh", SHORTEST_RUN);

/// 2^`shift` times the point (x / zz, y / zzz), which is at infinity if zz is zero.
pub struct Summand {
    pub shift: usize,
    /// x, y, zz and zzz, in Montgomery form.
    pub coordinates: Vec<u64>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Runs {
    terms: Terms,
    starts: Pointer<u32>,
    buckets: Pointer<u64>,
    pieces: Pointer<u64>,
    heads: Pointer<[u32; 2]>,
    bucket_count: u32,
    run_count: u32,
    halvings: u32,
}

#[repr(C)]
struct Joining {
    runs: Runs,
    step: u32,
}

#[repr(C)]
struct Folding {
    buckets: Pointer<u64>,
    results: Pointer<u64>,
    windows: u32,
    bucket_bits: u32,
    bit: u32,
}

/// # Safety
/// The terms must be the group's points that `sorted` names, after so many halvings.
pub unsafe fn fill(
    cuda: &Cuda,
    group: Group,
    sorted: &Sorted,
    terms: Terms,
    halvings: u32,
) -> Result<DeviceArray<u64>> {
    let (field, bucket_count) = (group.coordinates(), sorted.windows.buckets());
    // Whole waves. More of them even out the load, and leave more pieces to join.
    let blocks_a_multiprocessor = if field.words <= 8 { 12 } else { 4 };
    let most_runs = cuda.multiprocessors() * blocks_a_multiprocessor * THREADS;
    let run_count = (sorted.terms.len() >> halvings).div_ceil(SHORTEST_RUN).min(most_runs);
    let buckets = cuda.zeros(4 * field.words * bucket_count)?;
    let (pieces, heads) = (cuda.allocate(4 * field.words * run_count)?, cuda.zeros(run_count)?);
    let runs = Runs {
        terms,
        starts: sorted.starts.pointer(),
        buckets: buckets.pointer(),
        pieces: pieces.pointer(),
        heads: heads.pointer(),
        bucket_count: bucket_count as u32,
        run_count: run_count as u32,
        halvings,
    };
    let each_run = Grid::covering(run_count, THREADS);
    // SAFETY: the caller vouches for the terms, and the arrays have the counts above.
    unsafe { cuda.launch(&field.kernel("add_runs"), each_run, &runs) }?;
    let most_pieces = run_count.min((sorted.points >> halvings) / SHORTEST_RUN + 3) as u32;
    for step in (0..most_pieces.next_power_of_two().ilog2()).map(|level| 1 << level) {
        // SAFETY: a head names a bucket, and its piece's number counts runs before its own.
        unsafe { cuda.launch(&field.kernel("join_pieces"), each_run, &Joining { runs, step }) }?;
    }
    Ok(buckets)
}

/// Bucket k counts k + 1 times: once in the total, and once for each bit of k.
pub fn weigh(
    cuda: &Cuda,
    group: Group,
    buckets: &DeviceArray<u64>,
    windows: Windows,
) -> Result<Vec<Summand>> {
    let (field, bucket_bits) = (group.coordinates(), windows.bucket_bits());
    let folding = |bit, results| Folding {
        buckets: buckets.pointer(),
        results,
        windows: windows.count as u32,
        bucket_bits,
        bit,
    };
    for bit in (0..bucket_bits).rev() {
        let additions = (windows.count * (bucket_bits - bit) as usize) << bit;
        let (kernel, grid) = (field.kernel("fold_buckets"), Grid::covering(additions, THREADS));
        // SAFETY: every range lies within its window's buckets.
        unsafe { cuda.launch(&kernel, grid, &folding(bit, Pointer::NULL)) }?;
    }

    let shifts = (0..windows.count).flat_map(|window| {
        [0].into_iter()
            .chain(0..bucket_bits as usize)
            .map(move |bit| windows.first_bit(window) + bit)
    });
    let (count, point_words) = (windows.count * (bucket_bits as usize + 1), 4 * field.words);
    let (kernel, grid) = (field.kernel("list_sums"), Grid::covering(count, THREADS));
    // SAFETY: the kernel writes `count` points, and nothing else.
    let words = unsafe {
        cuda.read_back(count * point_words, |results| {
            cuda.launch(&kernel, grid, &folding(0, results))
        })
    }?;
    let summand = |(shift, point): (_, &[_])| Summand { shift, coordinates: point.to_vec() };
    Ok(shifts.zip(words.chunks(point_words)).map(summand).collect())
}
