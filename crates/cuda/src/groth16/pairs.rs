//! Halves a sum's terms by affine additions, which cost less than those into buckets.

use sworn_backend::Result;

use super::Group;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Pointer, constant};

const THREADS: usize = constant!("groth16/terms.cuh", THREADS);
/// Enough to make a thread's inversion cheap.
const MOST_PAIRS_A_THREAD: usize = 256;
/// Terms are halved so many at a time, which bounds the memory of the steps between.
const LONGEST_SLICE: usize = 1 << 26;

/// As in the kernels.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Terms {
    pub points: Pointer<u64>,
    /// Null if each point is added in its own place.
    pub list: Pointer<u32>,
}

#[repr(C)]
struct Pairs {
    terms: Terms,
    sums: Pointer<u64>,
    earlier: Pointer<u64>,
    norms: Pointer<u64>,
    count: u32,
}

/// Whether halving is worth its traffic, which is about four times that of buckets alone. It takes
/// the stacked memory of a data centre's GPU, and even that only breaks even on BN254's G1.
pub fn pays(cuda: &Cuda, group: Group) -> bool {
    matches!(cuda.device.architecture, 80 | 90 | 100 | 103) && group.coordinates().words > 4
}

/// The sum of each 2^`halvings` neighbours, for at least one halving.
///
/// # Safety
/// There must be a list of `count` terms, a multiple of 2^`halvings`, each a point of the group or
/// no term.
pub unsafe fn halve(
    cuda: &Cuda,
    group: Group,
    terms: Terms,
    count: usize,
    halvings: u32,
) -> Result<DeviceArray<u64>> {
    let (words, base_words) =
        (group.coordinates().words, Group::G1(group.curve()).coordinates().words);
    let slices = count.div_ceil(LONGEST_SLICE).max(1);
    let slice = (count >> halvings).div_ceil(slices).max(1) << halvings;
    let results = cuda.allocate(2 * words * (count >> halvings))?;
    let between = (1..halvings).map(|done| cuda.allocate(2 * words * (slice >> done)));
    let between = between.collect::<Result<Vec<_>>>()?;
    let earlier = cuda.allocate(base_words * slice / 2)?;
    let norms = cuda.allocate(if words > base_words { earlier.len() } else { 0 })?;

    for first in (0..count).step_by(slice) {
        let mut terms = Terms { list: terms.list.offset(first), ..terms };
        let last = results.pointer().offset(2 * words * (first >> halvings));
        for (sums, done) in between.iter().map(DeviceArray::pointer).chain([last]).zip(1..) {
            let count = slice.min(count - first) >> done;
            let (earlier, norms) = (earlier.pointer(), norms.pointer());
            let pairs = Pairs { terms, sums, earlier, norms, count: count as u32 };
            let kernel = group.coordinates().kernel("add_pairs");
            // SAFETY: there are twice `count` terms, and the other arrays have room for `count`.
            unsafe { cuda.launch(&kernel, grid(cuda, words, count), &pairs) }?;
            terms = Terms { points: sums, list: Pointer::NULL };
        }
    }
    Ok(results)
}

/// Whole waves, with as many blocks on a multiprocessor as the kernel's bounds allow.
fn grid(cuda: &Cuda, words: usize, pairs: usize) -> Grid {
    let wave = cuda.multiprocessors() * if words <= 8 { 4 } else { 2 };
    let waves = pairs.div_ceil(wave * THREADS * MOST_PAIRS_A_THREAD);
    Grid::new((waves * wave).min(pairs.div_ceil(THREADS)), THREADS)
}
