//! The largest entries of each run, in order.

use sworn_backend::{Output, Result, Tensor};

use super::target::Target;
use crate::Cuda;
use crate::runtime::{Grid, Kernel, constant};
use crate::tensor::{Precision, TensorView, for_each_precision};

const TOP_K: [Kernel<TopK>; 3] = for_each_precision!("forward/routing.cu", "top_k");

#[repr(C)]
struct TopK {
    target: Target,
    x: TensorView,
    entries: u64,
    choices: u32,
    places: u32,
}

pub fn top_k(cuda: &Cuda, x: &Tensor<Cuda>, output: &Output) -> Result<Tensor<Cuda>> {
    let [choices, places] = output.shape.dims.last_chunk().expect("it has both").map(|dim| dim.len);
    let (entries, precision) = (x.shape.entries(), Precision::holding(x.bounds));
    assert!(entries.is_multiple_of(places) && output.shape.entries() == entries * choices);
    cuda.produce(output, precision, |target| {
        let (x, choices, places) = (TensorView::of(x), choices as u32, places as u32);
        let top = TopK { target, x, entries: entries as u64, choices, places };
        let grid = Grid::covering(entries, constant!("forward/routing.cu", THREADS));
        // SAFETY: x has whole runs, and the output has each of them once for each choice.
        unsafe { cuda.launch(&TOP_K[precision as usize], grid, &top) }
    })
}
