//! The generators, and the table of their small multiples.

use sworn_backend::{
    COMMITMENT_SCRATCH_BYTES, Error, GENERATORS_SHARES, MOST_GENERATORS_BYTES, Result,
};
use sworn_math::Encoding;

use super::Point;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};

const MODULE: &str = "commit/generators.cu";
const DECODE: Kernel<DecodeArguments> = Kernel::new(MODULE, "decode_generators");
const TABULATE: Kernel<TabulateArguments> = Kernel::new(MODULE, "tabulate_multiples");

/// The multiples that one thread makes.
const RUN: usize = constant!("commit/generators.cu", RUN);
const THREADS: usize = constant!("commit/generators.cu", THREADS);
/// From a row of one run, to where wider digits would seldom save an addition.
pub const WINDOW_BITS: std::ops::RangeInclusive<usize> = 6..=10;

/// An affine point, as three coordinates.
pub type Addend = [u8; 96];

/// The twin of `Multiples` in `commit/multiples.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Multiples {
    entries: Pointer<Addend>,
    generators: u32,
    window_bits: u32,
    scalar_windows: u32,
}

#[repr(C)]
struct DecodeArguments {
    multiples: Multiples,
    encodings: Pointer<Encoding>,
    rows: Pointer<Point>,
    bases: Pointer<Addend>,
    is_invalid: Pointer<u32>,
}

#[repr(C)]
struct TabulateArguments {
    multiples: Multiples,
    rows: Pointer<Point>,
}

pub struct Generators {
    entries: DeviceArray<Addend>,
    /// The generators again, close together so that they stay in the cache.
    pub(super) bases: DeviceArray<Addend>,
    /// What a commitment may take for sorting.
    pub(super) scratch_bytes: usize,
    pub(super) len: usize,
    pub(super) window_bits: usize,
}

impl Generators {
    pub(crate) fn new(cuda: &Cuda, points: &[Encoding], blinding: &Encoding) -> Result<Self> {
        let sizes = divide_memory(points.len(), cuda.available_memory()?);
        Self::with_sizes(cuda, points, blinding, sizes)
    }

    pub(super) fn with_sizes(
        cuda: &Cuda,
        points: &[Encoding],
        blinding: &Encoding,
        (window_bits, scratch_bytes): (usize, usize),
    ) -> Result<Self> {
        let rows = points.len() + scalar_windows(window_bits);
        let entries = cuda.allocate(rows << (window_bits - 1))?;
        assert!(entries.len() < 1 << 31, "a term packs an entry's index and a sign in 32 bits");
        let bases = cuda.allocate(points.len())?;
        let generators = Self { entries, bases, scratch_bytes, len: points.len(), window_bits };
        let multiples = generators.multiples();
        let encodings = cuda.to_device(&[points, &[*blinding]].concat())?;
        let (firsts, is_invalid) = (cuda.allocate(rows)?, cuda.to_device(&[0u32])?);
        let decode = DecodeArguments {
            multiples,
            encodings: encodings.pointer(),
            rows: firsts.pointer(),
            bases: generators.bases.pointer(),
            is_invalid: is_invalid.pointer(),
        };
        let tabulate = TabulateArguments { multiples, rows: firsts.pointer() };
        // SAFETY: there is a point for each row, and the table has a whole number of runs a row.
        let is_invalid = unsafe {
            cuda.launch(&DECODE, Grid::covering(rows, 64), &decode)?;
            cuda.launch(
                &TABULATE,
                Grid::covering(generators.entries.len() / RUN, THREADS),
                &tabulate,
            )?;
            cuda.to_host(is_invalid.pointer(), 1)?[0] != 0
        };
        if is_invalid {
            return Err(Error::Device("a generator is not a ristretto255 element".into()));
        }
        Ok(generators)
    }

    pub(super) fn scalar_windows(&self) -> usize {
        scalar_windows(self.window_bits)
    }

    pub(super) fn multiples(&self) -> Multiples {
        Multiples {
            entries: self.entries.pointer(),
            generators: self.len as u32,
            window_bits: self.window_bits as u32,
            scalar_windows: self.scalar_windows() as u32,
        }
    }
}

/// A scalar has 253 bits, and its signed digits need one more.
fn scalar_windows(window_bits: usize) -> usize {
    254usize.div_ceil(window_bits)
}

fn bytes_a_generator(window_bits: usize) -> usize {
    size_of::<Addend>() * (1 + (1 << (window_bits - 1)))
}

/// The widest digits whose table leaves a fifth of the generators' share, or else the narrowest;
/// and the scratch memory, which is that fifth where the table leaves it.
fn divide_memory(generators: usize, free_bytes: u64) -> (usize, usize) {
    let budget = MOST_GENERATORS_BYTES.min(free_bytes as usize / GENERATORS_SHARES);
    let left = |bits| budget.saturating_sub(generators * bytes_a_generator(bits));
    let widest = WINDOW_BITS.rev().find(|&bits| left(bits) >= budget / 5);
    let bits = widest.unwrap_or(*WINDOW_BITS.start());
    (bits, left(bits).min(budget / 5).max(COMMITMENT_SCRATCH_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_and_scratch_memory_shrink_with_the_memory() {
        let sizes = [78, 30, 1].map(|gibibytes| divide_memory((1 << 17) + 8192, gibibytes << 30));
        assert_eq!(sizes, [(9, 1 << 30), (8, 1 << 29), (6, COMMITMENT_SCRATCH_BYTES)]);
    }

    #[test]
    fn the_narrowest_table_is_the_one_that_the_planner_counts() {
        let bytes = bytes_a_generator(*WINDOW_BITS.start());
        assert_eq!(bytes, sworn_backend::LEAST_BYTES_A_GENERATOR);
    }
}
