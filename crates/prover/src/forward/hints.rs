//! The honest values of the tensors that a proof commits to.

use sworn_backend::{Action, Algebra, Bits, Comparison, Function, Link, Output, Reduction, Tensor};
use sworn_math::{Axis, Interval, Shape};
use sworn_program::circuit::{Recipe, TableId};

use super::{candidates, on_host};
use crate::{Prover, Result};

/// Whether it is a single operation on each entry.
pub(super) fn is_link(recipe: Recipe) -> bool {
    use Recipe::{Bits, Decay, Divide, InverseRoot, Reciprocal, Table};
    matches!(
        recipe,
        Bits { .. } | Divide { .. } | Reciprocal { .. } | InverseRoot { .. } | Table(_) | Decay(_)
    )
}

pub(super) fn link<B: Algebra>(
    prover: &Prover<B>,
    recipe: Recipe,
    mut output: Output,
) -> Result<Link<B>> {
    let action = match recipe {
        Recipe::Bits { offset, shift, width } => Action::bits(offset, Bits { shift, width }),
        Recipe::Divide { divisor } => Action::Map(Function::Divide { divisor }),
        Recipe::Reciprocal { numerator } => Action::Map(Function::Reciprocal { numerator }),
        Recipe::InverseRoot { numerator } => Action::Map(Function::InverseRoot { numerator }),
        Recipe::Table(number) => {
            let table = prover.table(TableId::Function(number))?;
            output.bounds = output.bounds.intersect(table.bounds);
            Action::LookUp { table, lowest: prover.program().graph().tables[number].lowest.into() }
        }
        Recipe::Decay(decay) => Action::LookUp { table: prover.short_table(decay)?, lowest: 0 },
        _ => unreachable!("no other recipe is a link"),
    };
    Ok(Link { action, output })
}

pub(super) fn compute<B: Algebra>(
    prover: &Prover<B>,
    recipe: Recipe,
    x: &Tensor<B>,
    output: Output,
) -> Result<Tensor<B>> {
    let backend = prover.backend();
    let within = |bounds| Output { bounds, ..output.clone() };
    // A key outside a table takes its nearest row.
    let clamped = |rows: &[i8], keys: &Tensor<B>| {
        let shape = Shape::new([(Axis(2), rows.len())]);
        let values = within(Interval::around(rows.iter().map(|row| (*row).into())));
        let table = backend.upload(rows, &Output { shape, ..values.clone() })?;
        backend.look_up(&table, 0, keys, &values)
    };
    Ok(match recipe {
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
        Recipe::TopK => backend.top_k(x, &output),
        Recipe::OneHot { shift } => {
            let len = output.shape.dims[1].len as i128;
            let places =
                backend.download(x)?.into_iter().map(|id| (id >> shift).rem_euclid(len) as u32);
            backend.indicator(Comparison::Equal, &Vec::from_iter(places), &output)
        }
        Recipe::FirstZero => backend.first_zero(x, &output),
        Recipe::Largest { rank } => on_host::from_each_row(backend, x, &output, |row| {
            *row.select_nth_unstable(row.len() - rank).1
        }),
        Recipe::LastCandidate(softmax) => {
            let table = prover.short_table(softmax.decay())?;
            candidates::last(backend, softmax, [x, &table], &output)
        }
        _ => link(prover, recipe, output)?.apply(backend, x),
    }?)
}
