//! Sums and products of vectors of field elements.

use bytemuck::Zeroable;
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Cut, Scalar, Shape};

use crate::field::{Product, Residue};
use crate::parallel;
use crate::simd::Lanes;

const TASK_LEN: usize = 1024;
/// This many products and a residue reduce to under 2ℓ.
const TERMS: usize = 128;

/// Σ factor · vector.
pub fn weighted_sum<L: Lanes>(terms: &[(Scalar, &[Scalar])]) -> Vec<Scalar> {
    let mut sums = vec![ZERO; terms[0].1.len()];
    let terms: Vec<_> = terms.iter().map(|(factor, own)| (Residue::of(*factor), *own)).collect();
    let workers = parallel::workers_for(terms.len() * sums.len() * L::PRODUCT_NANOS / L::WIDTH);
    let tasks = sums.chunks_mut(TASK_LEN / 4).zip((0..).step_by(TASK_LEN / 4));
    parallel::for_each(workers, tasks, |(sums, start)| {
        let mut own = [ZERO; TASK_LEN / 4];
        for terms in terms.chunks(TERMS) {
            let mut products = vec![Product::<L>::zeroed(); sums.len().div_ceil(L::WIDTH)];
            L::run(
                #[inline(always)]
                || {
                    for (factor, values) in terms {
                        let (factor, values) = (Residue::splat(factor), &values[start..]);
                        for (product, values) in products.iter_mut().zip(values.chunks(L::WIDTH)) {
                            *product = product.plus(&factor, &Residue::load(values));
                        }
                    }
                    for (product, own) in products.iter().zip(own.chunks_mut(L::WIDTH)) {
                        product.reduce().store(own);
                    }
                },
            );
            sums.iter_mut().zip(&own).for_each(|(sum, own)| *sum += own);
        }
    });
    sums
}

/// In each vector, slice i becomes Σ_{j ≤ i} `weights[j]` · slice j.
pub fn running_sums<L: Lanes>(vectors: Vec<&mut [Scalar]>, weights: &[Scalar]) {
    let entries: usize = vectors.iter().map(|vector| vector.len()).sum();
    let workers = parallel::workers_for(entries * (5 + L::PRODUCT_NANOS / L::WIDTH));
    parallel::for_each(workers, vectors.into_iter(), |vector| {
        let mut before: &[Scalar] = &[];
        for (slice, weight) in vector.chunks_mut(vector.len() / weights.len()).zip(weights) {
            scale::<L>(*weight, slice);
            slice.iter_mut().zip(before).for_each(|(sum, before)| *sum += before);
            before = slice;
        }
    });
}

/// Takes running sums over the columns of pairs to the sum over each row's reach.
pub fn reached_sums(running: &[Scalar], pairs: &Shape, sums: &mut [Scalar]) {
    let (len, workers) = (sums.len() / pairs.rows(), parallel::workers_for(5 * sums.len()));
    let through = |column: usize| &running[column * len..][..len];
    parallel::for_each(workers, sums.chunks_mut(len).enumerate(), |(row, sums)| {
        let reach = pairs.reach(row);
        sums.copy_from_slice(through(reach.end - 1));
        if let Some(before) = reach.start.checked_sub(1) {
            sums.iter_mut().zip(through(before)).for_each(|(sum, before)| *sum -= before);
        }
    });
}

/// `product` starts as zeros.
pub fn outer_product<L: Lanes>(factors: &[Vec<Scalar>], cut: &Cut, product: &mut [Scalar]) {
    product[0] = ONE;
    // The product of the last factors is at the start, and each earlier factor multiplies it.
    let mut done = 1;
    for (count, factor) in factors.iter().rev().enumerate() {
        let (inner, rest) = product[..done * factor.len()].split_at_mut(done);
        let workers = parallel::workers_for(rest.len() * L::PRODUCT_NANOS / L::WIDTH);
        if done == 1 {
            rest.copy_from_slice(&factor[1..]);
            scale::<L>(inner[0], rest);
        } else {
            parallel::for_each(workers, rest.chunks_mut(done).zip(&factor[1..]), |(copy, by)| {
                copy.copy_from_slice(inner);
                scale::<L>(*by, copy);
            });
        }
        scale::<L>(factor[0], inner);
        if count == 1 && !cut.is_whole() {
            for (i, row) in product.chunks_mut(done).take(factor.len()).enumerate() {
                let kept = cut.columns(i, done);
                row[..kept.start].fill(ZERO);
                row[kept.end..].fill(ZERO);
            }
        }
        done *= factor.len();
    }
}

fn scale<L: Lanes>(factor: Scalar, values: &mut [Scalar]) {
    L::run(
        #[inline(always)]
        || {
            let factor = Residue::<L>::splat(&Residue::of(factor));
            for values in values.chunks_mut(L::WIDTH) {
                (Residue::load(values) * factor).store(values);
            }
        },
    );
}
