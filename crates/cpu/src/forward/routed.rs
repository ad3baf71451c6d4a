//! Products with the experts that each row has chosen.

use sworn_backend::{Output, Result, Spread};

use super::matmul::{Matrix, by_groups};
use crate::Cpu;
use crate::tensor::{Entries, Integers, RUN, Word};

impl Cpu {
    /// For each expert, the choices of it. `None` for a selector that has anything else.
    pub(crate) fn routes(&self, spread: Spread<Self>) -> Option<Vec<Vec<usize>>> {
        let (view, experts) = (self.view(spread.selector), spread.experts());
        let (mut routes, mut run) = (vec![vec![]; experts], vec![0i128; experts]);
        for choice in 0..spread.choices() {
            view.read(choice * experts, &mut run);
            let mut set = run.iter().enumerate().filter(|(_, entry)| **entry != 0);
            let (Some((expert, 1)), None) = (set.next(), set.next()) else { return None };
            routes[expert].push(choice);
        }
        Some(routes)
    }
}

/// `None` unless the weight is scaled row by row.
pub fn with_weight(
    cpu: &Cpu,
    spread: Spread<Cpu>,
    weight: &Integers,
    output: &Output,
) -> Option<Result<Integers>> {
    let Entries::Scaled { values, multipliers, row_len } = cpu.view(weight).entries else {
        return None;
    };
    let routes = cpu.routes(spread).filter(|_| row_len == spread.terms())?;
    let columns = weight.shape.dims[1];
    let matrices = values.chunks(columns.len * row_len).zip(multipliers.chunks(columns.len));
    let matrices = matrices.map(|(values, multipliers)| Matrix { values, multipliers, row_len });
    let groups: Vec<_> = matrices.zip(routes).collect();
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
