//! Sums each expert's rows, with a weight for each choice.

use sworn_backend::Spread;
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::row_sum::{LONGEST, MOST_ROWS, RowSum};
use super::words::words_for;
use crate::simd::Lanes;
use crate::tensor::Run;
use crate::{Cpu, parallel};

/// Adds to `sums`. `routes` has the choices of each expert.
pub fn contract_spread<L: Lanes>(
    cpu: &Cpu,
    spread: Spread<Cpu>,
    routes: &[Vec<usize>],
    weights: &[Scalar],
    sums: &mut [Scalar],
) {
    let (view, words) = (cpu.view(spread.x), words_for(spread.x.bounds));
    let (terms, sharing) = (spread.terms(), spread.sharing());
    let tasks = routes.iter().zip(sums.chunks_mut(terms)).flat_map(|(choices, sums)| {
        (0..).step_by(LONGEST).zip(sums.chunks_mut(LONGEST)).map(move |piece| (choices, piece))
    });
    let workers = parallel::workers_for((spread.choices() + 10 * routes.len()) * terms);
    let scratch = || (RowSum::<L>::new(), Vec::new());
    parallel::fold(workers, tasks, scratch, |(sum, own), (choices, (first, sums))| {
        for choices in choices.chunks(MOST_ROWS) {
            sum.start(sums.len());
            for choice in choices {
                let offset = choice / sharing * terms + first;
                let run = Run { at: 0, offset, stride: 1, len: sums.len() };
                sum.add(weights[*choice], &view, words, [run]);
            }
            own.resize(sums.len(), ZERO);
            sum.finish(own);
            sums.iter_mut().zip(&*own).for_each(|(total, own)| *total += own);
        }
    });
}
