//! Operations on tensors that already hold field elements.

use sworn_backend::Result;
use sworn_math::{Cut, Scalar, Shape};

use super::Fields;
use super::factors::Factors;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};
use crate::tensor::{Divisor, Pairs, PairsView};

const COMBINE: Kernel<Combination> = Kernel::new("fields/vectors.cu", "combine_fields");
const RUNNING_SUMS: Kernel<RunningSums> = Kernel::new("fields/vectors.cu", "running_sums");
const REACHED_SUMS: Kernel<ReachedSums> = Kernel::new("fields/vectors.cu", "reached_sums");
const OUTER_PRODUCT: Kernel<OuterProduct> = Kernel::new("fields/vectors.cu", "outer_product");

/// A block of `running_sums` takes so many entries of each slice, in so many runs of slices.
const COLUMNS: usize = constant!("fields/vectors.cu", COLUMNS);
const RUNS: usize = constant!("fields/vectors.cu", RUNS);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Multiple {
    factor: Scalar,
    values: Pointer<Scalar>,
}

#[repr(C)]
struct Combination {
    terms: Pointer<Multiple>,
    sums: Pointer<Scalar>,
    entries: u64,
    term_count: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Slices {
    values: Pointer<Scalar>,
    len: usize,
}

#[repr(C)]
struct RunningSums {
    tensors: Pointer<Slices>,
    weights: Pointer<Scalar>,
    slices: u32,
}

#[repr(C)]
struct ReachedSums {
    pairs: PairsView,
    running: Pointer<Scalar>,
    sums: Pointer<Scalar>,
    slice_len: Divisor,
}

#[repr(C)]
struct OuterProduct {
    factors: Factors,
    row: Pointer<Scalar>,
    row_len: usize,
    product_len: usize,
    diagonal: isize,
    firsts: Pointer<u32>,
}

impl Cuda {
    pub(crate) fn download_sum(&self, terms: &[(Scalar, &Fields)]) -> Result<Vec<Scalar>> {
        let entries = terms[0].1.shape.entries();
        assert!(terms.iter().all(|(_, term)| term.buffer.len() >= entries), "shapes agree");
        let multiple =
            |&(factor, term): &(_, &Fields)| Multiple { factor, values: term.buffer.pointer() };
        let terms = self.to_device(&terms.iter().map(multiple).collect::<Vec<_>>())?;
        let combination = |sums| Combination {
            terms: terms.pointer(),
            sums,
            entries: entries as u64,
            term_count: terms.len() as u32,
        };
        let grid = Grid::covering(entries, 128);
        // SAFETY: the kernel reads `entries` elements of each term, and writes as many.
        unsafe { self.read_back(entries, |sums| self.launch(&COMBINE, grid, &combination(sums))) }
    }

    pub(crate) fn running_sums(
        &self,
        mut tensors: Vec<Fields>,
        weights: &[Scalar],
        pairs: &Shape,
    ) -> Result<Vec<Fields>> {
        self.accumulate(&mut tensors, weights)?;
        let on_device = Pairs::new(self, pairs)?;
        let of_rows = |running: Fields| {
            let shape = pairs.rows_in_place_of_columns(&running.shape);
            if pairs.is_triangle() {
                return Ok(Fields { shape, ..running });
            }
            let buffer = self.allocate(shape.entries())?;
            let sums = ReachedSums {
                pairs: on_device.view,
                running: running.buffer.pointer(),
                sums: buffer.pointer(),
                slice_len: Divisor::new(buffer.len() / pairs.rows()),
            };
            // SAFETY: the running sums have a slice for each column, and the result for each row.
            unsafe { self.launch(&REACHED_SUMS, Grid::covering(buffer.len(), 128), &sums) }?;
            Ok(Fields { shape, buffer })
        };
        tensors.into_iter().map(of_rows).collect()
    }

    /// Slice i becomes Σ_{j ≤ i} `weights[j]` · slice j.
    fn accumulate(&self, tensors: &mut [Fields], weights: &[Scalar]) -> Result<()> {
        let weights = self.to_device(weights)?;
        for tensors in tensors.chunks(Grid::MOST_ACROSS) {
            let slices = |tensor: &Fields| Slices {
                values: tensor.buffer.pointer(),
                len: tensor.shape.entries() / weights.len(),
            };
            let tensors: Vec<_> = tensors.iter().map(slices).collect();
            let longest = tensors.iter().map(|tensor| tensor.len).max().unwrap_or(0);
            let grid = Grid::new(longest.div_ceil(COLUMNS), COLUMNS * RUNS).times(tensors.len(), 1);
            let tensors = self.to_device(&tensors)?;
            let sums = RunningSums {
                tensors: tensors.pointer(),
                weights: weights.pointer(),
                slices: weights.len() as u32,
            };
            // SAFETY: each tensor has a slice for each weight.
            unsafe { self.launch(&RUNNING_SUMS, grid, &sums) }?;
        }
        Ok(())
    }

    pub(crate) fn outer_product(
        &self,
        factors: &[Vec<Scalar>],
        cut: &Cut,
        row: &Shape,
    ) -> Result<Fields> {
        let product_len = factors.iter().map(Vec::len).product();
        let rows = factors.last_chunk().map(|[rows, _]| rows.len());
        let diagonal = rows.and(cut.diagonal).unwrap_or(isize::MAX);
        let first = |row: usize| cut.firsts.get(row).map_or(0, |first| *first as u32);
        let upload = |rows| self.to_device(&Vec::from_iter((0..rows).map(first)));
        let table = rows.filter(|_| !cut.firsts.is_empty()).map(upload).transpose()?;
        let firsts = table.as_ref().map_or(Pointer::NULL, DeviceArray::pointer);
        let (factors, _factors) = Factors::new(self, factors)?;
        let buffer = self.allocate(row.entries())?;
        let (row_len, pointer) = (buffer.len(), buffer.pointer());
        let product =
            OuterProduct { factors, row: pointer, row_len, product_len, diagonal, firsts };
        // SAFETY: the kernel fills the row, and coordinates are remainders of the factors' lengths.
        unsafe { self.launch(&OUTER_PRODUCT, Grid::covering(row_len, 128), &product) }?;
        Ok(Fields { shape: row.clone(), buffer })
    }
}
