//! Many multiples of one point, from a table of each digit's multiples.
//!
//! It is arkworks' `batch_mul` on our lanes, since a benchmark makes tens of millions of points.

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{BigInteger, PrimeField};

use super::Cpu;
use super::buckets::Buckets;
use super::kernels::GroupKernels;
use super::msm::{Windows, doubled};
use crate::parallel;

const TASK_SCALARS: usize = 1024;

pub fn of_generator<G: GroupKernels>(cpu: Cpu, scalars: &[G::ScalarField]) -> Vec<Affine<G>> {
    let scalars = parallel::map(scalars.len(), |at| scalars[at].into_bigint());
    let bits = scalars.iter().map(BigInteger::num_bits).max().unwrap_or(0) as usize;
    let windows = Windows::new(bits, (scalars.len().max(1).ilog2() as usize).clamp(8, 18) - 6);

    let next = |unit: &Projective<G>| Some(doubled(*unit, windows.width));
    let units = std::iter::successors(Some(G::GENERATOR.into()), next).take(windows.count);
    let row = |unit: Projective<G>| std::iter::successors(Some(unit), move |sum| Some(*sum + unit));
    let table: Vec<_> = units.flat_map(|unit| row(unit).take(windows.buckets())).collect();
    let table = Projective::normalize_batch(&table);

    let mut multiples = vec![Affine::identity(); scalars.len()];
    parallel::chunks(&mut multiples, TASK_SCALARS, |first, multiples| {
        let (adder, scalars) = (&mut *G::adder(cpu), &scalars[first..][..multiples.len()]);
        let mut sums = Buckets::new(adder, &table, scalars.len());
        for window in 0..windows.count {
            for (at, scalar) in scalars.iter().enumerate() {
                let digit = windows.digit(scalar.as_ref(), window);
                if digit != 0 {
                    sums.add(at, window * windows.buckets() + digit.unsigned_abs() - 1, digit < 0);
                }
            }
        }
        multiples.copy_from_slice(&sums.finish());
    });
    multiples
}
