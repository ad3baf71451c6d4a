//! Operations along a tensor's last axis.

use sworn_backend::{Output, Reduction, Result, Tensor};
use sworn_math::Interval;

use super::target::Target;
use crate::Cuda;
use crate::runtime::Kernel;
use crate::tensor::{
    Divisor, Groups, Neighbours, Pairs, PairsView, Precision, TensorView, for_each_precision,
    is_ragged,
};

const SUM: [Kernel<Runs>; 3] = for_each_precision!("forward/runs.cu", "sum_runs");
const MAX: [Kernel<Runs>; 3] = for_each_precision!("forward/runs.cu", "max_runs");
const FIRST_ZERO: [Kernel<Runs>; 3] = for_each_precision!("forward/runs.cu", "first_zero");

#[repr(C)]
struct Runs {
    target: Target,
    view: TensorView,
    pairs: PairsView,
    rows: Divisor,
    blocks: u64,
    block_len: u64,
    groups: Groups,
}

pub fn reduce(
    cuda: &Cuda,
    reduction: Reduction,
    tensor: &Tensor<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let longest = tensor.shape.dims[tensor.shape.rank() - 1].len as i128;
    let (kernels, reach) = match reduction {
        Reduction::Sum => (&SUM, tensor.bounds.times(Interval::new(0, longest))),
        Reduction::Max => (&MAX, tensor.bounds),
    };
    along_runs(cuda, kernels, Precision::holding(reach), tensor, output)
}

pub fn first_zero(cuda: &Cuda, tensor: &Tensor<Cuda>, output: &Output) -> Result<Tensor<Cuda>> {
    along_runs(cuda, &FIRST_ZERO, Precision::holding(tensor.bounds), tensor, output)
}

fn along_runs(
    cuda: &Cuda,
    kernels: &[Kernel<Runs>; 3],
    precision: Precision,
    tensor: &Tensor<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let shape = &tensor.shape;
    let (last, own) =
        (shape.dims.last().expect("a run needs an axis"), Pairs::among(cuda, [shape])?);
    let (pairs, rows, block_len) = match is_ragged(shape) {
        true => (own.view, shape.rows(), shape.matrix_entries()),
        false => (PairsView::one_row(last.len), 1, last.len),
    };
    let blocks = shape.entries() / block_len;
    assert!([blocks * rows, tensor.shape.entries()].contains(&output.shape.entries()));
    let groups =
        Groups::new(cuda, blocks * rows, last.len.min(2 * block_len / rows), Neighbours::Terms);
    cuda.produce(output, precision, |target| {
        let runs = Runs {
            target,
            view: TensorView::of(tensor),
            pairs,
            rows: Divisor::new(rows),
            blocks: blocks as u64,
            block_len: block_len as u64,
            groups,
        };
        // SAFETY: the runs cover the tensor, and the output has an entry for each run or entry.
        unsafe { cuda.launch(&kernels[precision as usize], groups.grid(blocks * rows), &runs) }
    })
}
