//! Quotients and roots, entry by entry.

use sworn_backend::{Function, Output, Result, Tensor};

use super::target::Target;
use crate::Cuda;
use crate::runtime::{Grid, Kernel};
use crate::tensor::{Precision, TensorView};

const MAP: Kernel<Map> = Kernel::overlapping("forward/functions.cu", "map");

#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub enum Kind {
    #[default]
    Divide,
    Reciprocal,
    InverseRoot,
}

impl Kind {
    /// With the function's parameter.
    pub fn of(function: Function) -> (Self, i128) {
        let (kind, parameter) = match function {
            Function::Divide { divisor } => (Self::Divide, divisor),
            Function::Reciprocal { numerator } => (Self::Reciprocal, numerator),
            Function::InverseRoot { numerator } => (Self::InverseRoot, numerator),
        };
        assert!(parameter > 0, "a division by zero would never end");
        (kind, parameter)
    }
}

#[repr(C)]
struct Map {
    target: Target,
    parameter: i128,
    view: TensorView,
    entries: u64,
    function: Kind,
}

pub fn map(
    cuda: &Cuda,
    function: Function,
    tensor: &Tensor<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let (function, parameter) = Kind::of(function);
    let (view, entries) = (TensorView::of(tensor), output.shape.entries());
    assert_eq!(tensor.shape.entries(), entries);
    cuda.produce(output, Precision::I128, |target| {
        let map = Map { target, parameter, view, entries: entries as u64, function };
        // SAFETY: the tensor and the output both have `entries` entries.
        unsafe { cuda.launch(&MAP, Grid::covering(entries, 128), &map) }
    })
}
