//! Products with the experts that each row has chosen.

use sworn_backend::{Output, Result, Spread};

use super::matmul::{Matrix, by_groups};
use crate::Cpu;
use crate::tensor::{Entries, Integers, RUN, Word};

pub fn routed(
    cpu: &Cpu,
    spread: Spread<Cpu>,
    weight: &Integers,
    output: &Output,
) -> Result<Integers> {
    let routes = spread.routes(cpu)?;
    let fast =
        routes.as_deref().and_then(|routes| with_scaled(cpu, spread, routes, weight, output));
    fast.unwrap_or_else(|| spread.times_each_expert(cpu, routes.as_deref(), weight, output))
}

/// `None` unless the weight is scaled row by row.
fn with_scaled(
    cpu: &Cpu,
    spread: Spread<Cpu>,
    routes: &[Vec<usize>],
    weight: &Integers,
    output: &Output,
) -> Option<Result<Integers>> {
    let Entries::Scaled { values, multipliers, row_len } = cpu.view(weight).entries else {
        return None;
    };
    if row_len != spread.terms() {
        return None;
    }
    let columns = weight.shape.dims[1];
    let matrices = values.chunks(columns.len * row_len).zip(multipliers.chunks(columns.len));
    let matrices = matrices.map(|(values, multipliers)| Matrix { values, multipliers, row_len });
    let groups: Vec<_> = matrices.zip(routes.iter().map(Vec::as_slice)).collect();
    let multiply = |output| by_groups(cpu, [spread.x, weight], &groups, spread.sharing(), output);
    if output.shape.rank() == 3 {
        return multiply(output);
    }
    let shape = spread.selector.shape.dims[..2].iter().copied().chain([columns]).collect();
    let each = spread.each_choice(shape, output.label);
    Some(multiply(&each)?.and_then(|each| sum_over_choices(cpu, &each, output)))
}

fn sum_over_choices(cpu: &Cpu, each: &Integers, output: &Output) -> Result<Integers> {
    let (view, [choices, columns]) = (cpu.view(each), [1, 2].map(|at| each.shape.dims[at].len));
    cpu.produce_runs(output, 2 * choices, |mut start, mut sums: &mut [i128], overflow| {
        let mut terms = [0; RUN];
        sums.fill(0);
        while !sums.is_empty() {
            let (row, column) = (start / columns, start % columns);
            let len = sums.len().min(columns - column);
            let own = sums.split_off_mut(..len).expect("that many are left");
            for choice in row * choices..(row + 1) * choices {
                view.read(choice * columns + column, &mut terms[..len]);
                own.iter_mut().zip(&terms).for_each(|(sum, at)| sum.add_product(*at, 1, overflow));
            }
            start += len;
        }
    })
}
