//! The honest values of the tensors that a proof commits to.

use sworn_backend::{Algebra, Bits, Function, Output, Reduction, Tensor};
use sworn_math::{Axis, Interval, Shape};
use sworn_program::circuit::{Recipe, TableId};

use super::{candidates, on_host};
use crate::{Prover, Result};

pub(super) fn compute<B: Algebra>(
    prover: &Prover<B>,
    recipe: Recipe,
    x: &Tensor<B>,
    mut output: Output,
) -> Result<Tensor<B>> {
    let backend = &prover.backend;
    let within = |bounds| Output { bounds, ..output.clone() };
    // A key outside a table takes its nearest row.
    let clamped = |rows: &[i8], keys: &Tensor<B>| {
        let shape = Shape::new([(Axis(2), rows.len())]);
        let values = within(Interval::around(rows.iter().map(|row| (*row).into())));
        let table = backend.upload(rows, &Output { shape, ..values.clone() })?;
        backend.look_up(&table, 0, keys, &values)
    };
    Ok(match recipe {
        Recipe::Bits { offset, shift, width } => {
            backend.linear(&[(1, x)], offset, Bits { shift, width }, &output)
        }
        Recipe::Divide { divisor } => backend.map(Function::Divide { divisor }, x, &output),
        Recipe::Reciprocal { numerator } => {
            backend.map(Function::Reciprocal { numerator }, x, &output)
        }
        Recipe::InverseRoot { numerator } => {
            backend.map(Function::InverseRoot { numerator }, x, &output)
        }
        Recipe::Table(table) => {
            let rows = prover.table(TableId::Function(table))?;
            output.bounds = output.bounds.intersect(rows.bounds);
            let lowest = prover.program().graph().tables[table].lowest;
            backend.look_up(&rows, lowest.into(), x, &output)
        }
        Recipe::Decay(decay) => {
            let rows = prover.table(TableId::Decay { decay, bits: decay.short_bits() })?;
            backend.look_up(&rows, 0, x, &output)
        }
        Recipe::IsZero => clamped(&[1, 0], x),
        Recipe::Excess { shift, over } => {
            let bounds = Interval::new(x.bounds.low >> shift, x.bounds.high >> shift);
            let whole =
                backend.linear(&[(1, x)], 0, Bits { shift, width: None }, &within(bounds))?;
            let kept = clamped(&Vec::from_iter(0..=over as i8), &whole)?;
            backend.linear(&[(1, &whole), (-1, &kept)], 0, Bits::default(), &output)
        }
        Recipe::Max => backend.reduce(Reduction::Max, x, &output),
        Recipe::Top { offset, shift } => {
            let max = backend.reduce(Reduction::Max, x, &within(x.bounds))?;
            backend.linear(&[(1, &max)], offset, Bits { shift, width: None }, &output)
        }
        Recipe::FirstZero => backend.first_zero(x, &output),
        Recipe::Largest { rank } => on_host::from_each_row(backend, x, &output, |row| {
            *row.select_nth_unstable(row.len() - rank).1
        }),
        Recipe::LastCandidate(softmax) => {
            let decay = softmax.decay();
            let table = prover.table(TableId::Decay { decay, bits: decay.short_bits() })?;
            candidates::last(backend, softmax, [x, &table], &output)
        }
    }?)
}
