//! Vectors of scalars, and their transforms.

use sworn_backend::Result;

use super::{Curve, Field};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Pointer, constant};

const THREADS: usize = constant!("groth16/vectors.cuh", PASS_THREADS);
const TILE_BITS: u32 = 9;
const MOST_RADIX_BITS: u32 = 8;
/// Up to a length of 2^this, a power is one entry of a table, and beyond it a product of two.
const TABLE_BITS: u32 = 16;

/// Scalars in Montgomery form, or plain integers for a sum of points.
pub struct Vector {
    pub(super) curve: Curve,
    pub(super) words: DeviceArray<u64>,
    pub(super) len: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Powers {
    low: Pointer<u64>,
    high: Pointer<u64>,
    low_bits: u32,
    high_count: u32,
}

#[repr(C)]
struct Series {
    powers: Powers,
    first_and_ratio: Pointer<u64>,
}

#[repr(C)]
struct Pass {
    from: Pointer<u64>,
    to: Pointer<u64>,
    roots: Powers,
    size: u32,
    done: u32,
    radix_bits: u32,
    column_bits: u32,
}

#[repr(C)]
struct Scaling {
    values: Pointer<u64>,
    powers: Powers,
    size: u32,
}

#[repr(C)]
struct Sides {
    sides: [Pointer<u64>; 3],
    size: u32,
}

#[repr(C)]
struct Values {
    values: Pointer<u64>,
    size: u32,
}

impl Vector {
    pub fn upload(cuda: &Cuda, curve: Curve, words: &[u64]) -> Result<Self> {
        let len = words.len() / curve.scalars().words;
        Ok(Self { curve, words: cuda.to_device(words)?, len })
    }

    pub fn zeros(cuda: &Cuda, curve: Curve, len: usize) -> Result<Self> {
        Ok(Self { curve, words: cuda.zeros(len * curve.scalars().words)?, len })
    }

    pub fn download(&self, cuda: &Cuda) -> Result<Vec<u64>> {
        // SAFETY: the range is the array's, and any bits are a word.
        unsafe { cuda.to_host(self.words.pointer(), self.words.len()) }
    }

    /// From coefficients to the values at the powers of `root`, whose order is the length. That has
    /// no factors but 2 and 5. The first number is the field's 1.
    pub fn transform(&mut self, cuda: &Cuda, one_and_root: &[u64]) -> Result<()> {
        let (field, size) = (self.field(), self.size());
        let (roots, _table) = self.powers(cuda, one_and_root)?;
        let mut spare = cuda.allocate(self.words.len())?;
        let mut done = 1;
        while done < size {
            let twos = (size / done).trailing_zeros();
            let radix_bits = twos.div_ceil(twos.div_ceil(MOST_RADIX_BITS).max(1));
            let column_bits = TILE_BITS - radix_bits;
            let (name, radix, grid) = if twos > 0 {
                let blocks = (self.len >> radix_bits).div_ceil(1 << column_bits);
                let grid = Grid::new(blocks, THREADS).with_shared((8 * field.words) << TILE_BITS);
                ("pass_of_twos", 1 << radix_bits, grid)
            } else {
                assert!((size / done).is_multiple_of(5), "no transform has {size} points");
                ("pass_of_five", 5, self.grid())
            };
            let (from, to) = (self.words.pointer(), spare.pointer());
            let pass = Pass { from, to, roots, size, done, radix_bits, column_bits };
            // SAFETY: both vectors have `size` scalars, the radix divides `size / done`, every
            // exponent is under `size`, and the shared memory holds a tile.
            unsafe { cuda.launch(&field.kernel(name), grid, &pass) }?;
            std::mem::swap(&mut self.words, &mut spare);
            done *= radix;
        }
        Ok(())
    }

    /// Multiplies entry i by first·ratio^i.
    pub fn scale(&mut self, cuda: &Cuda, first_and_ratio: &[u64]) -> Result<()> {
        let (powers, _table) = self.powers(cuda, first_and_ratio)?;
        let scaling = Scaling { values: self.words.pointer(), powers, size: self.size() };
        // SAFETY: the vector and the table cover `size`.
        unsafe { cuda.launch(&self.field().kernel("scale_by_powers"), self.grid(), &scaling) }
    }

    /// Replaces each entry a by a·b − c.
    pub fn product_minus(&mut self, cuda: &Cuda, b: &Self, c: &Self) -> Result<()> {
        assert!([b, c].iter().all(|other| (other.curve, other.len) == (self.curve, self.len)));
        let sides = [&*self, b, c].map(|side| side.words.pointer());
        let sides = Sides { sides, size: self.size() };
        // SAFETY: all three have `size` scalars of one field.
        unsafe { cuda.launch(&self.field().kernel("product_minus"), self.grid(), &sides) }
    }

    pub fn leave_montgomery_form(&mut self, cuda: &Cuda) -> Result<()> {
        let values = Values { values: self.words.pointer(), size: self.size() };
        // SAFETY: the vector has `size` scalars.
        unsafe { cuda.launch(&self.field().kernel("leave_montgomery_form"), self.grid(), &values) }
    }

    /// first·ratio^i for i under the length, and the memory that holds them.
    fn powers(&self, cuda: &Cuda, first_and_ratio: &[u64]) -> Result<(Powers, DeviceArray<u64>)> {
        let field = self.field();
        assert_eq!(first_and_ratio.len(), 2 * field.words);
        let low_bits = self.len.next_power_of_two().ilog2().saturating_sub(TABLE_BITS);
        let high_count = self.len.div_ceil(1 << low_bits);
        let entries = high_count + (1 << low_bits);
        let (table, given) =
            (cuda.allocate(entries * field.words)?, cuda.to_device(first_and_ratio)?);
        let (high, low) = (table.pointer(), table.pointer().offset(high_count * field.words));
        let powers = Powers { low, high, low_bits, high_count: high_count as u32 };
        let series = Series { powers, first_and_ratio: given.pointer() };
        // SAFETY: the table has room for both parts, and two scalars are given.
        unsafe { cuda.launch(&field.kernel("fill_powers"), Grid::covering(entries, 64), &series) }?;
        Ok((powers, table))
    }

    fn field(&self) -> Field {
        self.curve.scalars()
    }

    fn size(&self) -> u32 {
        self.len.try_into().expect("a domain of 2^32 points fits on no device")
    }

    fn grid(&self) -> Grid {
        Grid::covering(self.len, THREADS)
    }
}
