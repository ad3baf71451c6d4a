//! Weighted quantiles of each row.

use sworn_backend::{Output, Result, Tensor, thresholds_on_host};

use super::target::Target;
use crate::Cuda;
use crate::runtime::{Grid, Kernel, constant};
use crate::tensor::{Precision, TensorView};

const THRESHOLD: Kernel<Threshold> = Kernel::new("forward/threshold.cu", "threshold");
const BLOCK: usize = constant!("forward/threshold.cu", BLOCK);
const DIGIT_BITS: u32 = constant!("forward/threshold.cu", DIGIT_BITS) as u32;

#[repr(C)]
struct Threshold {
    target: Target,
    keys: TensorView,
    weights: TensorView,
    goals: TensorView,
    lowest: i64,
    len: u32,
    digits: u32,
}

pub fn thresholds(
    cuda: &Cuda,
    keys: &Tensor<Cuda>,
    weights: Option<&Tensor<Cuda>>,
    goals: &Tensor<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    if Precision::holding(keys.bounds) > Precision::I64 {
        return thresholds_on_host(cuda, keys, weights, goals, output);
    }
    let (rows, len) = (goals.shape.entries(), keys.shape.dims[1].len);
    assert!(keys.shape.entries() == rows * len && output.shape.entries() == rows);
    assert!(weights.is_none_or(|weights| weights.shape == keys.shape));
    let digits = (keys.bounds.high - keys.bounds.low).max(1).ilog2() / DIGIT_BITS + 1;
    let grid = Grid::new(rows, BLOCK).with_shared(size_of::<u64>() << DIGIT_BITS);
    cuda.produce(output, Precision::I64, |target| {
        let threshold = Threshold {
            target,
            keys: TensorView::of(keys),
            weights: weights.map(TensorView::of).unwrap_or_default(),
            goals: TensorView::of(goals),
            lowest: keys.bounds.low as i64,
            len: len as u32,
            digits,
        };
        // SAFETY: each block has a row of keys and of weights, a goal and an output, as asserted.
        unsafe { cuda.launch(&THRESHOLD, grid, &threshold) }
    })
}
