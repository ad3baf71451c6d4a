//! Sums of many multiples of points, by Pippenger's buckets.

use std::ops::Range;

use sworn_backend::{Error, Result};

use super::sort::{Sorted, Windows};
use super::{Group, Vector};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Pointer};

const THREADS: usize = 128;
/// As in the kernel.
const SHORTEST_RUN: usize = 8;
/// Keeps a chunk's digits under 2^31 on every curve.
const LONGEST_CHUNK: usize = 1 << 25;
const SHORTEST_CHUNK: usize = 1 << 8;

/// Points that are not at infinity, each with its scalar's index.
pub struct Bases {
    group: Group,
    coordinates: Kept<u64>,
    owners: Kept<u32>,
    count: usize,
    /// Past every owner.
    scalars: usize,
}

enum Kept<T> {
    OnDevice(DeviceArray<T>),
    OnHost(Vec<T>),
}

impl<T: Copy> Kept<T> {
    fn new(cuda: &Cuda, values: Vec<T>, has_room: bool) -> Result<Self> {
        Ok(if has_room { Self::OnDevice(cuda.to_device(&values)?) } else { Self::OnHost(values) })
    }

    /// Its address on the device, and the memory that holds it there if that is new.
    fn part(
        &self,
        cuda: &Cuda,
        range: Range<usize>,
    ) -> Result<(Pointer<T>, Option<DeviceArray<T>>)> {
        match self {
            Self::OnDevice(array) => Ok((array.pointer().offset(range.start), None)),
            Self::OnHost(values) => {
                cuda.to_device(&values[range]).map(|array| (array.pointer(), Some(array)))
            }
        }
    }
}

/// 2^`shift` times the point (x / zz, y / zzz), which is at infinity if zz is zero.
pub struct Summand {
    pub shift: usize,
    /// x, y, zz and zzz, in Montgomery form.
    pub coordinates: Vec<u64>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Runs {
    points: Pointer<u64>,
    terms: Pointer<u32>,
    starts: Pointer<u32>,
    buckets: Pointer<u64>,
    pieces: Pointer<u64>,
    heads: Pointer<[u32; 2]>,
    bucket_count: u32,
    run_count: u32,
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

impl Bases {
    /// The coordinates are x and y of each point, in Montgomery form. They stay on the device if
    /// they take no more than half of its free memory, and otherwise travel for each sum.
    pub fn new(cuda: &Cuda, group: Group, coordinates: Vec<u64>, owners: Vec<u32>) -> Result<Self> {
        assert_eq!(coordinates.len(), 2 * group.coordinates().words * owners.len());
        let bytes = size_of_val(&*coordinates) + size_of_val(&*owners);
        let has_room = bytes as u64 <= cuda.available_memory()? / 2;
        Ok(Self {
            group,
            count: owners.len(),
            scalars: owners.iter().max().map_or(0, |&last| last as usize + 1),
            coordinates: Kept::new(cuda, coordinates, has_room)?,
            owners: Kept::new(cuda, owners, has_room)?,
        })
    }

    /// Σ integers[first + owner]·point, as about one summand for each bit of a scalar. Adding those
    /// up is a serial chain of doublings, which a host does sooner.
    ///
    /// It works in chunks, and halves them until their buckets fit.
    pub fn sum(&self, cuda: &Cuda, integers: &Vector, first: usize) -> Result<Vec<Summand>> {
        assert!(integers.curve == self.group.curve() && first + self.scalars <= integers.len);
        let scalars = integers.words.pointer().offset(first * integers.curve.scalars().words);
        let (mut summands, mut done) = (Vec::new(), 0);
        let mut length = self.count.min(LONGEST_CHUNK);
        while done < self.count {
            let end = self.count.min(done + length);
            // SAFETY: the scalars reach past every owner, and the chunk is short enough.
            match unsafe { self.sum_chunk(cuda, scalars, done..end) } {
                Err(Error::OutOfMemory { .. }) if length > SHORTEST_CHUNK => {
                    length = length.div_ceil(2);
                }
                more => {
                    summands.extend(more?);
                    done = end;
                }
            }
        }
        Ok(summands)
    }

    /// # Safety
    /// Each owner must be the index of a scalar, and the chunk no longer than [`LONGEST_CHUNK`].
    unsafe fn sum_chunk(
        &self,
        cuda: &Cuda,
        scalars: Pointer<u64>,
        chunk: Range<usize>,
    ) -> Result<Vec<Summand>> {
        let (curve, field) = (self.group.curve(), self.group.coordinates());
        let (windows, words) = (Windows::cheapest(curve, chunk.len()), field.words);
        let (owners, _owners) = self.owners.part(cuda, chunk.clone())?;
        // SAFETY: the caller vouches for the owners and for the length.
        let sorted = unsafe { Sorted::new(cuda, curve, scalars, (owners, chunk.len()), windows) }?;

        // Whole waves. More of them even out the load, and leave more pieces to join.
        let blocks_a_multiprocessor = if words <= 8 { 12 } else { 4 };
        let most_runs = cuda.multiprocessors() * blocks_a_multiprocessor * THREADS;
        let run_count = sorted.terms.len().div_ceil(SHORTEST_RUN).min(most_runs);
        let buckets = cuda.zeros(4 * words * windows.buckets())?;
        let (pieces, heads) = (cuda.allocate(4 * words * run_count)?, cuda.zeros(run_count)?);
        let (points, _points) =
            self.coordinates.part(cuda, 2 * words * chunk.start..2 * words * chunk.end)?;
        let runs = Runs {
            points,
            terms: sorted.terms.pointer(),
            starts: sorted.starts.pointer(),
            buckets: buckets.pointer(),
            pieces: pieces.pointer(),
            heads: heads.pointer(),
            bucket_count: windows.buckets() as u32,
            run_count: run_count as u32,
        };
        let each_run = Grid::covering(run_count, THREADS);
        // SAFETY: the terms name the chunk's points, and the arrays have the counts above.
        unsafe { cuda.launch(&field.kernel("add_runs"), each_run, &runs) }?;
        let most_pieces = run_count.min(chunk.len() / SHORTEST_RUN + 2) as u32;
        for step in (0..most_pieces.next_power_of_two().ilog2()).map(|level| 1 << level) {
            // SAFETY: a head names a bucket, and its piece's number counts runs before its own.
            unsafe {
                cuda.launch(&field.kernel("join_pieces"), each_run, &Joining { runs, step })
            }?;
        }
        self.weigh(cuda, &buckets, windows)
    }

    /// Bucket k counts k + 1 times: once in the total, and once for each bit of k.
    fn weigh(
        &self,
        cuda: &Cuda,
        buckets: &DeviceArray<u64>,
        windows: Windows,
    ) -> Result<Vec<Summand>> {
        let (field, bucket_bits) = (self.group.coordinates(), windows.bucket_bits());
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
}
