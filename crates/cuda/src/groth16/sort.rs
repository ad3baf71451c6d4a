//! Cuts scalars into windows of signed digits, and sorts the digits into buckets.

use sworn_backend::Result;

use super::{Curve, Vector};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};

const COUNT: Kernel<Sorting> = Kernel::new("groth16/sort.cu", "count_digits");
const PLACE: Kernel<Sorting> = Kernel::new("groth16/sort.cu", "place_terms");
const TOTAL: Kernel<Scan> = Kernel::new("groth16/sort.cu", "total_counts");
const SCAN: Kernel<Scan> = Kernel::new("groth16/sort.cu", "scan_counts");

const THREADS: usize = constant!("groth16/sort.cu", SCAN_THREADS);
const SCANNED_BY_BLOCK: usize = constant!("groth16/sort.cu", SCAN_COUNTS) * THREADS;
/// Wider ones lose in the sort's cache misses what they save in additions.
const WIDEST_WINDOW: usize = 19;
const MOST_HALVINGS: usize = 5;

#[repr(C)]
struct Sorting {
    scalars: Pointer<u64>,
    owners: Pointer<u32>,
    digits: Pointer<u64>,
    starts: Pointer<u32>,
    terms: Pointer<u32>,
    points: u32,
    limbs: u32,
    bits: u32,
    bucket_bits: u32,
}

#[repr(C)]
struct Scan {
    counts: Pointer<u32>,
    block_totals: Pointer<u32>,
    halvings: u32,
}

/// Their widths differ by at most one, so that none is left with a few crowded buckets.
#[derive(Clone, Copy)]
pub struct Windows {
    pub count: usize,
    /// A scalar's, and one more for the last digit's sign.
    bits: usize,
}

impl Windows {
    pub fn cheapest(curve: Curve, points: usize, may_halve: bool) -> Self {
        let bits = curve.scalar_bits() + 1;
        let choices = (2..=WIDEST_WINDOW).map(|width| Self { count: bits.div_ceil(width), bits });
        // A bucket costs two additions of 14 products, and a term one of 10. With halvings a term
        // costs about 7, and a bucket also has its padding.
        let bucket = if may_halve { 7 } else { 3 };
        let cost = |windows: &Self| windows.count * points + bucket * windows.buckets();
        choices.min_by_key(cost).expect("there are widths")
    }

    pub fn first_bit(self, window: usize) -> usize {
        window * self.bits / self.count
    }

    /// Bucket k of a window is for the digits ±(k + 1).
    pub fn bucket_bits(self) -> u32 {
        self.bits.div_ceil(self.count) as u32 - 1
    }

    pub fn buckets(self) -> usize {
        self.count << self.bucket_bits()
    }
}

/// The digits that are not zero, in the order of their buckets.
pub struct Sorted {
    pub windows: Windows,
    pub points: usize,
    /// Each bucket is filled up to a multiple of 2^this with all ones, which is no term.
    pub halvings: u32,
    /// Twice a point's index, plus 1 for a negative digit.
    pub terms: DeviceArray<u32>,
    /// Each bucket's first term, and then the count of terms.
    pub starts: DeviceArray<u32>,
}

impl Sorted {
    /// With no count of halvings, it takes the cheapest.
    ///
    /// # Safety
    /// There must be `points` owners, each the index of a scalar, and under 2^31 digits in all.
    pub unsafe fn new(
        cuda: &Cuda,
        scalars: &Vector,
        (owners, points): (Pointer<u32>, usize),
        halvings: Option<u32>,
    ) -> Result<Self> {
        let windows = Windows::cheapest(scalars.curve, points, halvings != Some(0));
        let blocks = (windows.buckets() + 1).div_ceil(SCANNED_BY_BLOCK);
        let starts = cuda.zeros(blocks * SCANNED_BY_BLOCK)?;
        let block_totals = cuda.allocate(blocks * (MOST_HALVINGS + 1))?;
        let digits = cuda.allocate(points * windows.count)?;
        let sorting = |terms| Sorting {
            scalars: scalars.words.pointer(),
            owners,
            digits: digits.pointer(),
            starts: starts.pointer(),
            terms,
            points: points as u32,
            limbs: 2 * scalars.curve.scalars().words as u32,
            bits: windows.bits as u32,
            bucket_bits: windows.bucket_bits(),
        };
        let scan = |halvings| Scan {
            counts: starts.pointer(),
            block_totals: block_totals.pointer(),
            halvings,
        };
        let each_digit = Grid::covering(points, THREADS).times(windows.count, 1);
        let each_count = Grid::new(blocks, THREADS);
        // SAFETY: the caller vouches for the scalars, and no digit passes its window's buckets,
        // whatever the scalar's bits. Each row of blocks fills its row of totals.
        let totals = unsafe {
            cuda.launch(&COUNT, each_digit, &sorting(Pointer::NULL))?;
            cuda.launch(&TOTAL, each_count.times(MOST_HALVINGS + 1, 1), &scan(0))?;
            cuda.to_host(block_totals.pointer(), block_totals.len())?
        };
        let total = |row: &[u32]| row.iter().sum::<u32>() as usize;
        let lengths: Vec<_> = totals.chunks(blocks).map(total).collect();
        let halvings = halvings.unwrap_or_else(|| cheapest_halvings(cuda, &lengths));

        let terms = cuda.allocate(lengths[halvings as usize])?;
        terms.fill_bytes(0xff)?;
        // SAFETY: each digit gets its own place under the padded buckets' total.
        unsafe {
            cuda.launch(&SCAN, each_count, &scan(halvings))?;
            cuda.launch(&PLACE, each_digit, &sorting(terms.pointer()))?;
        }
        Ok(Self { windows, points, halvings, terms, starts })
    }
}

/// `lengths` has the count of terms, with their padding, for each number of halvings.
fn cheapest_halvings(cuda: &Cuda, lengths: &[usize]) -> u32 {
    // In products: each halving has an inversion for each thread of a wave.
    let inversions = cuda.multiprocessors() * 512 * 50;
    let cost = |halvings: &usize| {
        let (terms, left) = (lengths[*halvings], lengths[*halvings] >> halvings);
        6 * (terms - left) + inversions * halvings + 10 * left
    };
    (0..lengths.len()).min_by_key(cost).expect("there are lengths") as u32
}
