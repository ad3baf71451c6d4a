//! The table of the generators' small multiples.

use sworn_backend::{Error, GENERATORS_SHARES, MOST_GENERATORS_BYTES, Result};
use sworn_math::Encoding;

use super::Point;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const MODULE: &str = "commit/generators.cu";
const DECODE: Kernel<DecodeArguments> = Kernel::new(MODULE, "decode_generators");
const TABULATE: Kernel<TabulateArguments> = Kernel::new(MODULE, "tabulate_multiples");

/// The multiples that one thread makes.
const RUN: usize = 32;
/// From a row of one run, to where wider digits would seldom save an addition.
pub const WINDOW_BITS: std::ops::RangeInclusive<usize> = 6..=10;

/// An affine point, as three coordinates.
type Addend = [u8; 96];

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
    is_invalid: Pointer<u32>,
}

#[repr(C)]
struct TabulateArguments {
    multiples: Multiples,
    rows: Pointer<Point>,
}

pub struct Generators {
    entries: DeviceArray<Addend>,
    pub(super) len: usize,
    pub(super) window_bits: usize,
}

impl Generators {
    /// With the widest digits whose table fits its share of the memory, or else the narrowest.
    pub(crate) fn new(cuda: &Cuda, points: &[Encoding], blinding: &Encoding) -> Result<Self> {
        let window_bits = widest_window(points.len(), sworn_backend::Forward::free_bytes(cuda)?);
        Self::with_window(cuda, points, blinding, window_bits)
    }

    pub(super) fn with_window(
        cuda: &Cuda,
        points: &[Encoding],
        blinding: &Encoding,
        window_bits: usize,
    ) -> Result<Self> {
        let rows = points.len() + scalar_windows(window_bits);
        let entries = cuda.allocate(rows << (window_bits - 1))?;
        assert!(entries.len() < 1 << 31, "a term packs an entry's index and a sign in 32 bits");
        let generators = Self { entries, len: points.len(), window_bits };
        let multiples = generators.multiples();
        let encodings = cuda.to_device(&[points, &[*blinding]].concat())?;
        let (bases, is_invalid) = (cuda.allocate(rows)?, cuda.to_device(&[0u32])?);
        let decode = DecodeArguments {
            multiples,
            encodings: encodings.pointer(),
            rows: bases.pointer(),
            is_invalid: is_invalid.pointer(),
        };
        let tabulate = TabulateArguments { multiples, rows: bases.pointer() };
        // SAFETY: there is a point for each row, and the table has a whole number of runs a row.
        let is_invalid = unsafe {
            cuda.launch(&DECODE, Grid::covering(rows, 64), &decode)?;
            cuda.launch(&TABULATE, Grid::covering(generators.entries.len() / RUN, 128), &tabulate)?;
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

fn widest_window(generators: usize, free_bytes: u64) -> usize {
    let budget = MOST_GENERATORS_BYTES.min(free_bytes as usize / GENERATORS_SHARES);
    let fits = |bits: &usize| (generators * size_of::<Addend>()) << (bits - 1) <= budget;
    WINDOW_BITS.rev().find(fits).unwrap_or(*WINDOW_BITS.start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_narrow_with_the_memory() {
        let widths = [78, 22, 1].map(|gibibytes| widest_window((1 << 17) + 8192, gibibytes << 30));
        assert_eq!(widths, [9, 8, 6]);
    }

    #[test]
    fn the_narrowest_table_is_the_one_that_the_planner_counts() {
        let bytes = size_of::<Addend>() << (WINDOW_BITS.start() - 1);
        assert_eq!(bytes, sworn_backend::LEAST_BYTES_A_GENERATOR);
    }
}
