//! A weight times a row or a few, as in decoding.

use sworn_backend::Result;
use sworn_math::Shape;

use super::Plan;
use crate::Cuda;
use crate::forward::chain::Chain;
use crate::forward::target::Target;
use crate::runtime::{Grid, Kernel};
use crate::tensor::{Offsets, RoutesView, TensorView, volume};

/// Indexed by the left operand's storage.
const NAMES: [&str; 5] = [
    "multiply_vector_i8",
    "multiply_vector_i16",
    "multiply_vector_i32",
    "multiply_vector_i64",
    "multiply_vector_i128",
];

/// The terms that a warp takes at a time.
const WARP_TERMS: usize = 64;

#[repr(C)]
struct VectorProduct {
    target: Target,
    chain: Chain,
    left: TensorView,
    weight: TensorView,
    rows: Offsets,
    columns: Offsets,
    routes: RoutesView,
    row_count: u32,
    column_count: u32,
    term_count: u32,
    sharing: u32,
}

pub fn multiply(
    cuda: &Cuda,
    plan: &Plan,
    target: Target,
    chain: Chain,
    output: &Shape,
) -> Result<()> {
    let (rows, columns, terms) = (volume(&plan.rows), volume(&plan.columns), volume(&plan.terms));
    let product = VectorProduct {
        target,
        chain,
        left: TensorView::of(plan.left),
        weight: TensorView::of(plan.right),
        rows: Offsets::new(&plan.rows, output),
        columns: Offsets::new(&plan.columns, output),
        routes: plan.routes_view(),
        row_count: rows as u32,
        column_count: columns as u32,
        term_count: terms as u32,
        sharing: (rows * terms / plan.left.shape.entries()) as u32,
    };
    let blocks = rows * columns.div_ceil(16);
    // Enough warps to keep memory busy. Two are needed to join the sums, and keep each in 32 bits.
    let filling = (cuda.multiprocessors() * 32).div_ceil(blocks.max(1));
    let warps = filling.next_power_of_two().min(terms.div_ceil(WARP_TERMS)).clamp(2, 16);
    let kernel =
        Kernel::overlapping("forward/matmul/vector.cu", NAMES[plan.left.buffer.storage as usize]);
    // SAFETY: the plan found both operands row-major, and reads past the weight's edges are clamped.
    unsafe { cuda.launch(&kernel, Grid::new(blocks, 32 * warps), &product) }
}
