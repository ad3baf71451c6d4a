//! Cuts scalars into windows of signed digits, and sorts the digits into buckets.

use sworn_backend::Result;

use super::Curve;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const COUNT: Kernel<Sorting> = Kernel::new("groth16/sort.cu", "count_digits");
const PLACE: Kernel<Sorting> = Kernel::new("groth16/sort.cu", "place_terms");
const TOTAL: Kernel<Scan> = Kernel::new("groth16/sort.cu", "total_counts");
const SCAN: Kernel<Scan> = Kernel::new("groth16/sort.cu", "scan_counts");

const THREADS: usize = 256;
const SCANNED_BY_BLOCK: usize = 16 * THREADS;
/// Wider ones lose in the sort's cache misses what they save in additions.
const WIDEST_WINDOW: usize = 19;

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
}

/// Their widths differ by at most one, so that none is left with a few crowded buckets.
#[derive(Clone, Copy)]
pub struct Windows {
    pub count: usize,
    /// A scalar's, and one more for the last digit's sign.
    bits: usize,
}

impl Windows {
    pub fn cheapest(curve: Curve, points: usize) -> Self {
        let bits = curve.scalar_bits() + 1;
        let choices = (2..=WIDEST_WINDOW).map(|width| Self { count: bits.div_ceil(width), bits });
        // A bucket costs two additions of 14 products, and a term one of 10.
        let cost = |windows: &Self| windows.count * points + 3 * windows.buckets();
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
    /// Twice a point's index, plus 1 for a negative digit.
    pub terms: DeviceArray<u32>,
    /// Each bucket's first term, and then the count of terms.
    pub starts: DeviceArray<u32>,
}

impl Sorted {
    /// # Safety
    /// There must be `points` owners, each the index of one of the curve's scalars, and fewer than
    /// 2^31 digits in all.
    pub unsafe fn new(
        cuda: &Cuda,
        curve: Curve,
        scalars: Pointer<u64>,
        (owners, points): (Pointer<u32>, usize),
        windows: Windows,
    ) -> Result<Self> {
        let blocks = (windows.buckets() + 1).div_ceil(SCANNED_BY_BLOCK);
        let (starts, block_totals) =
            (cuda.zeros(blocks * SCANNED_BY_BLOCK)?, cuda.allocate(blocks)?);
        let (terms, digits) =
            (cuda.allocate(points * windows.count)?, cuda.allocate(points * windows.count)?);
        let sorting = Sorting {
            scalars,
            owners,
            digits: digits.pointer(),
            starts: starts.pointer(),
            terms: terms.pointer(),
            points: points as u32,
            limbs: 2 * curve.scalars().words as u32,
            bits: windows.bits as u32,
            bucket_bits: windows.bucket_bits(),
        };
        let scan = Scan { counts: starts.pointer(), block_totals: block_totals.pointer() };
        let each_digit = Grid::covering(points, THREADS).times(windows.count, 1);
        // SAFETY: the caller vouches for the scalars. No digit passes its window's buckets, whatever
        // the scalar's bits, and each term gets its own place under the count of digits.
        unsafe {
            cuda.launch(&COUNT, each_digit, &sorting)?;
            cuda.launch(&TOTAL, Grid::new(blocks, THREADS), &scan)?;
            cuda.launch(&SCAN, Grid::new(blocks, THREADS), &scan)?;
            cuda.launch(&PLACE, each_digit, &sorting)?;
        }
        Ok(Self { terms, starts })
    }
}
