//! Leaves out the first earlier rows, where no row of an operation's pairs reaches them.
//!
//! A window then costs the same after any past. One row's pairs become a whole box, so decoding
//! with a window takes the kernels that decoding takes without one.

use sworn_backend::{Output, Result, Tensor};
use sworn_math::Axis;

use crate::Cuda;
use crate::tensor::{Buffer, volume};

type Integers = Tensor<Cuda>;

/// Runs an operation on trimmed tensors if they can all be had with no copy, or else on those given.
pub fn trimmed(
    operands: &[&Integers],
    output: &Output,
    operation: impl FnOnce(&[&Integers], &Output) -> Result<Integers>,
) -> Result<Integers> {
    let mut shapes = operands.iter().map(|operand| &operand.shape).chain([&output.shape]);
    let unreached = shapes.find(|shape| shape.is_pairs()).map_or(0, |pairs| pairs.reach(0).start);
    let has_every_column = output.shape.has(Axis::EARLIER) && !output.shape.is_pairs();
    let shorter = (unreached > 0 && !has_every_column).then(|| {
        operands.iter().map(|operand| without_first(unreached, operand)).collect::<Option<Vec<_>>>()
    });
    let Some(shorter) = shorter.flatten() else { return operation(operands, output) };

    let shape = if output.shape.is_pairs() { output.shape.trimmed() } else { output.shape.clone() };
    let result = operation(&Vec::from_iter(&shorter), &Output { shape, ..output.clone() })?;
    Ok(Tensor { shape: output.shape.clone(), ..result })
}

fn without_first(columns: usize, tensor: &Integers) -> Option<Integers> {
    let mut shorter = tensor.clone();
    if tensor.shape.is_pairs() {
        shorter.shape = tensor.shape.trimmed();
    } else if tensor.shape.has(Axis::EARLIER) {
        let Buffer { ref bytes, storage, scaling: None } = *tensor.buffer else { return None };
        let bytes = bytes.tail(columns * volume(&tensor.shape.dims[1..]) * storage.bytes())?;
        shorter.buffer = Buffer { bytes, storage, scaling: None }.into();
        shorter.shape.dims[0].len -= columns;
    }
    Some(shorter)
}
