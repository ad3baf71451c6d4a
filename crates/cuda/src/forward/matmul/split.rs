//! Cuts an operand into planes of signed bytes.

use std::ops::Range;

use sworn_backend::{Result, Tensor};
use sworn_math::Dim;

use super::{PairsIn, Plan};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};
use crate::tensor::{
    Offsets, PairsView, Precision, RoutesView, TensorView, for_each_precision, volume,
};

pub const TILE: usize = constant!("forward/matmul/planes.cuh", TILE);
pub const GROUP_LIMBS: usize = constant!("forward/matmul/planes.cuh", GROUP_LIMBS);
pub const BLOCK_BYTES: usize = GROUP_LIMBS * TILE * TILE;

const SPLIT: [Kernel<Split>; 3] = for_each_precision!("forward/matmul/split.cu", "split");

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Planes {
    blocks: Pointer<u8>,
    used_limbs: Pointer<u8>,
    row_tiles: u32,
    term_tiles: u32,
    groups: u32,
}

#[repr(C)]
struct Split {
    view: TensorView,
    matrices: Offsets,
    rows: Offsets,
    terms: Offsets,
    planes: Planes,
    routes: RoutesView,
    first_matrix: u32,
    row_count: u32,
    term_count: u32,
    is_pairs: u32,
    pairs: PairsView,
}

/// One side of a product.
pub struct Side<'a> {
    plan: &'a Plan<'a>,
    tensor: &'a Tensor<Cuda>,
    rows: &'a [Dim],
    is_right: bool,
}

impl<'a> Side<'a> {
    pub fn left(plan: &'a Plan) -> Self {
        Self { plan, tensor: plan.left, rows: &plan.rows, is_right: false }
    }

    pub fn right(plan: &'a Plan) -> Self {
        Self { plan, tensor: plan.right, rows: &plan.columns, is_right: true }
    }

    /// Signed limbs reach a little less far upwards than two's complement does: hence a spare bit.
    fn groups(&self) -> usize {
        (self.tensor.bounds.signed_bits() as usize + 1).div_ceil(8 * GROUP_LIMBS)
    }

    fn tiles(&self) -> [usize; 2] {
        match self.is_right {
            true => [self.rows, &self.plan.terms].map(|dims| volume(dims).div_ceil(TILE)),
            false => [self.plan.tiled_rows().div_ceil(TILE), self.plan.term_tiles()],
        }
    }

    pub fn bytes_per_matrix(&self) -> usize {
        self.tiles().iter().product::<usize>() * (self.groups() * BLOCK_BYTES + 1)
    }

    /// The planes of some of the stack's matrices, and the memory that they are in.
    pub fn split(
        &self,
        cuda: &Cuda,
        matrices: Range<usize>,
        pairs: PairsView,
    ) -> Result<(Planes, DeviceArray<u8>)> {
        let (plan, shape, [row_tiles, term_tiles]) = (self.plan, &self.tensor.shape, self.tiles());
        let memory = cuda.allocate(matrices.len() * self.bytes_per_matrix())?;
        let blocks = matrices.len() * row_tiles * term_tiles * self.groups();
        let planes = Planes {
            blocks: memory.pointer(),
            used_limbs: memory.pointer().offset(blocks * BLOCK_BYTES),
            row_tiles: row_tiles as u32,
            term_tiles: term_tiles as u32,
            groups: self.groups() as u32,
        };
        let is_pairs = plan.pairs_in == PairsIn::Left && !self.is_right;
        let split = Split {
            view: TensorView::of(self.tensor),
            matrices: Offsets::new(&plan.matrices, shape),
            rows: Offsets::new(self.rows, shape),
            terms: Offsets::new(&plan.terms, shape),
            planes,
            routes: plan.routes_view(),
            first_matrix: matrices.start as u32,
            row_count: volume(self.rows) as u32,
            term_count: volume(&plan.terms) as u32,
            is_pairs: is_pairs.into(),
            pairs: if is_pairs { pairs } else { PairsView::default() },
        };
        let kernel = &SPLIT[Precision::holding(self.tensor.bounds) as usize];
        let grid = Grid::new(term_tiles, constant!("forward/matmul/split.cu", THREADS))
            .times(row_tiles, matrices.len());
        // SAFETY: the offsets come from the tensor's shape, and each block fills its own tile.
        unsafe { cuda.launch(kernel, grid, &split) }?;
        Ok((planes, memory))
    }
}
