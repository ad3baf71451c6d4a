//! A circuit's matrices, and their products with a witness.

use sworn_backend::Result;

use super::{Curve, Vector};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Pointer};

const THREADS: usize = 128;

pub struct Matrices {
    curve: Curve,
    starts: DeviceArray<u32>,
    entries: DeviceArray<[u32; 2]>,
    factors: DeviceArray<u64>,
    /// Past every entry's signal.
    signals: usize,
}

#[repr(C)]
struct Constraints {
    starts: Pointer<u32>,
    entries: Pointer<[u32; 2]>,
    factors: Pointer<u64>,
    witness: Pointer<u64>,
    sides: [Pointer<u64>; 3],
    count: u32,
}

impl Matrices {
    /// Each constraint has a row of A and then one of B. `starts` are where their entries start,
    /// and where the last ends. An entry is a signal and the index of its factor, times R².
    ///
    /// Nothing, if they would take more than half of the free memory.
    pub fn new(
        cuda: &Cuda,
        curve: Curve,
        starts: &[u32],
        entries: &[[u32; 2]],
        factors: &[u64],
    ) -> Result<Option<Self>> {
        let bytes = size_of_val(starts) + size_of_val(entries) + size_of_val(factors);
        if bytes as u64 > cuda.available_memory()? / 2 {
            return Ok(None);
        }
        let past = |part: usize| entries.iter().map(|it| it[part] as usize + 1).max().unwrap_or(0);
        assert!(starts.is_sorted() && starts.last() == Some(&(entries.len() as u32)));
        assert!(past(1) * curve.scalars().words <= factors.len());
        Ok(Some(Self {
            curve,
            starts: cuda.to_device(starts)?,
            entries: cuda.to_device(entries)?,
            factors: cuda.to_device(factors)?,
            signals: past(0),
        }))
    }

    /// A·w, B·w and their product, in Montgomery form, for a witness of plain integers.
    pub fn sides(&self, cuda: &Cuda, witness: &Vector) -> Result<[Vector; 3]> {
        assert!(witness.curve == self.curve && self.signals <= witness.len);
        let count = (self.starts.len() - 1) / 2;
        let side = || Vector::zeros(cuda, self.curve, count);
        let sides = [side()?, side()?, side()?];
        let constraints = Constraints {
            starts: self.starts.pointer(),
            entries: self.entries.pointer(),
            factors: self.factors.pointer(),
            witness: witness.words.pointer(),
            sides: sides.each_ref().map(|side| side.words.pointer()),
            count: count as u32,
        };
        let kernel = self.curve.scalars().kernel("evaluate_sides");
        // SAFETY: every start, factor and signal was seen to lie within its array.
        unsafe { cuda.launch(&kernel, Grid::covering(count, THREADS), &constraints) }?;
        Ok(sides)
    }
}
