//! A weight times a row or a few, as in decoding.

use std::sync::{Arc, Weak};

use sworn_backend::{Result, Tensor};
use sworn_math::Shape;

use super::Plan;
use crate::Cuda;
use crate::forward::chain::Chain;
use crate::forward::target::Target;
use crate::runtime::{Grid, Kernel, WARP, constant};
use crate::tensor::{Offsets, RoutesView, Storage, TensorView, volume};

const MOST_WARPS: usize = constant!("forward/matmul/vector.cu", MOST_WARPS);
/// The terms that a warp takes at a time: four vectors of eight at each step.
const WARP_TERMS: usize = 4 * 8 * constant!("forward/matmul/vector.cu", STEPS);
/// Shared memory holds so many of those, of the row and of 16 of the weight's.
const STAGES: usize = constant!("forward/matmul/vector.cu", STAGES);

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
    is_left_ready: u32,
}

/// None where a row's terms cannot be fetched 16 bytes at a time.
pub fn kernel_name(left: &Tensor<Cuda>) -> Option<&'static str> {
    match left.buffer.storage {
        Storage::I8 | Storage::Scaled => None,
        Storage::I16 => Some("multiply_vector_i16"),
        Storage::I32 => Some("multiply_vector_i32"),
        Storage::I64 => Some("multiply_vector_i64"),
        Storage::I128 => Some("multiply_vector_i128"),
    }
}

pub fn multiply(
    cuda: &Cuda,
    plan: &Plan,
    target: Target,
    chain: Chain,
    output: &Shape,
) -> Result<()> {
    let (rows, columns, terms) = (volume(&plan.rows), volume(&plan.columns), volume(&plan.terms));
    let left = Arc::downgrade(&plan.left.buffer) as Weak<dyn Send + Sync>;
    let mut last_left = cuda.last_left.lock().unwrap();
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
        is_left_ready: last_left.ptr_eq(&left).into(),
    };
    let blocks = rows * columns.div_ceil(16);
    // Enough warps to keep memory busy. Two are needed to join the sums, and keep each in 32 bits.
    let filling = (cuda.multiprocessors() * 32).div_ceil(blocks.max(1));
    let warps = filling.next_power_of_two().min(terms.div_ceil(WARP_TERMS)).clamp(2, MOST_WARPS);
    let name = kernel_name(plan.left).expect("the plan has seen to it");
    let term_bytes = 16 * size_of::<i16>() + plan.left.buffer.storage.bytes();
    let staged = STAGES * warps * WARP_TERMS * term_bytes;
    let grid = Grid::new(blocks, WARP * warps).with_shared(staged);
    // SAFETY: the plan found both operands row-major, and reads past the weight's edges are clamped.
    unsafe { cuda.launch(&Kernel::overlapping("forward/matmul/vector.cu", name), grid, &product) }?;
    if blocks > 0 {
        *last_left = left;
    }
    Ok(())
}
